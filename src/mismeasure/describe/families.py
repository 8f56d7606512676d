"""The table of response families."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mismeasure.arrays import Floats


@dataclass(frozen=True)
class Family:
    """What a family allows."""

    links: tuple[str, ...]  # the default first
    range: str  # the possible responses, in words
    in_range: Callable[[Floats], NDArray[np.bool_]]
    dispersion: bool | None  # whether it has a dispersion parameter; None where the model may choose
    continuous: bool = False


def is_count(values: Floats) -> NDArray[np.bool_]:
    return (values >= 0) & (values == np.floor(values))


_BINARY_LINKS = ("logit", "probit", "cloglog")
_COUNT = "a whole number, 0 or more"

FAMILIES = {
    "gaussian": Family(("identity", "log"), "finite", np.isfinite, dispersion=False, continuous=True),
    "bernoulli": Family(_BINARY_LINKS, "0 or 1", lambda y: (y == 0) | (y == 1), dispersion=False),
    "binomial": Family(_BINARY_LINKS, _COUNT, is_count, dispersion=None),
    "poisson": Family(("log",), _COUNT, is_count, dispersion=None),
    "negative_binomial": Family(("log",), _COUNT, is_count, dispersion=True),
    "gamma": Family(("log",), "above 0", lambda y: y > 0, dispersion=True, continuous=True),
    "ordinal": Family(
        ("probit", "logit"), "whole numbers, or an ordered categorical", lambda y: y % 1 == 0, dispersion=False
    ),
}
