"""A density that is a weighted sum of normalised quadratic B-splines, after Staudenmayer, Ruppert and Buonaccorsi."""

from __future__ import annotations

import math

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.plan.forms import Form
from mismeasure.plan.laws import Noise
from mismeasure.plan.layout import Layout
from mismeasure.plan.parameters import Sd
from mismeasure.plan.problem import FunctionPlan, SplineBasis, SplineDensityPlan
from mismeasure.plan.smooths import add_penalised
from mismeasure.plan.values import exp, log

SPLINES = 18
# One B-spline of unit spacing: each of its three pieces by power.
SHAPE = np.array([[0, 0, 0.5, 0], [0.5, 1, -1, 0], [0.5, -1, 0.5, 0]])


def add_spline_density(layout: Layout, form: Form, weight: Floats, noise: Noise, residuals: Floats) -> int:
    """Add the equation form + noise = 0, and return its law's number. `residuals` are rough draws of the noise.

    The log weights are a Student t density's, plus a line, plus a vector whose second differences are normal.
    """
    margin = 0.5 * noise.guess
    centres, spacing = np.linspace(residuals.min() - margin, residuals.max() + margin, SPLINES, retstep=True)
    standard = centres / math.hypot(noise.guess, spacing / 2)
    baseline = -2.5 * np.log1p(standard**2 / 4)
    _, sizes, directions = np.linalg.svd(np.diff(np.eye(SPLINES), 2, axis=0), full_matrices=False)
    columns = (directions / sizes[:, None])[::-1]
    columns /= math.sqrt((columns**2).sum() / SPLINES)
    counts = np.bincount(np.rint((residuals - centres[0]) / spacing).astype(int), minlength=SPLINES) + 0.5
    working = np.log(counts) - baseline
    precision = counts * noise.information / (2 * noise.count)
    working -= np.average(working, weights=precision)
    coefficients, _ = add_penalised(layout, f"sd(log density({noise.subject}))", columns, working, precision, 2, 1)
    tilt = layout.add_standard_normal(0, float(precision @ standard**2) / 4)
    masses = [
        exp(sum((each * value for each, value in zip(coefficients, column, strict=True)), height + tilt * (place / 2)))
        for column, height, place in zip(columns.T.tolist(), baseline.tolist(), standard.tolist(), strict=True)
    ]
    share = exp(-1 * log(sum(masses, 0.0)))
    weights = [mass * share for mass in masses]
    slots = tuple(map(layout.values.slot, weights))

    pieces = np.zeros((SPLINES, SPLINES + 4, 4))
    for k in range(SPLINES):
        pieces[k, k + 1 : k + 4] = SHAPE / spacing ** np.arange(1, 5)
    density = FunctionPlan(slots, (), SplineBasis(centres[0] + spacing * (np.arange(SPLINES + 3) - 1.5), pieces))
    law = layout.add_law(SplineDensityPlan(layout.values.slot(math.log(noise.guess)), 0, 0, slots, centres))
    mean = sum((each * centre for each, centre in zip(weights, centres.tolist(), strict=True)), 0.0)
    layout.add_additive(form - Form.of(mean), law, weight, density=density)
    words = f"from {SPLINES} quadratic B-splines, whose log weights have normal second differences"
    layout.add_derived(Sd(noise.name("sd"), words, False, {law: 1.0}, noise.unit), "it is derived from the splines")
    return law
