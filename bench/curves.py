"""Squared error of a curve and of a density, against the naive estimate's: python bench/curves.py [DATA SETS]

Each data set has 1,000 rows, and is fitted with the default model. A density runs until it converges. A curve gets two
chains of 500 draws, which is plenty for a posterior mean.
"""

import os
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import stats

import mismeasure as mm

ROWS = 1_000
TARGETS = {"curve": 0.25, "density": 0.35}


def curve(seed: int) -> tuple[float, float, float]:
    def truth(x: np.ndarray) -> np.ndarray:
        return np.sin(np.pi * x / 2) / (1 + 2 * x**2 * (np.sign(x) + 1))

    rng, at = np.random.default_rng(seed), np.linspace(-2, 2, 81)
    x = rng.normal(size=ROWS)
    data = {"w1": rng.normal(x, 0.8), "w2": rng.normal(x, 0.8), "y": rng.normal(truth(x), 0.3)}
    model = mm.Model("y ~ s(x)", measured={"x": mm.Replicates("w1", "w2")})
    fit = model.fit(data, seed=1, chains=2, draws=500, threads=1, progress=False)
    ours, naive = (np.mean((each.curve("x", at)["mean"] - truth(at)) ** 2) for each in (fit, fit.naive()))
    return ours, naive, fit.summary()["r_hat"].max()


def density(seed: int) -> tuple[float, float, float]:
    rng, at = np.random.default_rng(seed), np.linspace(-3, 6, 91)
    x = rng.normal(rng.choice([0, 3], ROWS), 0.75**0.5)
    data = {f"w{j}": rng.normal(x, np.abs(1 + x / 4)) for j in range(3)}
    fit = mm.Model("x ~ 1", measured={"x": mm.Replicates(*data)}).fit(data, seed=1, threads=1, progress=False)
    truth = (stats.norm.pdf(at, 0, 0.75**0.5) + stats.norm.pdf(at, 3, 0.75**0.5)) / 2
    kernel = stats.gaussian_kde(np.mean(list(data.values()), axis=0))(at)
    return (
        np.mean((fit.density("x", at=at)["mean"] - truth) ** 2),
        np.mean((kernel - truth) ** 2),
        fit.summary()["r_hat"].max(),
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", mm.ConvergenceWarning)  # R-hat is printed
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = {design.__name__: pool.map(design, range(count)) for design in (density, curve)}
        for name, results in jobs.items():
            ours, naive, r_hats = np.transpose(list(results))
            print(f"{name}: {ours.sum() / naive.sum():.3f} of the naive error, target {TARGETS[name]}")
            print(f"  largest R-hat: median {np.median(r_hats):.3f}, worst {r_hats.max():.3f}", flush=True)
