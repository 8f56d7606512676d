"""Each unit's log density of its responses given its readings, at draws of the parameters."""

from __future__ import annotations

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from mismeasure.arrays import Floats, Integers
from mismeasure.comparison.nodes import Nodes
from mismeasure.errors import ModelError
from mismeasure.plan.parameters import States
from mismeasure.plan.problem import BLOCK, EquationPlan, StudentTPlan
from mismeasure.results.estimate import Estimate
from mismeasure.run.engine import engine
from mismeasure.run.worker import available_threads


class Pointwise:
    """A unit is a row, or the rows that share true values. `units` are the first rows of those with a response."""

    def __init__(self, estimate: Estimate) -> None:
        plan, problem = estimate.plan, estimate.plan.problem
        if estimate.model.measured_responses:
            raise ModelError("LOO and the evidence are not supported where the response is itself measured with error.")
        self.first, *others_first = [*map(problem.first_rows, range(len(problem.variables)))] or [
            np.arange(problem.rows)
        ]
        if any((each != self.first).any() for each in others_first):
            raise ModelError("LOO and the evidence need all measured covariates to have the same by.")
        responses = [problem.equations[number] for number in plan.regression.equations]
        others = [each for each in problem.equations if each.involved and each not in responses]
        self.estimate, self.response_count = estimate, len(responses)
        self.problem = replace(problem, equations=(*responses, *others))
        self.units = np.unique(self.first[responses[0].weight > 0])
        self.sizes = np.bincount(self.first)  # a unit's rows are next to each other
        self.nodes = Nodes.of(estimate) if problem.variables else None
        self.threads = estimate.options.threads or available_threads()

    @property
    def labels(self) -> tuple[pd.Index, Integers]:
        """The units' labels in the table's order, and the order of `units` that gives."""
        data, order = self.estimate.data, self.estimate.plan.order
        rows = np.sort(in_table := self.units if order is None else order[self.units])
        grouping = next((each.units for each in data.readings.values() if each.units), None)
        return data.index[rows] if grouping is None else grouping.labels[grouping.codes[rows]], in_table.argsort()

    def in_parts(self, states: Floats, units: Integers) -> Iterator[Floats]:
        """Arrays (draw, unit) for successive units, so that draws times rows are never stored."""
        parts = np.split(units, np.flatnonzero(np.diff(np.cumsum(self.sizes[units]) // BLOCK)) + 1)
        with ThreadPoolExecutor(self.threads) as pool:
            for first in range(0, len(parts), self.threads):
                yield from pool.map(lambda part: self._of(states, part), parts[first : first + self.threads])

    def _of(self, states: Floats, units: Integers) -> Floats:
        starts = np.cumsum([0, *self.sizes[units]])
        rows = np.arange(starts[-1]) + np.repeat(units - starts[:-1], self.sizes[units])
        part, out = self.problem.of_rows(rows, starts[[0, -1]]), np.empty((len(states), len(rows)))
        view, responses = States(part, states), part.equations[: self.response_count]
        variances = [view.variance(each.law) if each.law >= 0 else view.of(1.0) for each in responses]
        quadrature = engine.Quadrature(part, self.response_count, self.nodes and self.nodes.of_rows(rows))
        quadrature.fill(states, np.column_stack(variances), out)
        for equation in responses:
            out += equation.weight * _normaliser(view, equation)
        out -= part.equations[0].weight * sum(map(math.log, self.estimate.plan.regression.units.values()))
        return np.add.reduceat(out, starts[:-1], axis=1)


def _normaliser(states: States, equation: EquationPlan) -> Floats | float:
    """What the engine leaves out of a row's log likelihood because it is free of the predictor."""
    if equation.cut_slots:
        return 0.0
    if equation.law >= 0:
        return _law_normaliser(states, equation)
    y, trials, shape = (
        equation.outcome,
        equation.trials,
        np.exp(-2 * states.values[:, [equation.scale]]).clip(1e-30, 1e30),
    )
    match equation.family:
        case "gamma":
            return shape * np.log(shape) - special.gammaln(shape) + (shape - 1) * np.log(y)
        case "poisson":
            return -special.gammaln(y + 1)
        case "negative_binomial":
            return _log_rising(shape, y) - y * np.log(shape) - special.gammaln(y + 1)
    assert trials is not None
    ways = -np.log1p(trials) - special.betaln(y + 1, trials - y + 1)
    return ways if equation.family == "binomial" else ways - _log_rising(shape, trials)


def _law_normaliser(states: States, equation: EquationPlan) -> Floats | float:
    law = states.problem.laws[equation.law]
    if law.kind not in ("gaussian", "student_t"):
        return 0.0 if law.kind == "spline" else -0.5 * math.log(2 * math.pi)
    variance = states.variance(equation.law)[:, None]
    if isinstance(law, StudentTPlan):
        df = states.own[:, law.df]
        return -special.betaln(df / 2, 0.5) - 0.5 * np.log((df - 2) * variance)
    return -0.5 * np.log(2 * math.pi * (variance + (0 if equation.variances is None else equation.variances)))


def _log_rising(a: Floats, count: Floats) -> Floats:
    """lgamma(a + count) - lgamma(a), in a form that holds for a huge a."""
    positive = np.maximum(count, 1)
    return (count > 0) * (special.gammaln(positive) - special.betaln(a, positive))
