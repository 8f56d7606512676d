"""The equations of replicate readings."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.describe.laws import Gaussian
from mismeasure.describe.measurement import Replicates
from mismeasure.plan.coefficients import Affine, Coefficients
from mismeasure.plan.laws import Noise, add_law
from mismeasure.plan.layout import Layout
from mismeasure.plan.problem import EquationPlan
from mismeasure.plan.scaling import Scaling, Variable, grid_step, rough_sd, tame

SHIFT_SD = 2.5


class Occasions:
    """One variable's scaled readings, and the least-squares fit of their shifts from differences within rows."""

    def __init__(self, values: Floats, shift: bool | str, number: int) -> None:
        self.present = np.ascontiguousarray(np.isfinite(values).T, dtype=float)  # (occasion, row)
        self.counts = self.present.sum(0)
        self.shares = self.present / np.maximum(self.counts, 1)
        read = self.counts > 0
        scaling = Scaling.of(tame((np.nan_to_num(values.T) * self.shares).sum(0)[read]))
        self.readings = np.ascontiguousarray(np.nan_to_num(scaling.apply(values.T)))
        self.means = (self.readings * self.shares).sum(0)

        size = len(self.present)
        # Occasions' shifts = contrasts @ free shifts. The contrasts are orthonormal.
        sum_to_zero = np.linalg.qr(np.eye(size) - 1 / size)[0][:, :-1]
        self.contrasts = {True: sum_to_zero, "first": np.eye(size)[:, 1:], False: np.empty((size, 0))}[shift]
        within = np.diag(self.present.sum(1)) - self.shares @ self.present.T
        self.gram = self.contrasts.T @ within @ self.contrasts
        deviations = (self.readings - self.means) * self.present
        self.free_shifts = np.linalg.solve(self.gram, self.contrasts.T @ deviations.sum(1))
        shifts = self.contrasts @ self.free_shifts
        self.residuals = deviations - (shifts[:, None] - shifts @ self.shares) * self.present
        proxy = np.zeros(len(read))
        proxy[read] = tame((self.means - shifts @ self.shares)[read])
        self.variable = Variable(number, scaling, proxy)

    @cached_property
    def error_sd(self) -> float:
        repeated = (self.present > 0) & (self.counts > 1)
        return rough_sd((self.residuals * np.sqrt(self.counts / np.maximum(self.counts - 1, 1)))[repeated])

    @property
    def proxy_error_variance(self) -> float:
        return self.error_sd**2 * float(np.mean(1 / self.counts[self.counts > 0]))

    @cached_property
    def grid_step(self) -> float:
        steps = [grid_step(row[seen > 0]) for row, seen in zip(self.readings, self.present, strict=True)]
        if not any(steps):
            return 0.0
        # Values that merely recur are not rounded: readings on a grid that differ at all differ by a step.
        ranges = np.where(self.present > 0, self.readings, self.means)
        ranges = np.ptp(ranges, axis=0)
        return min(float(np.median(steps)), 2 * float(np.median(ranges[ranges > 1e-9])))


@dataclass(frozen=True)
class _Shifted:
    """An equation's coefficients, by where they stand among the values and how they follow from the free shifts."""

    places: range
    loadings: Floats


def add_replicates(layout: Layout, name: str, measurement: Replicates, occasions: Occasions) -> int:
    """Returns the number of the errors' law."""
    assert measurement.error is not None
    total, sd = int(occasions.counts.sum()), occasions.error_sd
    is_normal = isinstance(measurement.error, Gaussian)
    # Rounding adds step^2 / 12. Atoms narrower than half a step could still trace the grid, so go that far if they fit.
    step = 0 if is_normal else occasions.grid_step
    least_sd = min(max(0.7 * sd, step / math.sqrt(12)), step / 2)
    unit, information = occasions.variable.scaling.unit, 2 * float(np.maximum(occasions.counts - 1, 0).sum())
    noise = Noise(name, True, unit, total, sd, information, max(1, sd), least_sd)
    law = add_law(layout, measurement.error, noise)
    pooled = is_normal and len(occasions.present) <= len(occasions.counts)
    shifted = (_add_pooled if pooled else _add_each)(layout, occasions, law)
    if measurement.shift:
        _add_shifts(layout, measurement, occasions, shifted)
    return law


def _add_each(layout: Layout, occasions: Occasions, law: int) -> list[_Shifted]:
    shifted = []
    for readings, present, contrast in zip(occasions.readings, occasions.present, occasions.contrasts, strict=True):
        constant = _add_equation(layout, law, readings, present, np.empty((0, len(present))), occasions.variable.number)
        shifted.append(_Shifted(range(constant, constant + 1), contrast[None]))
    return shifted


def _add_pooled(layout: Layout, occasions: Occasions, law: int) -> list[_Shifted]:
    """Normal errors split into each row's mean and the differences from it, which compress to a few rows."""
    free = len(occasions.gram)
    columns = occasions.contrasts.T @ occasions.shares
    columns = columns if (np.abs(columns) > 1e-12).any() else columns[:0]
    means = _add_equation(layout, law, occasions.means, occasions.counts, columns, occasions.variable.number)
    root = np.pad(np.linalg.cholesky(occasions.gram), ((0, 0), (0, 1)))
    outcome = occasions.free_shifts @ root
    outcome[-1] = np.linalg.norm(occasions.residuals)
    differences = _add_equation(layout, law, outcome, np.ones(free + 1), root)
    return [
        _Shifted(range(means + 1, means + 1 + len(columns)), np.eye(free)[: len(columns)]),
        _Shifted(range(differences + 1, differences + 1 + free), np.eye(free)),
    ]


def _add_equation(layout: Layout, law: int, outcome: Floats, weight: Floats, columns: Floats, *variables: int) -> int:
    constant = layout.add_values(0, *np.zeros(len(columns)), *np.ones(len(variables)))
    scale = layout.laws[law].scale
    layout.equations.append(EquationPlan(outcome, columns, variables, constant, scale, law=law, weight=weight))
    return constant


def _add_shifts(layout: Layout, measurement: Replicates, occasions: Occasions, shifted: list[_Shifted]) -> None:
    first = measurement.shift == "first"
    sd = SHIFT_SD * max(1, occasions.error_sd, float(np.abs(occasions.free_shifts).max()))
    unit = occasions.variable.scaling.unit
    reported = sd * unit * occasions.contrasts[first:]
    values = sd * np.vstack([each.loadings for each in shifted])
    information = occasions.gram * (sd / occasions.error_sd) ** 2
    group = Coefficients(
        names=tuple(f"shift({column})" for column in measurement.columns[first:]),
        default_prior=f"Normal(0, {sd * unit:.3g})" + ("" if first else ", given that the shifts sum to zero"),
        reported=Affine(np.zeros(len(reported)), reported),
        places=[place for each in shifted for place in each.places],
        values=Affine(np.zeros(len(values)), values),
        information=information,
        score=information @ occasions.free_shifts / sd,
        separable=np.eye(len(information)) if first else None,
    )
    layout.add_coefficients(group)
