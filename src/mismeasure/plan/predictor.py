"""A linear predictor on centred, scaled columns, with its default prior."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.bind.dataset import Design
from mismeasure.bind.dataset import Smooth as SmoothTerm
from mismeasure.bind.polynomials import to_written
from mismeasure.describe.factors import DEFAULT_KNOTS
from mismeasure.errors import DataError
from mismeasure.plan.coefficients import Affine, Coefficients
from mismeasure.plan.features import Features
from mismeasure.plan.forms import Form, Piece
from mismeasure.plan.layout import Layout
from mismeasure.plan.parameters import States
from mismeasure.plan.scaling import Scaling
from mismeasure.plan.smooths import Smooth, add_penalised, default_knots, report, wiggles
from mismeasure.plan.true_value import Feature
from mismeasure.plan.values import Value

PRIOR_SD = 2.5


@dataclass(frozen=True, eq=False)
class Target:
    """A normal stand-in for an equation's likelihood: a scaled outcome on the predictor's scale."""

    scaling: Scaling  # of the predictor
    outcome: Floats
    seen: Floats  # 1 in the rows that count, else 0
    precision: Floats | None = None  # None: learn one for all rows from the residuals
    level: float = 0.0  # where the prior centres the predictor


class Regressors:
    """A design's columns, scaled.

    The default prior is Zellner's: independent normals once the columns are made uncorrelated with unit mean square.
    It depends only on their span, so not on units, origins or reference levels.
    """

    def __init__(self, design: Design, features: Features, measured: list[Feature] | None = None) -> None:
        """`measured` stands in for the design's measured columns, if given."""
        exact, measured = _exact(design), measured or [features.of(node) for node in design.measured.values()]
        self.design, self.features = design, features
        self.smooths: dict[str, Smooth] = {}  # by parameter name
        self._smooth_columns: list[tuple[str, Smooth, list[Any]]] = []
        self.groups: dict[str, Coefficients] = {}  # by label
        self._coefficients: dict[str, list[Value]] = {}  # likewise
        self._to_design: dict[str, Affine] = {}  # likewise, from those that are free
        self.names, self.terms = design.names, [*exact, *design.measured]
        self.scalings = [Scaling.of(column) for column in exact.values()] + [each.scaling for each in measured]
        self.table = np.array([np.ones(len(design.exact)), *self.scale(design), *(each.proxy for each in measured)])
        self.columns = list(self.table[1 : 1 + len(exact)])
        self.forms = _forms(self.columns, measured)
        self.root = np.linalg.qr(self.table.T, mode="r") / np.sqrt(len(design.exact))

    def scale(self, design: Design) -> list[Floats]:
        """The exact columns, for these or other rows."""
        return [scaling.apply(column) for scaling, column in zip(self.scalings, _exact(design).values(), strict=False)]

    def add_predictor(self, layout: Layout, target: Target, label: str = "") -> tuple[Form, Floats]:
        """Add coefficients for these columns. Returns the predictor, and the residuals of a least-squares fit."""
        to_values, reported, names = self._free_coefficients(target.scaling)
        order = [names.index(name) for name in self.names]
        self._to_design[label] = Affine(reported.origin[order], reported.matrix[order])
        spread = PRIOR_SD * np.linalg.inv(np.linalg.qr(self.root @ to_values.matrix, mode="r"))
        whitened = (to_values.matrix @ spread).T @ self.table
        level = whitened.mean(1) * (target.level - to_values.origin[0]) / PRIOR_SD**2
        prior = Affine(spread @ level, spread)
        written = Affine(np.zeros(len(order)), to_written(self.design.polynomials, self.names))
        values, reported = to_values.after(prior), written.after(self._to_design[label].after(prior))

        gap = target.outcome - values.origin @ self.table
        weighted = whitened * target.seen
        gram = weighted @ whitened.T
        residuals = gap - np.linalg.solve(gram + 1e-9 * np.eye(len(gram)), weighted @ gap) @ whitened
        if target.precision is None:
            precision = 1 / max(float(np.average(residuals**2, weights=target.seen)), 1e-12)
            information, score = precision * gram, precision * (weighted @ gap)
        else:
            weighted *= target.precision
            information, score = weighted @ whitened.T, weighted @ gap
        group = self.groups[label] = Coefficients(
            names=tuple(label + name for name in self.names),
            default_prior=f"normal, with sd {PRIOR_SD} once the columns are centred, scaled and made uncorrelated",
            reported=reported,
            values=values,
            information=information,
            score=score,
            separable=spread[order],
        )
        self._coefficients[label] = layout.add_coefficients(group)
        pieces = self._line(label, self.forms)
        for name in self.design.smooths:
            rough = (
                target.precision if target.precision is not None else 1 / np.average(residuals**2, weights=target.seen)
            )
            form, explained = self._add_smooth(layout, name, label, residuals, rough * target.seen, target.scaling.unit)
            pieces, residuals = [*pieces, *form.pieces], residuals - explained
        return Form(pieces), residuals

    def coefficients(self, label: str, states: States) -> Floats:
        """By state, those of the design's own columns. The reported ones of a far polynomial cancel each other."""
        to_design = self._to_design[label]
        values = np.column_stack([states.of(each) for each in self._coefficients[label]])
        return to_design.origin + values[:, int("Intercept" not in self.names) :] @ to_design.matrix.T

    def predictor_in(self, design: Design, features: Features, label: str, measured: Sequence[Feature] = ()) -> Form:
        """The predictor with that label, in other rows."""
        scalings = self.scalings[len(self.columns) :]
        measured = measured or list(map(features.of, design.measured.values(), scalings))
        pieces = self._line(label, _forms(self.scale(design), measured))
        for name, term in design.smooths.items():
            pieces += _smooth_form(self.smooths[label + name], term, features).pieces
        return Form(pieces)

    def _line(self, label: str, forms: list[Form]) -> list[Piece]:
        pairs = zip(forms, self._coefficients[label], strict=True)
        return [piece for form, coefficient in pairs for piece in form.times(coefficient).pieces]

    def _add_smooth(
        self, layout: Layout, name: str, label: str, residuals: Floats, precision: Floats, unit: float
    ) -> tuple[Form, Floats]:
        term = self.design.smooths[name]
        values, multiplier = self.features.proxy(term.argument), term.multiplier
        weights = np.ones(len(values)) if multiplier is None else multiplier**2
        scaling = Scaling.of(values[weights > 0])
        x = scaling.apply(values)
        if isinstance(term.knots, tuple):
            knots = scaling.apply(np.array(term.knots))
        else:
            knots = default_knots(x[weights > 0], term.knots or DEFAULT_KNOTS)
        if len(np.unique(x[weights > 0])) < 3:
            raise DataError("a smooth needs at least 3 distinct values.", name)
        basis = wiggles(knots, x, weights)
        size = 1 if multiplier is None else float(np.sqrt(weights[weights > 0].mean()))
        columns = basis.at(x) * (1 if multiplier is None else multiplier)
        coefficients, explained = add_penalised(
            layout, f"sd({label}{name})", columns, residuals, precision, 1 / size, unit
        )
        smooth = self.smooths[label + name] = Smooth(scaling, basis, coefficients)
        report(layout, label + name, smooth, x[weights > 0], unit, "a smoothing spline's departure from its line")
        form = _smooth_form(smooth, term, self.features)
        if not term.argument.variables:
            self._smooth_columns.append((name, smooth, [each.column for each in form.pieces]))
        return form, explained

    def smooth_columns(self, design: Design) -> list[tuple[Floats, Floats]]:
        """Each column of a smooth of exact covariates, with what it is in other rows."""
        pairs: list[tuple[Floats, Floats]] = []
        for name, smooth, columns in self._smooth_columns:
            term = design.smooths[name]
            pairs += zip(columns, smooth.columns(term.argument.evaluate({}), term.multiplier), strict=True)
        return pairs

    def _free_coefficients(self, scaling: Scaling) -> tuple[Affine, Affine, list[str]]:
        """Their maps to the values and to the user's coefficients, and the names of those.

        They are the values themselves, but with no intercept the constant is whatever undoes the centring.
        """
        centres, units = np.array([[s.centre for s in self.scalings], [s.unit for s in self.scalings]]).reshape(2, -1)
        shift = np.concatenate([[-scaling.centre / scaling.unit], np.zeros(len(units))])
        to_user = np.diag(scaling.unit / np.concatenate([[1], units]))
        if "Intercept" in self.names:
            to_user[0, 1:] = -centres * np.diag(to_user)[1:]
            reported = Affine(-shift * scaling.unit, to_user)
            return Affine(0 * shift, np.eye(len(shift))), reported, ["Intercept", *self.terms]
        to_values = Affine(shift, np.vstack([centres / units, np.eye(len(units))]))
        return to_values, Affine(np.zeros(len(units)), to_user[1:, 1:]), self.terms


def _forms(columns: Sequence[Floats], measured: Sequence[Feature]) -> list[Form]:
    return [Form.of(), *(Form.of(column=each) for each in columns), *(each.form for each in measured)]


def _smooth_form(smooth: Smooth, term: SmoothTerm, features: Features) -> Form:
    multiplier = None if term.multiplier is None else np.ascontiguousarray(term.multiplier, dtype=float)
    if term.argument.variables:
        return smooth.form(features.steps(term.argument, smooth.scaling), multiplier)
    return Form(map(Piece, smooth.coefficients, smooth.columns(term.argument.evaluate({}), multiplier)))


def _exact(design: Design) -> dict[str, Floats]:
    names = [name for name in design.names if name not in design.measured]
    return {name: column for name, column in zip(names, design.exact.T, strict=True) if name != "Intercept"}
