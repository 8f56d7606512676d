"""The residual's law, at chosen values of what it changes with."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from mismeasure.arrays import Floats
from mismeasure.bind.holding import held_spread_on, held_table, hold
from mismeasure.bind.residual_on import residual_covariates
from mismeasure.errors import ModelError, first_few
from mismeasure.plan.parameters import States
from mismeasure.plan.problem import UrnPlan
from mismeasure.plan.response_spread import ResponseSpread
from mismeasure.plan.scaling import Scaling
from mismeasure.results.estimate import Estimate
from mismeasure.results.intervals import as_points
from mismeasure.results.normals import NEGLIGIBLE, Normals

ROWS = 2_000  # evenly spaced, to average a weighted DP over


def residual_laws(
    estimate: Estimate, name: str, states: list[States], given: Mapping[str, Any]
) -> tuple[list[Normals], Scaling]:
    """One for each state. A spread is that of a typical row, and a weighted DP is averaged over the rows."""
    model, regression = estimate.model, estimate.plan.regression
    if model.residual is None:
        raise ModelError(f"This {model.family} response has no residual density.")
    name = model.measured_responses.get(name, name)
    if name not in regression.populations:
        raise ModelError(f"The residual belongs to the response, {first_few(model.response_names)}, not to {name!r}.")
    population, factors = regression.populations[name], model.parsed.right_side.factors
    in_spread = {each for factor in factors for each in factor.columns if each not in model.measured}
    in_spread = in_spread if model.has_exact_spread else set()
    if others := given.keys() - {*model.residual_on, *regression.spreads[name].splines, *in_spread}:
        raise ModelError(
            f"The residual density does not change with {first_few(sorted(others))}, so it takes no such given."
        )
    together, parts = States(estimate.plan.problem, np.array([state.array for state in states])), []
    for owner, (number, multiple) in zip(model.response_names, population.noise.items(), strict=False):
        if isinstance(law := estimate.plan.problem.laws[number], UrnPlan):
            distances = _distances(estimate, law, {key: given[key] for key in given.keys() & model.residual_on})
            laws = [_weighted(state, law, distances) for state in states]
        else:
            laws = [Normals.of_law(state, number) for state in states]
        logs = _log_spread(estimate, regression.spreads[owner], together, given, in_spread)
        parts.append(map(Normals.times, laws, together.of(multiple) * np.exp(logs)))
    return list(map(Normals.total, zip(*parts, strict=True))), Scaling(0, regression.units[name])


def _log_spread(
    estimate: Estimate, spread: ResponseSpread, states: States, given: Mapping[str, Any], exact_names: set[str]
) -> Floats:
    logs, held = np.zeros(len(states.array)), {key: given[key] for key in given.keys() & exact_names}
    if held and (exact := spread.exact):
        columns = exact.columns(hold(estimate.data, held)[None], held_spread_on(estimate.data, held))
        for piece, column in zip(exact.form.pieces, columns, strict=True):
            logs += states.of(piece.coefficient) * column.mean()
    for key in given.keys() & spread.splines:
        spline, true_value, at = spread.splines[key], estimate.measured(key).true_value, as_points(given[key])[0]
        if true_value.logged and at <= 0:
            raise ModelError(f"The true values of {key!r} are positive, so given must be too.")
        logs += spline.draws(states) @ spline.basis.at(true_value.scaled(at))
    return logs


def _distances(estimate: Estimate, law: UrnPlan, given: Mapping[str, Any]) -> Floats:
    names = estimate.model.residual_on
    columns = residual_covariates(names, held_table(estimate.data, given, names), estimate.data.coder.table)
    return law.distances_of(columns[:: 1 + len(columns) // ROWS])


def _weighted(state: States, law: UrnPlan, distances: Floats) -> Normals:
    own = state.own
    gates = special.softmax(own[law.log_heights, None] - np.exp(own[law.log_bandwidths, None]) * distances, 0).mean(1)
    owners = own[law.owners].astype(int)
    clusters = np.where(owners >= 0, gates[owners] * np.exp(own[law.log_weights]), 0)
    clusters[-1] = gates @ np.exp(own[law.log_rests])
    shares, means, variances = state.clusters(law)
    kept = (weights := clusters.repeat(law.sides) * shares) > NEGLIGIBLE
    return Normals(weights[kept], means[kept], variances[kept])
