"""A slope beside many idle covariates, with and without the prior's restraint: python bench/many_covariates.py

Each case has 200 data sets. The laws are normal, as the data are, and each fit has two chains of 500 draws.
"""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
from width import RIGID

import mismeasure as mm
from mismeasure.model import fit_quietly
from mismeasure.plan import restraint
from mismeasure.run.options import Options


@dataclass(frozen=True)
class Case:
    link: str
    cuts: tuple[float, ...]  # of the latent response; none for a gaussian one
    rows: int
    covariates: int
    reliability: float  # of each of two readings
    slope: float

    def simulate(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        exact = rng.normal(size=(self.covariates, self.rows))
        x = 0.3 * exact[0] + 0.95 * rng.normal(size=self.rows)
        noise = rng.logistic(size=self.rows) if self.link == "logit" else rng.normal(size=self.rows)
        eta = self.slope * x + 0.3 * exact[1]
        y = np.digitize(eta + noise, self.cuts) if self.cuts else np.exp(eta) + noise
        w0, w1 = rng.normal(x, np.sqrt(1 / self.reliability - 1), (2, self.rows))
        return {"y": y, "x": x, "w0": w0, "w1": w1} | {f"v{j}": column for j, column in enumerate(exact)}

    def fit(self, is_restrained: bool, data: dict[str, np.ndarray], seed: int) -> mm.Fit:
        formula = "y ~ x + " + " + ".join(f"v{j}" for j in range(self.covariates))
        family = ("gaussian", "bernoulli", "ordinal")[min(len(self.cuts), 2)]
        laws = RIGID | ({} if self.cuts else {"residual": mm.Gaussian()}) if self.reliability < 1 else {}
        model = mm.Model(formula, family=family, link=self.link, **laws)
        with mock.patch.dict(restraint.SATURATION, clear=not is_restrained):
            return fit_quietly(model, data, "raise", Options(seed, chains=2, draws=500, threads=1, progress=False))


CASES = [
    Case("logit", (0.85,), 400, 50, 1, 2),
    Case("logit", (0,), 500, 10, 1, 4),
    Case("logit", (4.8,), 5_000, 30, 1, 0.7),
    Case("logit", (3.5,), 1_000, 30, 0.4, 1),
    Case("logit", (0.85,), 400, 50, 0.6, 0.6),
    Case("logit", (0.85,), 400, 30, 0.3, 1.5),
    Case("probit", (0.5,), 400, 50, 0.6, 0.6),
    Case("probit", (-1, 0, 0.5, 1.2), 200, 30, 0.6, 0.6),
    Case("log", (), 200, 40, 0.6, 0.6),
]

if __name__ == "__main__":
    found = []
    with ProcessPoolExecutor() as pool:
        for case in CASES:
            methods = {"default": partial(case.fit, True), "normal prior": partial(case.fit, False)}
            summary = mm.study(
                methods, case.simulate, {"x": case.slope}, replications=200, executor=pool, seed=1
            ).summary()
            found.append(vars(case) | summary.droplevel(1)[["bias", "coverage"]].stack().to_dict())
    print(pd.DataFrame(found).round(3).to_string(index=False))
