"""The equations of readings, with the links between their errors."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.describe.error_links import ErrorGroup
from mismeasure.describe.laws import Gaussian
from mismeasure.errors import ModelError
from mismeasure.plan.correlated import add_correlated_laws, innovations
from mismeasure.plan.errors import Error
from mismeasure.plan.forms import Form
from mismeasure.plan.laws import add_known_law, add_law, add_sd
from mismeasure.plan.layout import Layout
from mismeasure.plan.parameters import Blend
from mismeasure.plan.problem import LawPlan, VariablePlan
from mismeasure.plan.true_value import limited
from mismeasure.plan.values import exp


def add_readings(
    layout: Layout,
    groups: Sequence[ErrorGroup],
    errors: Mapping[str, list[Error]],
    given: Mapping[tuple[str, str], Floats],
) -> dict[str, Blend]:
    """Returns the law of each variable's first error. Only a Berkson variable has a second, which is never linked."""
    blends: dict[str, Blend] = {}
    for group in groups:
        names = [name for name in group.names if name in errors]  # rows to predict have no response, which is last
        if not (linked := [errors[name][0] for name in names]):
            continue
        found = _add_learned_links(layout, linked) if group.learned else _add_given_links(layout, linked, given)
        blends.update(zip(names, found, strict=True))
    for name, (first, *others) in errors.items():
        if name not in blends:
            blends[name] = _add_independent(layout, first)
        for error in others:
            _add_independent(layout, error)
    return blends


def _laws(layout: Layout, errors: Sequence[Error], add: Callable[[], list[Blend]]) -> list[Blend]:
    """Those that the layout has for these errors, which `add` gives it the first time."""
    names = [error.noise.name("sd") for error in errors]
    if names[0] not in layout.error_laws:
        layout.error_laws.update(zip(names, add(), strict=True))
    return [layout.error_laws[name] for name in names]


def _add_independent(layout: Layout, error: Error) -> Blend:
    def add() -> list[Blend]:
        return [{add_known_law(layout) if error.law is None else add_law(layout, error.law, error.noise): 1.0}]

    ((law,),) = _laws(layout, [error], add)
    if error.occasions and isinstance(error.law, Gaussian) and error.occasions.can_pool and not error.spread:
        error.occasions.add_pooled(layout, error.signals[0] - error.occasions.shifts[0], law)
    elif error.sds is not None and (error.sds[0] != error.sds[1]).any():
        form, rows = _form(layout, error, 0), len(error.sds[0])
        details: dict[str, Any] = {"family": "two_piece", "bars": error.sds, "anchors": np.zeros(rows)}
        layout.equations.append(
            form.equation(layout.values, error.present[0], layout.laws[law].scale, np.zeros(rows), **details)
        )
    else:
        for occasion, present in enumerate(error.present):
            layout.add_additive(
                _form(layout, error, occasion), law, present / _sds(error) ** 2, spread=error.log_spread
            )
    return {law: 1.0}


def _add_learned_links(layout: Layout, errors: Sequence[Error]) -> list[Blend]:
    """Each error is a multiple of those before it on the same occasion, plus its own.

    Where an earlier reading is missing beside a later one, it becomes an unknown.
    """
    present = np.array([error.present for error in errors])
    needed = np.logical_or.accumulate(present[::-1])[::-1]
    laws = [error.law for error in errors if error.law is not None]
    noises = [replace(error.noise, count=int(rows.sum())) for error, rows in zip(errors, needed, strict=True)]
    blends = _laws(layout, errors, lambda: add_correlated_laws(layout, laws, noises))
    for occasion in range(present.shape[1]):
        forms = [_form(layout, error, occasion, rows[occasion]) for error, rows in zip(errors, needed, strict=True)]
        for (law, form), rows, error in zip(innovations(forms, blends), needed, errors, strict=True):
            layout.add_additive(form, law, rows[occasion], spread=error.log_spread)
    return blends


def _add_given_links(layout: Layout, errors: Sequence[Error], given: Mapping[tuple[str, str], Floats]) -> list[Blend]:
    """Each normal error is regressed on those before it, with the coefficients that its row's correlations imply."""
    names, count = [error.true_value.name for error in errors], len(errors)
    if any(error.spread for error in errors):
        raise ModelError("A given error_corr needs errors of constant spread: pass variance='constant'.")
    blends = _laws(layout, errors, lambda: [{_add_normal_law(layout, error): 1.0} for error in errors])
    laws = [law for (law,) in blends]
    log_sizes = [layout.values.number(layout.laws[law].scale) for law in laws]
    for occasion in range(len(errors[0].readings)):
        present = [error.present[occasion] for error in errors]
        correlations = np.tile(np.eye(count), (len(present[0]), 1, 1))
        for (first, second), values in given.items():
            if first in names and second in names:
                j, k = names.index(first), names.index(second)
                correlations[:, j, k] = correlations[:, k, j] = values * present[j] * present[k]
        root = np.linalg.cholesky(correlations)
        whitening = np.linalg.inv(root)
        forms = [_form(layout, error, occasion) for error in errors]
        for k, error in enumerate(errors):
            form, sds = forms[k], _sds(error) * root[:, k, k]
            for j in range(k):
                if whitening[:, k, j].any():
                    ratio = exp(log_sizes[k] + -1 * log_sizes[j])
                    form += forms[j].times(ratio, whitening[:, k, j] * sds / _sds(errors[j]))
            layout.add_additive(form, laws[k], present[k] / sds**2)
    return blends


def _add_normal_law(layout: Layout, error: Error) -> int:
    log_size = 0.0 if error.law is None else add_sd(layout, error.noise)
    return layout.add_law(LawPlan(layout.values.slot(log_size), int(error.present.sum()), 0))


def _sds(error: Error) -> Floats:
    return np.ones(error.readings.shape[1]) if error.sds is None else error.sds[0]


def _form(layout: Layout, error: Error, occasion: int, needed: Floats | None = None) -> Form:
    """Signal - reading. A reading that is censored, or is missing but `needed`, is a variable of its own."""
    readings, present, true_value = error.readings[occasion], error.present[occasion], error.true_value
    unknown = np.zeros_like(present) if needed is None else needed & ~present
    if error.limit is not None:
        unknown = error.limit != 0
    form = error.signals[occasion] - Form.of(column=np.where(present & ~unknown, readings, 0))
    if not unknown.any():
        return form
    # It moves with its true value if it can have the same units, which takes at most one such reading in each.
    shared = np.bincount(true_value.first, unknown).max() == 1
    spread = true_value.of_unit if shared else np.asarray
    plan = VariablePlan(np.zeros(len(unknown)), true_value.behind if shared else None, is_reading=True)
    if error.limit is not None:
        limits, sides = spread(np.where(unknown, readings, np.nan)), np.where(spread(error.limit < 0) > 0, -1.0, 1.0)
        plan = limited(replace(plan, start=np.nan_to_num(limits)), limits, sides, spread(_sds(error)))
    reading = Form.of(variable=layout.add_variable(plan))
    # In the other rows the variable is idle, and is given a standard normal law.
    idle = (spread(unknown) == 0) & (true_value.leads if shared else True)
    layout.add_additive(reading, add_known_law(layout), idle)
    return form - reading.times(column=unknown.astype(float))
