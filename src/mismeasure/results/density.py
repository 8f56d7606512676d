"""Densities of true values, errors and residuals."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mismeasure.arrays import Floats
from mismeasure.errors import ModelError
from mismeasure.plan.scaling import Scaling
from mismeasure.results.estimate import Estimate
from mismeasure.results.intervals import tails
from mismeasure.results.normals import Normals
from mismeasure.results.population import populations

DRAWS = 500
POINTS = 201
POINTS_AT_ONCE = 1_000
OUTER_LEVELS = np.array([0.0005, 0.9995])


def density(
    estimate: Estimate, name: str, of: str, at: ArrayLike | None, given: Mapping[str, Any], prob: float
) -> pd.DataFrame:
    levels, states = tails(prob), estimate.thinned(DRAWS)
    if of == "true":
        scaling = estimate.measured(name).variable.scaling
        laws = populations(estimate, name, states, given)
    else:
        number, scaling = _noise(estimate, name, of)
        if given:
            raise ModelError(f"The {of} density is the same at all covariates, so it takes no given.")
        laws = [Normals.of_law(estimate.plan.problem, state, estimate.plan.problem.laws[number]) for state in states]
    if at is None:
        low, high = np.median([law.quantiles(OUTER_LEVELS) for law in laws[:: 1 + len(laws) // 15]], axis=0)
        at = scaling.undo(np.linspace(low, high, POINTS))
    points = as_points(at)
    parts = []
    for some in np.array_split(scaling.apply(points), 1 + len(points) // POINTS_AT_ONCE):
        curves = np.array([law.density(some) for law in laws]) / scaling.unit
        parts.append([curves.mean(0), *np.quantile(curves, levels, axis=0)])
    return pd.DataFrame(dict(zip(("x", "mean", "lower", "upper"), (points, *np.hstack(parts)), strict=True)))


def as_points(at: ArrayLike) -> Floats:
    try:
        points = np.atleast_1d(np.asarray(at, dtype=float))
    except (TypeError, ValueError):
        points = np.array([np.nan])
    if points.ndim != 1 or not points.size or not np.isfinite(points).all():
        raise ModelError("at must be a finite number, or a list of them.")
    return points


def _noise(estimate: Estimate, name: str, of: str) -> tuple[int, Scaling]:
    if of == "error":
        measured = estimate.measured(name)
        return measured.error_law, Scaling(0, measured.variable.scaling.unit)
    if of != "residual":
        raise ModelError(f"of must be 'true', 'error' or 'residual', not {of!r}.")
    model = estimate.model
    if model.residual is None:
        raise ModelError(f"A {model.family} response has no residual density.")
    if name != model.response_name:
        raise ModelError(f"The residual belongs to the response, {model.response_name!r}, not to {name!r}.")
    return estimate.plan.problem.equations[0].law, Scaling(0, estimate.plan.response_scaling.unit)
