"""Continuous covariates: a normal model whose mean and log spread are additive splines, sampled by the engine."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mismeasure.arrays import Floats, Integers
from mismeasure.bind.collinearity import dependent_columns
from mismeasure.bind.dataset import Design
from mismeasure.bind.holding import hold
from mismeasure.describe.factors import LEAST_KNOTS
from mismeasure.describe.laws import Gaussian
from mismeasure.errors import ModelError
from mismeasure.plan import smooths, spreads
from mismeasure.plan.blocks import arrange
from mismeasure.plan.features import Features
from mismeasure.plan.forms import Form
from mismeasure.plan.laws import Noise, add_law
from mismeasure.plan.layout import Layout
from mismeasure.plan.moves import assign_moves
from mismeasure.plan.parameters import Combination, States
from mismeasure.plan.planning import Plan
from mismeasure.plan.predictor import Regressors, Target
from mismeasure.plan.problem import Step
from mismeasure.plan.response import Regression
from mismeasure.plan.scaling import Scaling
from mismeasure.results.curve import POINTS
from mismeasure.results.estimate import Estimate
from mismeasure.results.intervals import as_points, band_table
from mismeasure.results.words import listed
from mismeasure.run.options import Options
from mismeasure.run.sampling import sample
from mismeasure.trend.mean import DITHER, Mean, Profile, draws_a_chain
from mismeasure.trend.observations import Observations

ROWS_A_KNOT = 20  # of the mean's splines together, once that gives each more than the usual number
MOST_KNOTS = 30
TIE_WIDTH = 0.05  # of the residual sd


class Splines(Mean):
    """The mean is the trend's own columns and a spline in each covariate; the log spread, its steps and splines."""

    kind = "continuous"

    def __init__(self, observed: Observations, options: Options) -> None:
        self.observed, self.covariates, design = observed, list(observed.covariates), observed.data.design
        self.response, self.scaling = observed.response_name, Scaling.of(observed.response)
        named = self._named(design, {})
        self.arguments = {name: Scaling.of(named[name]) for name in _continuous(observed, named)}
        lines = list(dict.fromkeys(["Intercept", *design.names, *self.arguments]))
        redundant = {lines[i] for i, _ in dependent_columns(np.column_stack([named[name] for name in lines]))}
        self.lines = [name for name in lines if name not in redundant][: len(observed.response) - 1]
        # A step's unit is its height: in sds, a rare level's spread would have next to no prior.
        self.spread_lines = self.arguments | {
            name: Scaling(named[name].mean(), np.ptp(named[name]))
            for name in design.names
            if name not in self.arguments and 1 < len(np.unique(named[name])) <= 3
        }
        self.mean_splines: dict[str, smooths.Smooth] = {}
        self.spread_splines: dict[str, smooths.Smooth] = {}
        plan = self._plan(named, np.random.default_rng(options.stream(DITHER)))
        drawn = sample(plan, assign_moves(plan), options)
        self.estimate = Estimate(observed.model, observed.data, options, plan, drawn, observed.data)

        picks = np.linspace(0, drawn.states.shape[1] - 1, draws_a_chain(options)).round().astype(int)
        states = States(plan.problem, drawn.states[:, picks].reshape(-1, plan.state_size))
        read = {parameter.name: parameter.read for parameter in plan.parameters}
        self.mean_draws = np.column_stack(
            [read[f"mean ~ {name}"](states) for name in self.lines]
            + [self.scaling.unit * smooth.draws(states) for smooth in self.mean_splines.values()]
        )
        self.spread_draws = np.column_stack(
            [np.log(read[f"sd({self.response})"](states))]
            + [read[f"spread ~ {name}"](states) for name in self.spread_lines]
            + [smooth.draws(states) for smooth in self.spread_splines.values()]
        )
        self.columns = self._mean_columns(named)

    def _plan(self, named: Mapping[str, Floats], rng: np.random.Generator) -> Plan:
        observed, layout = self.observed, Layout({})
        outcome = self.scaling.apply(observed.response)
        seen, exact = np.ones(len(outcome)), np.column_stack([named[name] for name in self.lines])
        regressors = Regressors(Design(tuple(self.lines), {}, exact, ()), Features({}))
        mean, residuals = regressors.add_predictor(layout, Target(self.scaling, outcome, seen), "mean ~ ")
        observed.require_noise(self.scaling.unit * residuals)
        knots = min(max(len(seen) // (ROWS_A_KNOT * max(len(self.arguments), 1)), smooths.KNOTS), MOST_KNOTS)
        for name in self.arguments:
            self.mean_splines[name], form, explained = _add_spline(
                layout, f"s({name})", named[name], knots, residuals, seen / np.mean(residuals**2), 1
            )
            mean, residuals = mean + form, residuals - explained
        sd = float(np.sqrt(np.mean(residuals**2)))
        noise = Noise(self.response, "", self.scaling.unit, len(seen), sd, 2 * len(seen))
        law, spread = add_law(layout, Gaussian(), noise), self._add_spread(layout, named, residuals)
        # A stretch of equal responses would send the spread there to zero, and the likelihood to infinity.
        outcome += pd.Index(outcome).duplicated(keep=False) * rng.normal(0, TIE_WIDTH * sd, len(seen))
        layout.add_additive(mean - Form.of(column=outcome), law, seen, spread=spread)
        problem, parameters, laplace = layout.finish(arrange(observed.data)[1])
        return Plan(problem, problem.dimension, parameters, laplace, None, Regression(), {}, {})

    def _add_spread(self, layout: Layout, named: Mapping[str, Floats], residuals: Floats) -> Form:
        """With the priors of the engine's other spreads."""
        spread, precision = Form(), np.full(len(residuals), 2.0)
        relative = np.abs(residuals) / np.abs(residuals).mean() - 1  # to first order, the log sd less its mean
        for name, scaling in self.spread_lines.items():
            column = spreads.SLOPE_SD * scaling.apply(named[name])
            slope = layout.add_standard_normal(column @ relative / (column @ column), precision @ column**2)
            layout.reports.append(Combination(f"spread ~ {name}", "", False, (slope,), np.array([spreads.SLOPE_SD])))
            spread += Form.of(slope, column)
        for name in self.arguments:
            self.spread_splines[name], form, _ = _add_spline(
                layout, f"spread({name})", named[name], spreads.KNOTS, relative, precision, spreads.WIGGLE
            )
            spread += form
        return spread

    @property
    def centre(self) -> Floats:
        return self.mean_draws.mean(0) @ self.columns

    def by_row(self, batch: Integers, rng: np.random.Generator) -> Floats:
        return self.mean_draws[batch] @ self.columns

    def _named(self, design: Design, held: Mapping[str, Any]) -> dict[str, Floats]:
        """The design's columns and the numeric covariates."""
        ones, covariates = np.ones(len(design.exact)), self.observed.covariates
        numeric = {name: ones * held.get(name, each) for name, each in covariates.items() if each.dtype.kind in "iuf"}
        return numeric | {"Intercept": ones} | dict(zip(design.names, design.exact.T, strict=True))

    def _mean_columns(self, named: Mapping[str, Floats]) -> Floats:
        splines = [smooth.columns(named[name]) for name, smooth in self.mean_splines.items()]
        return np.vstack([*(named[name] for name in self.lines), *splines])

    def _spread_columns(self, named: Mapping[str, Floats]) -> Floats:
        lines = [scaling.apply(named[name]) for name, scaling in self.spread_lines.items()]
        splines = [smooth.columns(named[name]) for name, smooth in self.spread_splines.items()]
        return np.vstack([named["Intercept"], *lines, *splines])

    def in_words(self) -> str:
        if not self.arguments:
            return "Levels have too few rows to stand alone: the mean and the log spread follow the formula's terms."
        splines = "a spline in" if len(self.arguments) == 1 else "additive splines in"
        return (
            f"Covariates are continuous: the mean is the formula's terms plus {splines} {listed(list(self.arguments))}"
            f", and the log spread has {'one' if len(self.arguments) == 1 else 'them'} too."
        )

    def along(self, name: str, at: ArrayLike | None, prob: float) -> Profile:
        """The mean and the log spread are averaged over the rows."""
        column = self.observed.covariate(name)
        sources = {each for key in self.arguments for each in _sources(self.observed).get(key, ())}
        points: Any
        if name in sources:
            points = np.linspace(np.min(column), np.max(column), POINTS) if at is None else as_points(at)
        elif at is None:
            points = np.asarray(pd.factorize(column, sort=True)[1])
        else:
            raise ModelError(f"{name!r} has no spline, so the mean is known only at its levels: leave at=None.")
        means, logs, columns = [], [], []
        for point in points.tolist():
            design = hold(self.observed.data, {name: point})[None]
            named = self._named(design, {name: point})
            means.append(self.mean_draws @ self._mean_columns(named).mean(1))
            logs.append(self.spread_draws @ self._spread_columns(named).mean(1))
            columns.append(design.exact.mean(0))
        mean, spread = band_table(points, np.transpose(means), prob), band_table(points, np.exp(logs).T, prob)
        rows = (column, self.observed.response) if len(self.covariates) == 1 and name in sources else None
        return Profile(mean, spread, np.array(columns), name in sources, rows)


def _sources(observed: Observations) -> dict[str, list[str]]:
    """What a spline could be in, and the covariates behind each. One that enters only as log(x) is taken as that."""
    design = observed.data.design
    sources: dict[str, list[str]] = {}
    for name in observed.covariates:
        factors = {factor for term in design.terms for factor in term if name in factor.columns}
        if any(factor.function != "C" for factor in factors):
            first, *others = factors
            sources.setdefault(name if others or first.name not in design.names else first.name, []).append(name)
    return sources


def _continuous(observed: Observations, named: Mapping[str, Floats]) -> list[str]:
    return [name for name in _sources(observed) if name in named and len(np.unique(named[name])) >= LEAST_KNOTS]


def _add_spline(
    layout: Layout, name: str, values: Floats, knots: int, residuals: Floats, precision: Floats, reach: float
) -> tuple[smooths.Smooth, Form, Floats]:
    """A departure from a line. Also returns what a rough fit of it explains."""
    scaling = Scaling.of(values)
    x = scaling.apply(values)
    basis = smooths.wiggles(smooths.default_knots(x, knots), x, np.ones(len(x)))
    coefficients, explained = smooths.add_penalised(layout, f"sd({name})", basis.at(x), residuals, precision, reach, 1)
    smooth = smooths.Smooth(scaling, basis, coefficients)
    smooths.report(layout, name, smooth, x, 1, "")
    return smooth, smooth.form((Step("column", column=x),), None), explained
