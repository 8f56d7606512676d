"""Draws as tables of means and central intervals."""

from __future__ import annotations

from numbers import Real

import numpy as np
import pandas as pd

from mismeasure.arrays import Floats
from mismeasure.errors import ModelError
from mismeasure.results.estimate import Estimate


def tails(prob: float) -> list[float]:
    if not (isinstance(prob, Real) and 0 < prob < 1):
        raise ModelError(f"prob must be between 0 and 1, such as 0.95, not {prob!r}.")
    return [(1 - prob) / 2, (1 + prob) / 2]


def summarise(estimate: Estimate, prob: float) -> pd.DataFrame:
    draws = estimate.sample.draws.reshape(len(estimate.names), -1)
    lower, upper, median = np.quantile(draws, [*tails(prob), 0.5], axis=1)
    # About the median, so that a constant comes out exactly and a distant origin costs no digits.
    deviations = draws - median[:, None]
    columns: dict[str, Floats] = {
        "mean": median + deviations.mean(1),
        "sd": deviations.std(1, ddof=int(draws.shape[1] > 1)),
        "median": median,
        "lower": lower,
        "upper": upper,
    }
    return pd.DataFrame(columns | vars(estimate.sample.diagnostics), pd.Index(estimate.names, name="parameter"))
