"""Noise whose size changes: the log of what multiplies it, which averages zero over the rows."""

from __future__ import annotations

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.bind.dataset import Design
from mismeasure.plan.coefficients import Affine, Coefficients
from mismeasure.plan.forms import Form, Piece
from mismeasure.plan.layout import Layout
from mismeasure.plan.problem import SplineBasis, Step
from mismeasure.plan.scaling import Scaling
from mismeasure.plan.smooths import Smooth, add_penalised, default_knots, report, wiggles
from mismeasure.plan.true_value import TrueValue

KNOTS = 6
SLOPE_SD = 0.5  # of the log spread, for each sd of what it depends on
WIGGLE = 0.15  # the scale of the prior on its departure from a line
INFORMATION = 1.0  # on the log sd, of one rough residual: half of what an exact normal one has


def add_spline_spread(layout: Layout, name: str, true_value: TrueValue, residuals: Floats, counts: Floats) -> Smooth:
    """A spline in a true value. `residuals` are each row's root mean square of `counts` rough ones."""
    x, working = true_value.proxy, _working(residuals, counts)
    basis = wiggles(default_knots(x[counts > 0], KNOTS), x, counts)
    line = Scaling.of(x[counts > 0])
    column = line.apply(x)
    information = INFORMATION * (counts @ column**2) * SLOPE_SD**2
    slope = layout.add_standard_normal(counts @ (column * working) / (counts @ column**2) / SLOPE_SD, information)
    coefficients, _ = add_penalised(layout, f"sd({name})", basis.at(x), working, INFORMATION * counts, WIGGLE, 1)
    straight = np.zeros((1, *basis.pieces.shape[1:]))
    straight[0, :, 0], straight[0, :, 1] = line.apply(np.append(basis.knots[0], basis.knots)), 1 / line.unit
    basis = SplineBasis(basis.knots, np.vstack([SLOPE_SD * straight, basis.pieces]))
    smooth = Smooth(true_value.scaling, basis, (slope, *coefficients))
    report(layout, name, smooth, x[counts > 0], 1, f"a smoothing spline, with slope Normal(0, {SLOPE_SD}) for each sd")
    return smooth


def spread_form(smooth: Smooth, true_value: TrueValue) -> Form:
    return smooth.form((Step("variable", true_value.number),), None)


def add_linear_spread(
    layout: Layout, label: str, design: Design, residuals: Floats, counts: Floats
) -> tuple[Form, list[Scaling]]:
    """Linear in exact columns. Also returns their scalings."""
    scalings = [Scaling.of(column) for column in design.exact.T]
    columns = np.array([scaling.apply(column) for scaling, column in zip(scalings, design.exact.T, strict=True)])
    weighted, size = SLOPE_SD * INFORMATION * columns * counts, len(columns)
    group = Coefficients(
        names=tuple(label + name for name in design.names),
        default_prior=f"normal, with sd {SLOPE_SD} for each sd of the column",
        reported=Affine(np.zeros(size), np.diag([SLOPE_SD / scaling.unit for scaling in scalings])),
        values=Affine(np.zeros(size), SLOPE_SD * np.eye(size)),
        information=SLOPE_SD * weighted @ columns.T,
        score=weighted @ _working(residuals, counts),
        separable=np.eye(size),
    )
    return Form(map(Piece, layout.add_coefficients(group), columns)), scalings


def _working(residuals: Floats, counts: Floats) -> Floats:
    """Roughly the log sd, less its mean. The offset keeps ties from counting as no spread at all."""
    sizes = np.abs(residuals)
    logs = np.log(sizes + 0.2 * np.average(sizes, weights=counts))
    return logs - np.average(logs, weights=counts)
