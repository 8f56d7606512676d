"""The log spread of a response's noise: splines in the measured covariates, or else a form in the exact ones."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.bind.dataset import Dataset, Design
from mismeasure.describe.description import Description
from mismeasure.plan.forms import Form, Piece
from mismeasure.plan.layout import Layout
from mismeasure.plan.predictor import Regressors
from mismeasure.plan.scaling import Scaling, tame
from mismeasure.plan.smooths import Covariate, Smooth
from mismeasure.plan.spreads import add_linear_spread, add_spline_spread, spread_form

LINEAR_WORTH = 0.7  # of a rough residual, which has the errors in it too


@dataclass(frozen=True, eq=False)
class ResponseSpread:
    form: Form | None = None
    splines: dict[str, Smooth] = field(default_factory=dict)  # by measured covariate
    exact: ExactSpread | None = None


def add_response_spread(
    layout: Layout, model: Description, data: Dataset, regressors: Regressors, seen: Floats, name: str, rough: Floats
) -> ResponseSpread:
    if model.has_exact_spread and regressors.columns:
        exact = ExactSpread(layout, name, regressors, data.spread_on, rough, seen)
        return ResponseSpread(exact.form, exact=exact)
    if model.spread != "spline":
        return ResponseSpread()
    true = regressors.features.true_values
    splines = {each: add_spline_spread(layout, true[each], rough, 1.0 * seen) for each in model.measured_covariates}
    return ResponseSpread(sum((spread_form(splines[each], true[each]) for each in splines), Form()), splines)


class ExactSpread:
    """Slopes in the design's columns, and splines in numeric covariates."""

    def __init__(
        self,
        layout: Layout,
        name: str,
        regressors: Regressors,
        covariates: Mapping[str, Floats],
        rough: Floats,
        seen: Floats,
    ) -> None:
        """Beside splines in `covariates`, only indicators have slopes. With none, every exact column has one."""
        self._regressors, self.form = regressors, Form()
        self._has_slope = [not covariates or len(np.unique(column)) <= 2 for column in regressors.columns]
        if scaled := list(compress(zip(regressors.scalings, regressors.columns, strict=False), self._has_slope)):
            terms = list(compress(regressors.terms, self._has_slope))
            self.form = add_linear_spread(layout, name, terms, scaled, rough, LINEAR_WORTH * seen)
        self.splines: dict[str, Smooth] = {}
        for column, values in covariates.items():
            scaling = Scaling.of(tame(values))
            covariate = Covariate(column, scaling, scaling.apply(values))
            smooth = self.splines[column] = add_spline_spread(layout, covariate, rough, 1.0 * seen)
            self.form += Form(map(Piece, smooth.coefficients, smooth.columns(values)))

    def columns(self, design: Design, covariates: Mapping[str, Floats]) -> list[Floats]:
        """Of the form's pieces, in other rows."""
        splines = (column for name, smooth in self.splines.items() for column in smooth.columns(covariates[name]))
        return [*compress(self._regressors.scale(design), self._has_slope), *splines]
