"""Discrete covariates: each combination of their values is a level, with a mean and a variance of its own."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from mismeasure.arrays import Floats, Integers
from mismeasure.errors import ModelError
from mismeasure.results.intervals import tails
from mismeasure.results.words import counted, listed
from mismeasure.trend.least_squares import LeastSquares, solved, weighted_sums
from mismeasure.trend.mean import Mean, Profile, batches
from mismeasure.trend.observations import Observations

LEAST_ROWS = 4  # for a level's own variance to give its mean a finite one
AMPLE_ROWS = 20  # with fewer, the t's tails make intervals too wide
AMPLE_SHARE = 0.9  # of the rows must be in such levels


def find_levels(observed: Observations) -> Integers:
    levels = np.zeros(len(observed.response), int)
    for column in observed.covariates.values():
        codes, values = pd.factorize(column)
        levels = pd.factorize(levels * len(values) + codes)[0]
    return levels


def are_ample(levels: Integers) -> bool:
    sizes = np.bincount(levels)
    return len(sizes) == 1 or sizes[sizes >= AMPLE_ROWS].sum() >= AMPLE_SHARE * len(levels)


class Saturated(Mean):
    """Under the prior 1 / variance, a level's mean is its average plus a t with n - 1 df times its standard error."""

    kind = "discrete"

    def __init__(self, observed: Observations, levels: Integers) -> None:
        self.observed, self.levels, self.covariates = observed, levels, list(observed.covariates)
        self.response = observed.response_name
        self.firsts, self.sizes = np.unique(levels, return_index=True, return_counts=True)[1:]
        if len(self.sizes) == len(levels):
            raise ModelError("kind='discrete' needs rows that share their covariates, but no two do. Leave kind=None.")
        response = observed.response
        # From each level's first row, so that a level of equal responses has residuals of exactly zero.
        gaps = response - response[self.firsts][levels]
        shifts = np.bincount(levels, gaps) / self.sizes
        self.averages, residuals = response[self.firsts] + shifts, gaps - shifts[levels]
        observed.require_noise(residuals)
        unit, own = np.abs(residuals).max(), self.sizes - 1
        squares = np.bincount(levels, (residuals / unit) ** 2)
        # A level that cannot show its variance gets imaginary rows with the pooled one.
        self.borrowed = np.maximum(min(LEAST_ROWS - 1, own.sum()) - own, squares == 0)
        self.df = own + self.borrowed
        self.sds = unit * np.sqrt((squares + self.borrowed * squares.sum() / own.sum()) / self.df)

    def trend(self, fit: LeastSquares, is_random: bool, draws: int, rng: np.random.Generator) -> Floats:
        """(draw, coefficient). Dirichlet weights on the rows add up to gamma weights on the levels."""
        basis, parts = fit.basis[self.firsts], []
        for batch in batches(draws, basis.size):
            sizes = np.tile(self.sizes, (len(batch), 1))
            weights = rng.standard_gamma(sizes) if is_random else sizes
            parts.append(solved(weighted_sums(basis, weights, self._draw(batch, rng) - basis @ fit.coordinates)))
        return (fit.coordinates + np.vstack(parts)) @ fit.to_coefficients.T

    @property
    def centre(self) -> Floats:
        return self.averages[self.levels]

    def by_row(self, batch: Integers, rng: np.random.Generator) -> Floats:
        return self._draw(batch, rng)[:, self.levels]

    def _draw(self, batch: Integers, rng: np.random.Generator) -> Floats:
        return self.averages + rng.standard_t(self.df, (len(batch), len(self.df))) * self.sds / np.sqrt(self.sizes)

    def in_words(self) -> str:
        if not self.covariates:
            return "There are no covariates: the rows have one mean and one variance."
        text = (
            f"Covariates are discrete: {counted(len(self.sizes), 'level')} of {listed(self.covariates)}, each with its "
            f"own mean and variance. The smallest has {counted(self.sizes.min(), 'row')}."
        )
        if thin := int(np.count_nonzero(self.borrowed)):
            text += f" The pooled variance helps {counted(thin, 'level')} with under {LEAST_ROWS} rows or no spread."
        return text

    def along(self, name: str, at: ArrayLike | None, prob: float) -> Profile:
        column = self.observed.covariate(name)
        if at is not None:
            raise ModelError("The covariates are discrete, so the mean is known only at their levels: leave at=None.")
        ends, half = np.array(tails(prob))[:, None], self.df / 2
        means = self.averages + special.stdtrit(self.df, ends) * self.sds / np.sqrt(self.sizes)
        spreads = self.sds * np.sqrt(self.df / special.chdtri(self.df, ends))
        geometric = self.sds * np.sqrt(half / np.exp(special.digamma(half)))
        values = pd.DataFrame({key: each[self.firsts] for key, each in self.observed.covariates.items()})
        order, index = values.sort_values(name, kind="stable").index, pd.MultiIndex.from_frame(values)
        mean, spread = (
            pd.DataFrame({"x": column[self.firsts], "mean": mid, "lower": low, "upper": high}, index).iloc[order]
            for mid, (low, high) in ((self.averages, means), (geometric, spreads))
        )
        return Profile(mean, spread, self.observed.data.design.exact[self.firsts[order]], is_curve=False)
