"""The reported parameters: how each is read off the chain's states, in the user's units."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.plan.problem import MixturePlan, Problem, SplineDensityPlan, UrnPlan
from mismeasure.plan.values import Number, Value

# Noise as a sum of independent laws: by the law's number, what it is multiplied by.
Blend = dict[int, Number]
OPERATIONS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "add": np.add,
    "multiply": np.multiply,
    "exp": lambda x, _: np.exp(x),
    "log": lambda x, _: np.log(x),
}


@dataclass(eq=False)
class States:
    """States of a chain, on the last axis of an array."""

    problem: Problem
    array: Floats

    @property
    def position(self) -> Floats:
        return self.array[..., : self.problem.dimension]

    @property
    def own(self) -> Floats:
        """The laws' own parameters."""
        return self.array[..., self.problem.dimension :]

    @cached_property
    def values(self) -> Floats:
        values = self.problem.origin + self.position @ self.problem.basis
        for operation, target, left, right in self.problem.program:
            values[..., target] = OPERATIONS[operation](values[..., left], values[..., right])
        return values

    def of(self, number: Number) -> Floats:
        return self.values[..., number.slot] if isinstance(number, Value) else np.full(self.array.shape[:-1], number)

    def atoms(self, law: MixturePlan) -> tuple[Floats, Floats, Floats]:
        """A mixture's weights, means and variances, with atoms on the last axis."""
        size = np.exp(self.values[..., [law.scale]])
        weights, locations = np.exp(self.own[..., law.log_weights]), self.own[..., law.locations]
        means = size * (locations - (weights * locations).sum(-1, keepdims=True))
        return weights, means, law.floor + (size * np.exp(self.own[..., law.log_widths])) ** 2

    def clusters(self, law: UrnPlan) -> tuple[Floats, Floats, Floats]:
        """Likewise, with each atom's weight in its cluster."""
        size, shares = np.exp(self.values[..., [law.scale]]), self.own[..., law.shares].repeat(law.sides, -1)
        variances = law.floor + (size * np.exp(self.own[..., law.log_widths])) ** 2
        if law.sides == 1:
            return np.ones_like(shares), np.zeros_like(shares), variances
        is_first = np.arange(law.atoms) % 2 == 0
        means = (is_first - shares) * size * self.own[..., law.locations][..., ::2].repeat(2, -1)
        return np.where(is_first, shares, 1 - shares), means, variances

    def variance(self, number: int) -> Floats:
        law = self.problem.laws[number]
        if isinstance(law, MixturePlan):
            weights, means, variances = self.atoms(law)
            return (weights * (means**2 + variances)).sum(-1)
        if isinstance(law, UrnPlan):  # over the rows
            weights, means, variances = self.clusters(law)
            return (self.own[..., law.sizes].repeat(law.sides, -1) * weights * (means**2 + variances)).sum(
                -1
            ) / law.count
        if isinstance(law, SplineDensityPlan):
            splines = self.own[..., law.weights] @ law.centres**2 + law.step**2 / 4
            return (1 - law.trace) * splines + law.trace * law.trace_sd**2
        return law.floor + np.exp(2 * self.values[..., law.scale])

    def covariance(self, first: Blend, second: Blend, overall: bool = True) -> Floats:
        """Over all rows, or in one whose spread is typical."""
        records = self.problem.spread_records if overall else {}
        variances = {
            k: self.variance(k) * (self.own[..., records[k]] if k in records else 1) for k in first if k in second
        }
        return np.sum([self.of(first[k]) * self.of(second[k]) * each for k, each in variances.items()], axis=0)


@dataclass(frozen=True, eq=False)
class Parameter:
    name: str
    prior: str  # in words
    fixed: bool

    def read(self, states: States) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Coefficient(Parameter):
    origin: float
    loadings: Floats  # on the position

    def read(self, states: States) -> Floats:
        return self.origin + states.position @ self.loadings


@dataclass(frozen=True, eq=False)
class Scale(Parameter):
    log: Number
    unit: float
    power: float

    def read(self, states: States) -> Floats:
        return (self.unit * np.exp(states.of(self.log))) ** self.power


@dataclass(frozen=True, eq=False)
class Combination(Parameter):
    numbers: tuple[Number, ...]
    weights: Floats

    def read(self, states: States) -> Floats:
        return np.stack([states.of(number) for number in self.numbers], -1) @ self.weights


@dataclass(frozen=True, eq=False)
class Sd(Parameter):
    blend: Blend
    unit: float

    def read(self, states: States) -> Floats:
        return self.unit * np.sqrt(states.covariance(self.blend, self.blend))


@dataclass(frozen=True, eq=False)
class Correlation(Parameter):
    first: Blend
    second: Blend

    def read(self, states: States) -> Floats:
        variances = states.covariance(self.first, self.first) * states.covariance(self.second, self.second)
        return states.covariance(self.first, self.second) / np.sqrt(variances)


@dataclass(frozen=True, eq=False)
class OwnParameter(Parameter):
    place: slice

    def read(self, states: States) -> Floats:
        return states.own[..., self.place.start]
