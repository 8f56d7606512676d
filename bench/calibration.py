"""Coverage of 95% intervals under default settings, beside normal laws and the naive fit: python bench/calibration.py

The 30 cells are a balanced fraction of model x true values x errors x response noise x reliability. Each row has two
readings, and the reliability is that of one. The whole run takes some hundreds of CPU hours, so it keeps checkpoints.
"""

import argparse
import itertools
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

import mismeasure as mm
from mismeasure.model import fit_quietly
from mismeasure.run.options import Options

FORMS = {
    "linear": ("y ~ x", "gaussian"),
    "logistic": ("y ~ x", "bernoulli"),
    "count": ("y ~ x", "poisson"),
    "gamma": ("y ~ x", "gamma"),
    "quadratic": ("y ~ x + I(x**2)", "gaussian"),
    "smooth": ("y ~ s(x)", "gaussian"),
}
SLOPE, CURVATURE = 0.7, 0.3
RELIABILITIES = (0.3, 0.7)
DATA_SETS = {50: 400, 500: 400, 5_000: 100}  # by rows. The largest has one cell of each model
LEVELS = np.linspace(0.05, 0.95, 10)  # of x, at which a smooth is judged


def standard(shape: str, rng: np.random.Generator, size: int | tuple[int, int]) -> np.ndarray:
    """Mean 0 and sd 1."""
    if shape == "skewed":
        return (rng.gamma(2, size=size) - 2) / np.sqrt(2)
    if shape == "heavy-tailed":
        return rng.standard_t(4, size) / np.sqrt(2)
    if shape == "two-peaked":
        return (np.where(rng.random(size) < 0.6, -0.4, 0.6) + rng.normal(0, 0.2, size)) / np.sqrt(0.28)
    return rng.normal(size=size)


@dataclass(frozen=True)
class Cell:
    form: str
    true: str
    errors: str
    noise: str  # a yes or no has only its family's
    reliability: float

    def predictor(self, x: np.ndarray) -> np.ndarray:
        return np.sin(1.5 * x) if self.form == "smooth" else SLOPE * x + CURVATURE * x**2 * (self.form == "quadratic")

    @property
    def points(self) -> dict[str, float]:
        places = np.quantile(standard(self.true, np.random.default_rng(0), 100_000), LEVELS)
        return {f"at {level:.0%}": place for level, place in zip(LEVELS, places, strict=True)}

    @property
    def truth(self) -> dict[str, float]:
        if self.form == "smooth":
            return {name: float(self.predictor(np.array(place))) for name, place in self.points.items()}
        return {"x": SLOPE} | ({"I(x ** 2)": CURVATURE} if self.form == "quadratic" else {})

    def simulate(self, rows: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        x = standard(self.true, rng, rows)
        w1, w2 = x + np.sqrt(1 / self.reliability - 1) * standard(self.errors, rng, (2, rows))
        eta, growth = self.predictor(x), np.exp(0.3 * np.minimum(x, 4) * (self.noise == "growing"))
        if self.form == "logistic":
            y = rng.binomial(1, special.expit(eta - 0.5))
        elif self.form == "count":
            extra = 0.3 * growth**2
            y = rng.poisson(np.exp(0.5 + eta) * (1 if self.noise == "plain" else rng.gamma(1 / extra, extra)))
        elif self.form == "gamma":
            skewed, extra = np.exp(rng.normal(-0.18, 0.6, rows)), growth**2 / 3
            y = np.exp(eta) * (skewed if self.noise == "skewed" else rng.gamma(1 / extra, extra))
        else:
            y = eta + 0.6 * growth * standard(self.noise, rng, rows)
        return {"y": y, "w1": w1, "w2": w2}


CELLS = [
    Cell(
        form,
        ("normal", "skewed", "two-peaked")[(r + m // 3) % 3],
        ("normal", "skewed", "heavy-tailed")[(m + 2 * r + m // 3) % 3],
        ("plain", "skewed", "growing")[(m + r + 2 * (r // 3)) % 3],
        RELIABILITIES[(m + r) % 2],
    )
    for r, (m, form) in itertools.product(range(5), enumerate(FORMS))
]


@dataclass(frozen=True)
class Found:
    fit: mm.Fit
    cell: Cell

    @property
    def converged(self) -> bool:
        return self.fit.converged

    def summary(self, prob: float) -> pd.DataFrame:
        if self.cell.form != "smooth":
            return self.fit.summary(prob)
        points = self.cell.points
        return self.fit.curve("x", list(points.values()), prob=prob).drop(columns="x").set_axis(list(points))


def method(cell: Cell, label: str, data: dict[str, np.ndarray], seed: int) -> Found:
    formula, family = FORMS[cell.form]
    model = mm.Model(formula, family=family, measured={"x": mm.Replicates("w1", "w2")})
    if label == "naive":
        model, data = replace(model, measured={}), data | {"x": (data["w1"] + data["w2"]) / 2}
    elif label == "normal":
        normal = mm.Gaussian()
        laws = {"measured": {"x": mm.Replicates("w1", "w2", error=normal)}, "latent": {"x": mm.Latent(normal)}}
        model = replace(model, residual=normal if family == "gaussian" else None, **laws)
    return Found(fit_quietly(model, data, "raise", Options(seed, threads=1, progress=False)), cell)


def run(cell: Cell, rows: int, count: int, labels: list[str], checkpoint: Path, pool: ProcessPoolExecutor) -> dict:
    methods, simulate = {label: partial(method, cell, label) for label in labels}, partial(cell.simulate, rows)
    where = {"executor": pool, "checkpoint": checkpoint, "seed": 100 * rows + CELLS.index(cell)}
    summary = mm.study(methods, simulate, cell.truth, replications=count, **where).summary()
    by_method = summary.groupby(level=0, sort=False).mean()
    found = {label: 100 * by_method.loc[label, "coverage"] for label in labels}
    return vars(cell) | found | by_method.loc[labels[0], ["bias", "failed", "unconverged"]].to_dict()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the checkpoints")
    parser.add_argument("--rows", nargs="+", type=int, choices=list(DATA_SETS), default=list(DATA_SETS))
    parser.add_argument("--forms", nargs="+", choices=list(FORMS), default=list(FORMS))
    parser.add_argument("--reliabilities", nargs="+", type=float, choices=RELIABILITIES, default=RELIABILITIES)
    parser.add_argument("--methods", nargs="+", default=["default", "normal", "naive"])
    parser.add_argument("--data-sets", type=int, help="in each cell, for a shorter run that a longer one can continue")
    parser.add_argument("--processes", type=int)
    asked = parser.parse_args()
    asked.folder.mkdir(exist_ok=True)
    with ProcessPoolExecutor(asked.processes) as pool:
        for rows in asked.rows:
            count, results = asked.data_sets or DATA_SETS[rows], []
            for number, cell in enumerate(CELLS[::5] if rows == max(DATA_SETS) else CELLS):
                if cell.form in asked.forms and cell.reliability in asked.reliabilities:
                    results.append(run(cell, rows, count, asked.methods, asked.folder / f"{rows}-{number}.jsonl", pool))
            table = pd.DataFrame(results)
            print(f"\n{rows:,} rows, {count} data sets a cell; bias and convergence are of {asked.methods[0]!r}")
            print(table.round(2).to_string(index=False))
            print("Pooled:", "; ".join(f"{label} {table[label].mean():.1f}%" for label in asked.methods), flush=True)
