"""Continuous covariates: additive splines for the mean and the log spread, sampled by the engine."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mismeasure.arrays import Floats, Integers
from mismeasure.bind.holding import hold
from mismeasure.errors import ModelError
from mismeasure.plan.moves import assign_moves
from mismeasure.plan.parameters import States
from mismeasure.plan.scaling import Scaling
from mismeasure.results.curve import POINTS
from mismeasure.results.estimate import Estimate
from mismeasure.results.intervals import as_points, band_table
from mismeasure.results.words import listed
from mismeasure.run.options import Options
from mismeasure.run.sampling import sample
from mismeasure.trend.mean import Mean, Profile, draws_a_chain
from mismeasure.trend.observations import Observations
from mismeasure.trend.planning import plan_splines
from mismeasure.trend.terms import Terms


class Splines(Mean):
    kind = "continuous"

    def __init__(self, observed: Observations, options: Options) -> None:
        self.observed, self.response, self.covariates = observed, observed.response_name, list(observed.covariates)
        self.terms, self.scaling, data = Terms(observed), Scaling.of(observed.response), observed.data
        outcome, (mean, spread) = self.scaling.apply(observed.response), self.terms.at(data.design, {})
        self.columns = mean.stacked
        # The lines alone, where the splines would pass through any rows at all.
        some = self.columns[: None if len(self.columns) < len(outcome) else len(mean.lines)].T
        observed.require_noise(self.scaling.unit * (outcome - some @ np.linalg.lstsq(some, outcome, rcond=None)[0]))
        plan, of_mean, of_spread = plan_splines(outcome, mean, spread)
        drawn = sample(plan, assign_moves(plan), options)
        self.estimate = Estimate(observed.model, data, options, plan, drawn, data)
        picks = np.linspace(0, drawn.states.shape[1] - 1, draws_a_chain(options)).round().astype(int)
        states = States(plan.problem, drawn.states[:, picks].reshape(-1, plan.state_size))
        self.mean_draws, self.spread_draws = of_mean.draws(states), of_spread.draws(states)

    @property
    def centre(self) -> Floats:
        return self.scaling.undo(self.mean_draws.mean(0) @ self.columns)

    def by_row(self, batch: Integers, rng: np.random.Generator) -> Floats:
        return self.scaling.undo(self.mean_draws[batch] @ self.columns)

    def in_words(self) -> str:
        if not (names := list(self.terms.arguments)):
            return "Levels have too few rows to stand alone: the mean and the log spread follow the formula's terms."
        splines = "a spline" if len(names) == 1 else "additive splines"
        return f"Covariates are continuous: the mean and the log spread each have {splines} in {listed(names)}."

    def along(self, name: str, at: ArrayLike | None, prob: float) -> Profile:
        """The mean and the log spread are averaged over the rows."""
        column = self.observed.covariate(name)
        is_curve = any(name in behind for behind in self.terms.arguments.values())
        points: Any
        if is_curve:
            points = _span(np.asarray(column, float)) if at is None else as_points(at)
        elif at is None:
            points = np.asarray(pd.factorize(column, sort=True)[1])
        else:
            raise ModelError(f"{name!r} has no spline, so the mean is known only at its levels: leave at=None.")
        means, logs, columns = [], [], []
        for point in points.tolist():
            design = hold(self.observed.data, {name: point})[None]
            mean, spread = self.terms.at(design, {name: point})
            means.append(self.mean_draws @ mean.stacked.mean(1))
            logs.append(self.spread_draws @ spread.stacked.mean(1))
            columns.append(design.exact.mean(0))
        sds = band_table(points, np.transpose(logs), prob)
        sds.iloc[:, 1:] = self.scaling.unit * np.exp(sds.iloc[:, 1:])
        return Profile(
            band_table(points, self.scaling.undo(np.transpose(means)), prob),
            sds,
            np.array(columns),
            is_curve,
            (column, self.observed.response) if is_curve and len(self.covariates) == 1 else None,
        )


def _span(values: Floats) -> Floats:
    """Even steps, and quantiles too for where a skewed covariate's rows are."""
    shares = np.linspace(0, 1, POINTS // 2)
    return np.union1d(np.linspace(values.min(), values.max(), len(shares)), np.quantile(values, shares))
