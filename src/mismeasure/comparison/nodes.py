"""Where to evaluate each row's true values, so as to integrate them out at any of the parameters' draws."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mismeasure.arrays import Floats, Integers
from mismeasure.plan.problem import Problem
from mismeasure.plan.true_value import NO_LIMIT
from mismeasure.results.estimate import Estimate
from mismeasure.results.true_values import draws_by_rows

DRAWS = 200
POINTS = 32  # from each of the two laws, in one dimension; each further one takes four times as many
MOST_POINTS = 1_024
REACH = 2.5  # sds: z = REACH t / sqrt(1 - t^2), for t even in (-1, 1)


@dataclass(frozen=True, eq=False)
class Nodes:
    """Half follow a row's true values given all the data, and half given its readings alone.

    A true value with a limit is taken as the log of its distance from that.
    """

    means: Floats  # (law, row, variable)
    roots: Floats  # (law, row, variable, variable): Cholesky factors
    limits: Floats  # (row, variable)
    sides: Floats  # likewise; 0 where there is no limit

    @staticmethod
    def of(estimate: Estimate) -> Nodes:
        problem = estimate.plan.problem
        limits, sides = np.zeros((2, problem.rows, len(problem.variables)))
        for k, variable in enumerate(problem.variables):
            if variable.limits is not None and variable.sides is not None:
                has_limit = np.abs(variable.limits) < NO_LIMIT
                limits[:, k], sides[:, k] = variable.limits * has_limit, variable.sides * has_limit
        unseen = problem.counting(estimate.plan.regression.equations, np.zeros(problem.rows))
        means, roots = zip(*(_moments(estimate, each, limits, sides) for each in (problem, unseen)), strict=True)
        return Nodes(np.array(means), np.array(roots), limits, sides)

    def at(self, rows: Integers) -> tuple[Floats, Floats]:
        """The nodes, by (node, variable, row), and their log weights, by (node, row)."""
        from scipy.stats import qmc  # which is slow to import

        means, roots, sides = self.means[:, rows], self.roots[:, rows], self.sides[rows]
        count = min(POINTS * 4 ** (sides.shape[1] - 1), MOST_POINTS)
        even = 2 * (qmc.Sobol(sides.shape[1], scramble=False).random(count) + 0.5 / count) - 1
        standard = REACH * even / np.sqrt(1 - even**2)
        free = (means[:, None] + np.einsum("lrjk,nk->lnrj", roots, standard)).reshape(2 * count, *sides.shape)
        # Weighting by the two laws' summed density shares the integral out between their nodes.
        z = np.einsum("lrjk,lnrk->lnrj", np.linalg.inv(roots), free - means[:, None])
        log_sizes = np.log(np.diagonal(roots, axis1=2, axis2=3)).sum(2)[:, None]
        log_weights = -np.logaddexp(*(-1.5 * np.log1p((z / REACH) ** 2).sum(3) - log_sizes))
        logs = np.clip(free, -300, 30) * np.abs(sides)
        nodes = np.where(sides == 0, free, self.limits[rows] - sides * np.exp(logs))
        return np.ascontiguousarray(nodes.transpose(0, 2, 1)), np.ascontiguousarray(log_weights + logs.sum(2))


def _moments(estimate: Estimate, problem: Problem, limits: Floats, sides: Floats) -> tuple[Floats, Floats]:
    means, roots, start = [], [], 0
    for draws in draws_by_rows(estimate, DRAWS, problem):
        values, rows = draws.transpose(0, 2, 1), slice(start, start := start + draws.shape[2])
        values = np.where(sides[rows] == 0, values, np.log(np.maximum(sides[rows] * (limits[rows] - values), 1e-300)))
        means.append(values.mean(0))
        covariances = np.einsum("drj,drk->rjk", values - means[-1], values - means[-1]) / len(values)
        roots.append(
            np.linalg.cholesky(covariances * (1 + 1e-3 * np.eye(len(draws[0]))) + 1e-20 * np.eye(len(draws[0])))
        )
    return np.concatenate(means), np.concatenate(roots)
