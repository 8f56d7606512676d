"""The reported parameters: how each is read off the chain's states, in the user's units."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.plan.problem import MixturePlan, Problem


@dataclass(frozen=True, eq=False)
class Parameter:
    name: str
    prior: str  # in words
    fixed: bool

    def read(self, problem: Problem, states: Floats) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Coefficient(Parameter):
    origin: float
    loadings: Floats  # on the position

    def read(self, problem: Problem, states: Floats) -> Floats:
        return self.origin + states[..., : problem.dimension] @ self.loadings


@dataclass(frozen=True, eq=False)
class Scale(Parameter):
    place: int  # of its log among the values
    unit: float
    power: float

    def read(self, problem: Problem, states: Floats) -> Floats:
        return (self.unit * size(problem, states, self.place)) ** self.power


@dataclass(frozen=True, eq=False)
class MixtureSd(Parameter):
    law: MixturePlan
    unit: float

    def read(self, problem: Problem, states: Floats) -> Floats:
        weights, means, variances = atoms(problem, states, self.law)
        return self.unit * np.sqrt((weights * (means**2 + variances)).sum(-1))


@dataclass(frozen=True, eq=False)
class OwnParameter(Parameter):
    place: slice

    def read(self, problem: Problem, states: Floats) -> Floats:
        return problem.own_parameters(states)[..., self.place.start]


def size(problem: Problem, states: Floats, place: int) -> Floats:
    return np.exp(problem.origin[place] + states[..., : problem.dimension] @ problem.basis[:, place])


def atoms(problem: Problem, states: Floats, law: MixturePlan) -> tuple[Floats, Floats, Floats]:
    """A mixture's weights, means and variances, by state and atom."""
    own, scale = problem.own_parameters(states), size(problem, states, law.scale)[..., None]
    weights, locations = np.exp(own[..., law.log_weights]), own[..., law.locations]
    means = scale * (locations - (weights * locations).sum(-1, keepdims=True))
    return weights, means, law.floor + (scale * np.exp(own[..., law.log_widths])) ** 2
