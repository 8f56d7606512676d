"""Finite numbers in the place of true values, for the checks of rank."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.bind.expression import Node


def stand_in_values(naive: Floats, is_logged: bool) -> Floats:
    values = _filled(naive)
    if not is_logged or values.min() > 0:
        return values
    # Readings of a positive value can be negative. This keeps their order, and its log is their arcsinh.
    size = np.abs(values).mean() or 1
    return np.asarray(size * np.exp(np.arcsinh(values / size)))


def stand_in_column(node: Node, stand_ins: Mapping[str, Floats]) -> Floats:
    return _filled(node.evaluate(stand_ins))


def _filled(values: Floats) -> Floats:
    """The mean fills the gaps, so that columns which are collinear elsewhere stay so."""
    is_finite = np.isfinite(values)
    if is_finite.all():
        return values
    return np.where(is_finite, values, values[is_finite].mean() if is_finite.any() else 0)
