"""Any law, or a whole population, as a finite mixture of normals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from mismeasure.arrays import Floats
from mismeasure.plan.parameters import Blend, States
from mismeasure.plan.problem import MixturePlan, SplineDensityPlan, StudentTPlan

NEGLIGIBLE = 1e-9  # a component's weight
T_NODES = 40


def components(states: States, number: int) -> tuple[Floats, Floats, Floats]:
    """A law's weights, means and variances, by state and component."""
    law, ones = states.problem.laws[number], np.ones((len(states.array), 1))
    if isinstance(law, MixturePlan):
        return states.atoms(law)
    if isinstance(law, SplineDensityPlan):
        # A B-spline is a sum of four half as wide. Halved twice, their sum is as smooth as that of normals.
        parts, step = np.eye(len(law.centres)), law.step / 4
        for _ in range(2):
            parts = np.array([np.convolve(np.kron(each, [1, 0])[:-1], np.array([1, 3, 3, 1]) / 8) for each in parts])
        weights = np.hstack([(1 - law.trace) * states.own[:, law.weights] @ parts, law.trace * ones])
        means = np.append(law.centres[0] + step * (np.arange(parts.shape[1]) - 4.5), 0)
        return weights, ones * means, ones * np.append(np.full(parts.shape[1], step**2 / 4), law.trace_sd**2)
    variances = states.variance(number)[:, None]
    if isinstance(law, StudentTPlan):
        # The trapezoid rule in the log of the gamma weight, which converges geometrically.
        half_df = states.own[:, law.df] / 2
        low, high = np.log(special.gammaincinv(half_df, [1e-8, 1 - 1e-8]) / half_df).T
        nodes = np.linspace(low, high, T_NODES, axis=1)
        weights = special.softmax(half_df * (nodes - np.exp(nodes)), 1)
        return weights, 0 * weights, variances * (1 - 1 / half_df) * np.exp(-nodes)
    return ones, 0 * ones, variances


@dataclass(frozen=True, eq=False)
class Normals:
    weights: Floats
    means: Floats
    variances: Floats

    @staticmethod
    def of_blend(state: States, blend: Blend) -> Normals:
        return Normals.total([Normals.of_law(state, law).times(float(state.of(each))) for law, each in blend.items()])

    @staticmethod
    def total(parts: Sequence[Normals]) -> Normals:
        """Of independent parts. The last smooths over what merging blurs."""
        *earlier, total = parts
        for other in earlier:
            total = total.plus(other).merged(total.typical_sd / 2)
        return total

    @staticmethod
    def of_law(state: States, number: int) -> Normals:
        weights, means, variances = (each[0] for each in components(States(state.problem, state.array[None]), number))
        kept = weights > NEGLIGIBLE
        return Normals(weights[kept], means[kept], variances[kept])

    @staticmethod
    def equally(means: Floats, variances: Floats) -> Normals:
        return Normals(np.full(len(means), 1 / len(means)), means, variances)

    @property
    def typical_sd(self) -> float:
        """Of a component."""
        return float(self.weights @ self.variances**-0.5) ** -1

    def times(self, factor: float) -> Normals:
        return Normals(self.weights, factor * self.means, factor**2 * self.variances)

    def plus(self, other: Normals) -> Normals:
        """The law of an independent sum."""
        return Normals(
            np.multiply.outer(self.weights, other.weights).ravel(),
            np.add.outer(self.means, other.means).ravel(),
            np.add.outer(self.variances, other.variances).ravel(),
        )

    @staticmethod
    def pooled(parts: Sequence[Normals]) -> Normals:
        return Normals(
            *(np.concatenate(each) for each in zip(*((p.weights, p.means, p.variances) for p in parts), strict=True))
        )

    def merged(self, width: float) -> Normals:
        """Merge components that differ by little once smoothed over `width`, keeping their mean and variance."""
        place = np.floor(self.means / width) * 1024 + np.floor(2 * np.log1p(self.variances / width**2))
        group = np.unique(place, return_inverse=True)[1]
        weights = np.bincount(group, self.weights)
        means = np.bincount(group, self.weights * self.means) / weights
        variances = np.bincount(group, self.weights * (self.variances + (self.means - means[group]) ** 2)) / weights
        return Normals(weights, means, variances)

    def density(self, at: Floats) -> Floats:
        peaks = self.weights / np.sqrt(2 * np.pi * self.variances)
        return np.exp(np.maximum(np.subtract.outer(at, self.means) ** 2 * (-0.5 / self.variances), -700)) @ peaks

    def below(self, at: Floats) -> Floats:
        return special.ndtr(np.subtract.outer(at, self.means) / np.sqrt(self.variances)) @ self.weights

    def quantiles(self, levels: Floats) -> Floats:
        reach = 9 * np.sqrt(self.variances)
        low, high = np.full(len(levels), (self.means - reach).min()), np.full(len(levels), (self.means + reach).max())
        for _ in range(40):
            middle = (low + high) / 2
            is_below = self.below(middle) < levels
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        return (low + high) / 2
