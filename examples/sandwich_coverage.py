"""How often 95% intervals for a slope hold the true trend: python examples/sandwich_coverage.py [DATA SETS]

x is uniform on (-2, 2): drawn afresh for each data set, or fixed on an even grid.
"""

import sys
import warnings
from itertools import product

import numpy as np

import mismeasure as mm

ROWS = 400
MEANS = {"straight": lambda x: x, "curved": lambda x: x + x**2 + np.sin(3 * x)}
SPREADS = {"constant": np.ones_like, "changing": lambda x: 0.3 + 0.5 * x**2}
METHODS = ("Bayesian", "classical", "HC0")


def grid(rows: int) -> np.ndarray:
    return 4 * (np.arange(rows) + 0.5) / rows - 2


def cell(covariates: str, mean: str, spread: str, data_sets: int, rng: np.random.Generator) -> np.ndarray:
    """By method, the share of intervals that cover, and then their mean widths."""
    population = grid(1_000_000 if covariates == "random" else ROWS)
    truth, ends = np.polyfit(population, MEANS[mean](population), 1)[0], []
    for _ in range(data_sets):
        x = rng.uniform(-2, 2, ROWS) if covariates == "random" else population
        data, seed = {"x": x, "y": rng.normal(MEANS[mean](x), SPREADS[spread](x))}, int(rng.integers(2**32))
        with warnings.catch_warnings(action="ignore", category=mm.ConvergenceWarning):  # short, for speed
            trend = mm.sandwich("y ~ x", data, covariates=covariates, seed=seed, chains=1, draws=1_000, threads=1)
        slope, *errors = trend.least_squares().loc["x"]
        ours = np.quantile(trend.draws["x"], [0.025, 0.975])
        ends.append([ours, *([slope - 1.96 * error, slope + 1.96 * error] for error in errors)])
    lower, upper = np.transpose(ends)
    return np.array([((lower < truth) & (truth < upper)).mean(1), (upper - lower).mean(1)])


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 2_000
    print(f"Coverage (mean width) over {count:,} data sets. Its standard error is {(0.95 * 0.05 / count) ** 0.5:.1%}.")
    print("{:12}{:10}{:10}{:>16}{:>16}{:>16}".format("covariates", "mean", "spread", *METHODS))
    for number, names in enumerate(product(("random", "fixed"), MEANS, SPREADS)):
        results = [
            f"{share:.1%} ({width:.3f})" for share, width in cell(*names, count, np.random.default_rng(number)).T
        ]
        print("{:12}{:10}{:10}{:>16}{:>16}{:>16}".format(*names, *results), flush=True)
