"""Orthogonal regression: the response has an error whose variance is a known multiple of the covariate's."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mismeasure.describe.description import Description
from mismeasure.errors import ModelError
from mismeasure.plan.errors import Error
from mismeasure.plan.layout import Layout
from mismeasure.plan.parameters import Blend
from mismeasure.plan.response import Regression
from mismeasure.plan.values import Value, exp, log


def add_response_error(layout: Layout, model: Description, regression: Regression, error: Error, blend: Blend) -> None:
    """Widen the regression's residual, whose own sd remains the equation error."""
    (number,), (error_law,), (unit,) = regression.equations, blend, regression.units.values()
    equation, of_error = layout.equations[number], layout.laws[error_law]
    residual = layout.laws[equation.law]
    if not (residual.kind == of_error.kind == "gaussian" and equation.is_exact) or error.spread:
        raise ModelError("variance_ratio needs a Gaussian() residual and Gaussian() errors, each of constant spread.")
    assert model.variance_ratio is not None
    ratio = model.variance_ratio * (error.noise.unit / unit) ** 2
    if error.sds is not None:
        if (error.sds[0] != error.sds[1]).any() or not (error.present[0] | np.isfinite(error.true_value.exact)).all():
            raise ModelError("variance_ratio needs one equal error bar in every row.")
        layout.equations[number] = replace(equation, variances=ratio * error.sds[0] ** 2 * error.present[0])
        return
    own, added = (exp(2 * Value(layout.values, law.scale)) for law in (residual, of_error))
    scale = layout.values.slot(0.5 * log(own + ratio * added))
    layout.laws[equation.law], layout.equations[number] = replace(residual, scale=scale), replace(equation, scale=scale)
