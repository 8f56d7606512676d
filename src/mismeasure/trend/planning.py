"""The engine's plan for the mean and the log spread: two penalised regressions. Everything here is scaled."""

from __future__ import annotations

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.describe.laws import Gaussian
from mismeasure.plan.forms import Form, Piece
from mismeasure.plan.laws import Noise, add_known_law, add_law
from mismeasure.plan.layout import Layout
from mismeasure.plan.parameters import Combination, States
from mismeasure.plan.planning import Plan
from mismeasure.plan.problem import BLOCK
from mismeasure.plan.response import Regression
from mismeasure.plan.smooths import REPORTED, add_penalised
from mismeasure.plan.spreads import SLOPE_SD, WIGGLE
from mismeasure.plan.values import Number
from mismeasure.trend.scoring import score_spread
from mismeasure.trend.terms import Additive

LINE_SD = 10.0  # nearly flat, for the mean's lines once uncorrelated and for the log spread's level
NEGLIGIBLE = 1e-6  # of a spline's prior sd


class Penalised:
    """A regression with known precisions. Its rows are replaced by a triangle with the same sums of squares."""

    def __init__(self, layout: Layout, label: str, terms: Additive, outcome: Floats, precision: Floats) -> None:
        self.layout, self.label, self.terms, self.total_precision = layout, label, terms, float(precision.sum())
        weighted = np.vstack([terms.stacked, outcome]) * np.sqrt(precision)
        triangle = np.asarray(np.linalg.qr(weighted.T, mode="r"))
        self.columns, self.outcome = triangle[:, :-1].T, triangle[:, -1]
        self.numbers: list[Number] = []
        self.to_coefficients = np.empty((0, len(self.columns)))  # of the stacked columns, by number

    def add(self, line_prior: Floats, reach: float, law: int, rows: int) -> None:
        """The lines' coefficients are standard normals times `line_prior`. `reach` scales the splines' prior."""
        identity, first = np.eye(len(self.columns)), len(line_prior)
        for column in self._rotated(line_prior @ identity[:first], 0):
            information = column @ column
            self.numbers.append(self.layout.add_standard_normal(column @ self.outcome / information, information))
        lines = self.columns[:first]
        for name, spline in self.terms.splines.items():
            own, first = identity[first : first + len(spline)], first + len(spline)
            # What the lines can do is taken out, or a term such as x ** 2 would be tied to the spline's size.
            overlap = np.linalg.lstsq(lines.T, (own @ self.columns).T, rcond=None)[0].T
            columns = self._rotated(own - overlap @ identity[: len(lines)], NEGLIGIBLE**2 * self.total_precision)
            if len(columns):
                size, ones = f"sd({self.label} ~ s({name}))", np.ones(len(self.outcome))
                self.numbers += add_penalised(self.layout, size, columns, self.outcome, ones, reach, 1)[0]
            for percent, values in zip(REPORTED, self.terms.at_percentiles(name, REPORTED), strict=True):
                self._report(f"s({name}) at {percent}%", values @ own)
        for name, weights in zip(self.terms.lines, identity, strict=False):
            self._report(name, weights)
        table = np.zeros((len(self.numbers) + 1, rows))
        table[:, : len(self.outcome)] = [*self.to_coefficients @ self.columns, self.outcome]
        self.layout.add_additive(Form(map(Piece, self.numbers, table)), law, np.ones(rows), outcome=table[-1])

    def draws(self, states: States) -> Floats:
        """Of the stacked columns' coefficients."""
        return np.stack([*map(states.of, self.numbers)], -1) @ self.to_coefficients

    def _rotated(self, combinations: Floats, least: float) -> Floats:
        """Takes on these combinations of the columns, turned to be orthogonal, which leaves their prior as it is."""
        rotation, sizes, _ = np.linalg.svd(combinations @ self.columns, full_matrices=False)
        combinations = rotation.T[sizes**2 > least] @ combinations
        self.to_coefficients = np.vstack([self.to_coefficients, combinations])
        return combinations @ self.columns

    def _report(self, name: str, weights: Floats) -> None:
        """So that convergence is judged on it."""
        if (weights := self.to_coefficients @ weights).any():
            self.layout.reports.append(Combination(f"{self.label} ~ {name}", "", False, tuple(self.numbers), weights))


def plan_splines(outcome: Floats, mean: Additive, spread: Additive) -> tuple[Plan, Penalised, Penalised]:
    """The mean's rows are weighted by the scored spread, times a factor that is learned."""
    layout, scored, count = Layout({}), score_spread(outcome, mean, spread), len(outcome)
    of_mean = Penalised(layout, "mean", mean, outcome, np.exp(-2 * scored.log_sds))
    of_spread = Penalised(layout, "spread", spread, scored.working, np.full(count, 1 / scored.scatter))
    rows = max(len(of_mean.outcome), len(of_spread.outcome))
    root = np.linalg.qr(np.column_stack([*mean.lines.values()]), mode="r") / np.sqrt(count)
    law = add_law(layout, Gaussian(), Noise("residual", "", 1, count, 1, 2 * count, may_vanish=True))
    of_mean.add(LINE_SD * np.linalg.inv(root).T, 1, law, rows)
    of_spread.add(np.diag([LINE_SD] + [SLOPE_SD] * (len(spread.lines) - 1)), WIGGLE, add_known_law(layout), rows)
    problem, parameters, laplace = layout.finish(np.append(np.arange(0, rows, BLOCK), rows))
    return Plan(problem, problem.dimension, parameters, laplace, None, Regression(), {}, {}), of_mean, of_spread
