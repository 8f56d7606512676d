"""Two warnings from Ruppert's (2011) comments on measurement error in astronomy."""

import numpy as np
from scipy.stats import norm

import mismeasure as mm
from mismeasure import priors

DATA_SETS = 6


def orthogonal_regression(rng: np.random.Generator) -> dict[str, float]:
    """Both axes have errors of sd 0.6, and the true slope is 1. The points also scatter about the line."""
    x = rng.normal(size=1_000)
    data = {"w1": rng.normal(x, 0.6), "w2": rng.normal(x, 0.6), "y": rng.normal(x + rng.normal(0, 0.8, 1_000), 0.6)}
    one_reading, no_scatter = {"x": mm.Known("w1", priors.HalfT(3, 1))}, {"sd(y)": priors.Fixed(0)}
    models = {
        "ignoring equation error": mm.Model("y ~ x", measured=one_reading, variance_ratio=1, priors=no_scatter),
        "with equation error": mm.Model("y ~ x", measured={"x": mm.Replicates("w1", "w2")}, variance_ratio=1),
    }
    return {label: float(model.fit(data, seed=1).draws["x"].mean()) for label, model in models.items()}


def average_variance(rng: np.random.Generator, variance: str) -> np.ndarray:
    """The estimated heights of two equal peaks, at 0 and 3, read with an error that grows from one to the other."""
    x = rng.normal(rng.choice([0, 3], 1_000), 0.75**0.5)
    data = {f"w{j}": rng.normal(x, np.abs(1 + x / 4)) for j in range(3)}
    model = mm.Model("x ~ 1", measured={"x": mm.Replicates(*data, error=mm.Gaussian(), variance=variance)})
    return model.fit(data, seed=1).density("x", at=[0, 3])["mean"].to_numpy()


if __name__ == "__main__":
    print("Orthogonal regression overcorrects when equation error is ignored. The true slope is 1.")
    for label, slope in orthogonal_regression(np.random.default_rng(0)).items():
        print(f"  {label:25} {slope:.2f}")
    print("An average variance overcorrects where the error is small, and undercorrects where it is large.")
    print(f"Over {DATA_SETS} data sets, where both peaks are really {norm.pdf([0, 3], 0, 0.75**0.5).mean():.3f} high:")
    for variance in ("constant", "spline"):
        heights = [average_variance(np.random.default_rng(seed), variance) for seed in range(DATA_SETS)]
        print("  variance={:16} {:.3f} at 0, {:.3f} at 3".format(variance, *np.mean(heights, axis=0)))
