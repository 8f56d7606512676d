"""Default settings where a rigid part invents a curve or an interaction: python bench/defaults.py [WORD]

Each case is one data set of 1,000 rows, run until it converges.
"""

import sys
import time

import numpy as np
import pandas as pd

import mismeasure as mm

ROWS = 1_000
SQUARE = "I(x ** 2)"


def skewed(rng: np.random.Generator) -> np.ndarray:
    return (rng.gamma(2, size=ROWS) - 2) / np.sqrt(2)


def case(name: str, rng: np.random.Generator) -> tuple[mm.Model, dict[str, np.ndarray], dict[str, float]]:
    """The model, its data and the true coefficients. The slope is 0.7, and only the first case has a curve."""
    group, residual = np.arange(ROWS) % 2, rng.normal(0, 0.7, ROWS)
    x = skewed(rng) if name == "skewed true values" else rng.normal(size=ROWS)
    x *= np.where(group, 1.5, 0.6) if name == "groups with unequal spreads" else 1
    w = x + 0.8 * rng.normal(size=(2, ROWS)) * (np.exp(0.3 * x) if name == "error grows" else 1)
    w = {"shifted reading": w + [[0], [0.8]], "rounded readings": np.round(w)}.get(name, w)
    residual = {"skewed residual": skewed(rng), "residual grows": residual * np.exp(0.4 * x)}.get(name, residual)
    truth = {"x": 0.7, SQUARE: 1.0 if name == "skewed true values" else 0.0}
    y, formula, family = 0.7 * x + truth[SQUARE] * x**2 + residual, "y ~ x + I(x**2)", "gaussian"
    if name == "overdispersed counts":
        y, family = rng.poisson(np.exp(y)), "poisson"
    if name == "groups with unequal spreads":
        formula, truth = "y ~ x * g", {"x": 0.7, "x:g": 0.0}
    model = mm.Model(formula, family=family, measured={"x": mm.Replicates("w1", "w2")})
    return model, {"y": y, "g": group, "w1": w[0], "w2": w[1]}, truth


CASES = (
    "skewed true values",
    "skewed residual",
    "residual grows",
    "overdispersed counts",
    "error grows",
    "shifted reading",
    "rounded readings",
    "groups with unequal spreads",
)

if __name__ == "__main__":
    rows = []
    for name in (name for name in CASES if "".join(sys.argv[1:]) in name):
        model, data, truth = case(name, np.random.default_rng(0))
        start = time.process_time()
        fit = model.fit(data, seed=1, progress=False)
        rows.append({"case": name, "converged": fit.converged, "CPU seconds": round(time.process_time() - start)})
        for label, (term, value) in zip(("slope", "curve or interaction"), truth.items(), strict=True):
            rows[-1][label] = f"{fit.draws[term].mean():.2f} ({fit.draws[term].std():.2f}), truly {value:g}"
        print(name, file=sys.stderr, flush=True)
    print(pd.DataFrame(rows).to_string(index=False))
