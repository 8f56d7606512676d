"""The population of a variable's true values, over the data's rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.bind.holding import hold
from mismeasure.results.estimate import Estimate
from mismeasure.results.normals import Normals

MOST_BINS = 100  # across the bulk of the rows' means


def populations(estimate: Estimate, name: str, states: Floats, given: Mapping[str, Any]) -> list[Normals]:
    """One for each state, in scaled units.

    Substituting the structural equations into each other leaves each row's mean plus a multiple of each one's noise.
    """
    plan, problem = estimate.plan, estimate.plan.problem
    names = list(plan.measured)[: estimate.measured(name).variable.number + 1]
    equations = [problem.equations[plan.measured[each].structure] for each in names]
    columns = [equation.columns for equation in equations]
    if given:
        designs = hold(estimate.data, given)
        columns = [plan.measured[each].predictor.scale(designs[each]) for each in names]
    result = []
    for state, values in zip(states, problem.values(states), strict=True):
        multiples, means, noises = np.eye(len(names))[-1], np.zeros(problem.rows), []
        for number, equation in reversed(list(enumerate(equations))):
            constant, coefficients, slopes = equation.split(values)
            multiples[list(equation.variables[:-1])] += multiples[number] * slopes[:-1]
            means += multiples[number] * (constant + coefficients @ columns[number])
            noises.append(Normals.of_law(problem, state, problem.laws[equation.law]).times(multiples[number]))
        width = max(noises[0].typical_sd / 2, 6 * float(means.std()) / MOST_BINS)
        population = Normals.of_points(means)
        for noise in reversed(noises):
            population = population.merged(width).plus(noise)
        result.append(population)
    return result
