"""A response's residual in some rows, as a normal that is drawn from its law's components."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache, reduce
from itertools import accumulate

import numpy as np

from mismeasure.arrays import Floats, Integers
from mismeasure.bind.dataset import Dataset
from mismeasure.describe.description import Description
from mismeasure.plan.parameters import States
from mismeasure.plan.planning import Plan
from mismeasure.plan.problem import UrnPlan
from mismeasure.prediction.points import Uniforms
from mismeasure.results.normals import components

Mixture = tuple[Floats, Floats, Floats]  # weights, means and variances, by state and component


class Residual:
    """Arrays are in the user's units, and broadcast to (state, row)."""

    def __init__(self, model: Description, plan: Plan, response: str, states: States) -> None:
        self.model, self.plan, self.states = model, plan, states
        self.population, self.unit = plan.regression.populations[response], plan.regression.units[response]
        self._components = cache(lambda number: components(states, number))
        self._urn_atoms = cache(self._atoms_by_candidate)

    def normals(
        self, rows: Dataset, true: Mapping[str, Floats], uniforms: Uniforms
    ) -> dict[int, tuple[Floats, Floats]]:
        """By independent law, the mean and sd of what it adds."""
        result = {}
        for owner, (number, multiple) in zip(self.model.response_names, self.population.noise.items(), strict=False):
            law = self.plan.problem.laws[number]
            if isinstance(law, UrnPlan):
                means, sds = self._from_urn(law, number, rows, uniforms)
            else:
                means, sds = chosen_normal(self._components(number), uniforms(("label", number)))
            factor = self.unit * np.exp(log_spread(self.plan, owner, self.states, rows, true))
            scale = factor * self.states.of(multiple)[:, None]
            result[number] = scale * means, scale * sds
        if self.model.variance_ratio is not None:  # a learned error's part is in the law already
            (readings,) = rows.readings.values()
            if readings.sd is not None:
                sds = np.where(np.isfinite(readings.values[:, 0]), readings.sd[:, 0], 0)
                result[-1] = np.zeros(1), np.sqrt(self.model.variance_ratio) * sds
        return result

    def _from_urn(self, law: UrnPlan, number: int, rows: Dataset, uniforms: Uniforms) -> tuple[Floats, Floats]:
        """A row picks a candidate, and then one of that candidate's atoms."""
        assert rows.residual_on is not None
        own, distances = self.states.own, law.distances_of(rows.residual_on)
        u = uniforms(("candidate", number))
        picked = _candidates(own[:, law.log_heights], own[:, law.log_bandwidths], distances, u)
        # With the candidates' laws laid end to end, each has an equal share of the quantiles.
        return _at_quantiles(self._urn_atoms(number), (picked + uniforms(("atom", number))) / len(distances))

    def _atoms_by_candidate(self, number: int) -> Mixture:
        """In the order of their candidates, each of which has a copy of the spare cluster."""
        law = self.plan.problem.laws[number]
        assert isinstance(law, UrnPlan)
        own, count = self.states.own, len(law.centres)
        owners = np.hstack([own[:, law.owners][:, :-1], np.tile(np.arange(count), (len(own), 1))])
        weights = np.exp(np.hstack([own[:, law.log_weights][:, :-1], own[:, law.log_rests]])) * (owners >= 0)
        spare = np.arange(law.atoms - law.sides, law.atoms)
        atoms = np.r_[: spare[0], np.tile(spare, count)]
        shares, means, variances = (each[:, atoms] for each in self.states.clusters(law))
        return _in_order((weights.repeat(law.sides, 1) * shares, means, variances), owners.repeat(law.sides, 1))


def log_spread(plan: Plan, response: str, states: States, rows: Dataset, true: Mapping[str, Floats]) -> Floats:
    """Of the response's own noise, by state and row."""
    total, own = np.zeros((1, 1)), plan.regression.spreads[response]
    if exact := own.exact:
        slopes = np.column_stack([states.of(piece.coefficient) for piece in exact.form.pieces])
        total = slopes @ np.array(exact.columns(rows.design, rows.spread_on))
    for name, spread in own.splines.items():
        total = total + spread.basis.combined(spread.draws(states), plan.measured[name].true_value.scaled(true[name]))
    return total


def _candidates(log_heights: Floats, log_bandwidths: Floats, distances: Floats, u: Floats) -> Integers:
    """By state and row. The gates are made one at a time, since all of them together can take gigabytes."""

    def gates() -> Iterator[Floats]:
        for log_height, log_bandwidth, each in zip(log_heights.T, log_bandwidths.T, distances, strict=True):
            yield log_height[:, None] - np.exp(log_bandwidth[:, None]) * each

    highest = reduce(np.maximum, gates())
    wanted = u * sum(np.exp(gate - highest) for gate in gates())
    passed = sum(total < wanted for total in accumulate(np.exp(gate - highest) for gate in gates()))
    return np.asarray(passed)


def chosen_normal(mixture: Mixture, u: Floats) -> tuple[Floats, Floats]:
    """The mean and sd of the component at each quantile u."""
    return _at_quantiles(_in_order(mixture), u)


def _in_order(mixture: Mixture, *groups: Floats) -> Mixture:
    """Taken in order of size within each group, components vary smoothly with the quantile."""
    order = np.lexsort((mixture[1] + 1e-3 * np.sqrt(mixture[2]), *groups))
    weights, means, variances = (np.take_along_axis(each, order, 1) for each in mixture)
    return weights, means, variances


def _at_quantiles(mixture: Mixture, u: Floats) -> tuple[Floats, Floats]:
    weights, means, variances = mixture
    labels = _labels(weights, u)
    return np.take_along_axis(means, labels, 1), np.sqrt(np.take_along_axis(variances, labels, 1))


def _labels(weights: Floats, u: Floats) -> Integers:
    count, size = weights.shape
    ends, starts = weights.cumsum(1), np.arange(count)[:, None]
    found = np.searchsorted((starts + ends / ends[:, -1:]).ravel(), starts + u) - size * starts
    return np.clip(found, 0, size - 1)
