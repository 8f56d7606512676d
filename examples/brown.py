"""Brown's (2022) two experiments, with his Gibbs sampler and with the default: python brown.py [DRAWS]

The data have Berkson errors in p covariates and m responses. The first experiment raises the dimension; the second
draws the errors from a t distribution, while the model still takes them to be normal.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd

import mismeasure as mm
from mismeasure import priors

ROWS = 50
ERROR_SD = 0.2**0.5


def simulate(m: int, p: int, df: float | None, rng: np.random.Generator) -> dict[str, np.ndarray]:
    assigned = rng.normal(size=(p, ROWS))
    true = assigned + ERROR_SD * (rng.normal(size=(p, ROWS)) if df is None else rng.standard_t(df, (p, ROWS)))
    covariance = 0.6 ** np.abs(np.subtract.outer(range(m), range(m)))
    responses = rng.uniform(-2, 2, (m, 1)) + rng.uniform(-2, 2, (m, p)) @ true
    responses += rng.multivariate_normal(np.zeros(m), covariance, ROWS).T
    return {f"x{j}": row for j, row in enumerate(assigned)} | {f"y{j}": row for j, row in enumerate(responses)}


def model_and_coefficients(m: int, p: int) -> tuple[mm.Model, tuple[str, ...]]:
    covariates, responses = [f"x{j}" for j in range(p)], [f"y{j}" for j in range(m)]
    names = tuple(f"{y} ~ {term}" if m > 1 else term for y in responses for term in ("Intercept", *covariates))
    model = mm.Model(
        f"{' + '.join(responses)} ~ {' + '.join(covariates)}",
        measured={name: mm.Berkson(name, ERROR_SD) for name in covariates},
        priors={names: priors.Normal(0, 10), "cov": priors.InverseWishart(m, 0.001)},
    )
    return model, names


def compare(m: int, p: int, df: float | None, draws: int) -> list[dict[str, object]]:
    data, (model, names) = simulate(m, p, df, np.random.default_rng(0)), model_and_coefficients(m, p)
    rows = []
    for sampler in ("brown", None):
        start = time.perf_counter()
        fit = model.fit(data, seed=1, draws=draws, warmup=1_000, sampler=sampler)
        seconds, eigenvalues = time.perf_counter() - start, fit.clt_eigenvalues(names)
        rows.append(
            {"m": m, "p": p, "errors": "normal" if df is None else f"t({df})", "sampler": sampler or "default"}
            | {"least eigenvalue": eigenvalues[0], "greatest": eigenvalues[-1]}
            | {"multivariate ESS": round(fit.multivariate_ess(names)), "seconds": seconds, "converged": fit.converged}
        )
    return rows


if __name__ == "__main__":
    draws = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
    warnings.simplefilter("ignore", mm.ConvergenceWarning)  # the table says so
    cases = [(1, 1, None), (2, 7, None), (3, 7, None), (3, 3, 10), (3, 3, 2)]
    table = pd.DataFrame([row for case in cases for row in compare(*case, draws)])
    print(f"The coefficients' central-limit covariance and effective sample size, from 4 chains of {draws:,} draws")
    print(table.to_string(index=False, float_format="{:.3g}".format))
