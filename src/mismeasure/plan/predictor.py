"""A linear predictor on centred, scaled columns, with its default prior."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.bind.dataset import Design
from mismeasure.plan.coefficients import Affine, Coefficients
from mismeasure.plan.layout import Layout
from mismeasure.plan.scaling import Scaling, Variable

PRIOR_SD = 2.5


@dataclass(frozen=True, eq=False)
class Target:
    """A normal stand-in for an equation's likelihood: a scaled outcome on the predictor's scale."""

    scaling: Scaling  # of the predictor
    outcome: Floats
    precision: Floats | None = None  # None: learn one for all rows from the residuals
    level: float = 0.0  # where the prior centres the predictor


@dataclass(frozen=True, eq=False)
class Predictor:
    constant: int
    columns: Floats
    variables: tuple[int, ...]
    scalings: tuple[Scaling, ...]  # of the columns
    residuals: Floats  # of the least-squares fit to the target

    def scale(self, design: Design) -> Floats:
        """The columns for other rows."""
        scaled = [scaling.apply(column) for scaling, column in zip(self.scalings, _exact(design).values(), strict=True)]
        return np.reshape(scaled, (len(scaled), len(design.exact)))


def _exact(design: Design) -> dict[str, Floats]:
    names = [name for name in design.names if name not in design.measured]
    return {name: column for name, column in zip(names, design.exact.T, strict=True) if name != "Intercept"}


def add_predictor(
    layout: Layout, design: Design, variables: Mapping[str, Variable], target: Target, label: str = ""
) -> Predictor:
    """Add the coefficients of the equation that is added next.

    The default prior is Zellner's: independent normals once the columns are made uncorrelated with unit mean square.
    It depends only on their span, so not on units, origins or reference levels.
    """
    has_intercept = "Intercept" in design.names
    exact = list(_exact(design).values())
    terms = [*_exact(design), *design.measured]
    scalings = [Scaling.of(column) for column in exact] + [variables[name].scaling for name in design.measured]
    table = np.ones((1 + len(terms), len(target.outcome)))
    for row, column, scaling in zip(table[1:], exact, scalings, strict=False):
        row[:] = scaling.apply(column)
    for row, name in zip(table[1 + len(exact) :], design.measured, strict=True):
        row[:] = variables[name].proxy

    # The free coefficients are the values themselves. With no intercept, the constant is whatever undoes the centring.
    centres, units = np.array([[s.centre for s in scalings], [s.unit for s in scalings]]).reshape(2, -1)
    shift = np.r_[-target.scaling.centre / target.scaling.unit, np.zeros(len(terms))]
    to_user = np.diag(target.scaling.unit / np.r_[1, units])
    if has_intercept:
        to_values = Affine(0 * shift, np.eye(len(table)))
        to_user[0, 1:] = -centres * np.diag(to_user)[1:]
        reported, names = Affine(-shift * target.scaling.unit, to_user), ["Intercept", *terms]
    else:
        to_values = Affine(shift, np.vstack([centres / units, np.eye(len(terms))]))
        reported, names = Affine(np.zeros(len(terms)), to_user[1:, 1:]), terms

    root = np.linalg.qr(np.linalg.qr(table.T, mode="r") @ to_values.matrix, mode="r") / np.sqrt(table.shape[1])
    spread = PRIOR_SD * np.linalg.inv(root)
    whitened = (to_values.matrix @ spread).T @ table
    level = whitened.mean(1) * (target.level - to_values.origin[0]) / PRIOR_SD**2
    prior = Affine(spread @ level, spread)
    values, reported = to_values.after(prior), reported.after(prior)

    gap = target.outcome - values.origin @ table
    residuals = gap - (whitened @ gap / (PRIOR_SD**2 * len(gap))) @ whitened
    precision = 1 / max(float(np.mean(residuals**2)), 1e-12) if target.precision is None else target.precision
    weighted = whitened * precision
    order = [names.index(name) for name in design.names]
    constant = layout.add_values(*np.zeros(len(table)))
    group = Coefficients(
        names=tuple(label + name for name in design.names),
        default_prior=f"normal, with sd {PRIOR_SD} once the columns are centred, scaled and made uncorrelated",
        reported=Affine(reported.origin[order], reported.matrix[order]),
        places=range(constant, constant + len(table)),
        values=values,
        information=weighted @ whitened.T,
        score=weighted @ gap,
        separable=spread[order],
    )
    layout.add_coefficients(group)
    layout.constant_scores[len(layout.equations)] = (group, weighted.sum(1))
    numbers = tuple(variables[name].number for name in design.measured)
    return Predictor(constant, table[1 : 1 + len(exact)], numbers, tuple(scalings[: len(exact)]), residuals)
