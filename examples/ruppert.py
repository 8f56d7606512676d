"""Two warnings from Ruppert's (2011) comments on measurement error in astronomy."""

import numpy as np
from scipy.stats import norm

import mismeasure as mm
from mismeasure import priors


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


def average_variance(rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Two peaks of equal height, at 0 and 3, read three times with an error that grows from one to the other."""
    x = rng.normal(rng.choice([0, 3], 1_000), 0.75**0.5)
    data = {f"w{j}": rng.normal(x, np.abs(1 + x / 4)) for j in range(3)}
    heights = {"truth": (norm.pdf([0, 3], 0, 0.75**0.5) + norm.pdf([0, 3], 3, 0.75**0.5)) / 2}
    for variance in ("constant", "spline"):
        model = mm.Model("x ~ 1", measured={"x": mm.Replicates(*data, error=mm.Gaussian(), variance=variance)})
        heights[f"variance={variance}"] = model.fit(data, seed=1).density("x", at=[0, 3])["mean"].to_numpy()
    return heights


if __name__ == "__main__":
    print("Orthogonal regression overcorrects when equation error is ignored. The true slope is 1.")
    for label, slope in orthogonal_regression(np.random.default_rng(0)).items():
        print(f"  {label:25} {slope:.2f}")
    print("An average variance overcorrects where the error is small, and undercorrects where it is large.")
    for label, (left, right) in average_variance(np.random.default_rng(0)).items():
        print(f"  {label:25} density {left:.3f} at 0, {right:.3f} at 3")
