"""From draws of a flexible mean to draws of its trend, right even where the model of the mean or spread is not."""

from __future__ import annotations

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.trend.least_squares import LeastSquares, solved, weighted_sums
from mismeasure.trend.mean import batches
from mismeasure.trend.saturated import Saturated
from mismeasure.trend.splines import Splines

SLAB = 32  # draws of the mean at once, at least: with fewer, reading its columns from memory takes most of the time


def reweighted_trend(
    fit: LeastSquares, mean: Saturated | Splines, is_random: bool, draws: int, rng: np.random.Generator
) -> Floats:
    """(draw, coefficient).

    With A = (X'X)^-1 X', the trend of a mean m is A m. A model that smooths m learns that from weighted rows: an answer
    more precise than least squares, and wrong where the model is. So what m leaves is counted too, as A (y - m), which
    makes the sum least squares. Its noise is drawn as A ((w - 1) (y - m)), for exponential weights w. That takes each
    row's variance from its own residual, and from the doubt about m at a row that draws the fit to itself.

    Random covariates add what the same weights do to the trend of m, as Dirichlet weights on the covariates' law. To
    first order the two parts then sum to A ((w - 1) (y - X b)), whose variance is HC0.
    """
    units, left, parts = int(fit.units.max()) + 1, fit.response - mean.centre, []
    # As if m were shifted to have, at its posterior mean, the trend of least squares.
    shift = fit.fitted(left)
    response = fit.response - shift + fit.absorbed(fit.residuals if is_random else left - shift)
    slabs = (mean.by_row(slab, rng) for slab in batches(draws, len(response), SLAB))
    for means in (slab[batch] for slab in slabs for batch in batches(len(slab), fit.basis.size)):
        weights = rng.standard_exponential((len(means), units))[:, fit.units]
        parts.append(((weights - 1) * (response - means)) @ fit.basis)
        if is_random:
            parts[-1] += solved(weighted_sums(fit.basis, weights, means - fit.fitted(means)))
    # The weights take the residuals' size as known. Learning it from so many units gives a t's tails.
    stretch = np.sqrt((units - 1) / rng.chisquare(units - 1, (draws, 1)))
    return (fit.coordinates + stretch * np.vstack(parts)) @ fit.to_coefficients.T
