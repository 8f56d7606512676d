"""The log spread by penalised quasi-likelihood, which asks of the noise only that it have a variance.

A normal likelihood takes a few wild rows for strong evidence on the spread, and its joint posterior with the mean then
has modes that chains do not leave. Here the squared residuals count for as much as their own scatter warrants.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.plan.spreads import SLOPE_SD, WIGGLE
from mismeasure.trend.terms import Additive

ROUNDS = 4  # of fitting the mean and the spread in turn
STEPS = 6  # of Fisher scoring in each
LEAST_SQUARE = 1e-6  # of the mean one: a stretch of equal responses would get infinite weight
NORMAL_SCATTER = 0.5  # the variance of a row's score when the noise is normal


@dataclass(frozen=True, eq=False)
class Scored:
    log_sds: Floats
    working: Floats  # those plus each row's score. Near them, the quasi-likelihood is that of a regression of this
    scatter: float  # with this residual variance


def score_spread(outcome: Floats, mean: Additive, spread: Additive) -> Scored:
    """The outcome has sd 1, which is the size of the mean's splines here."""
    means, spreads, log_sds = mean.stacked, spread.stacked, np.zeros(len(outcome))
    mean_prior = np.where(np.arange(len(means)) < len(mean.lines), 0, 1)
    spread_prior = np.where(np.arange(len(spreads)) < len(spread.lines), SLOPE_SD**-2, WIGGLE**-2)
    spread_prior[0] = 0
    for _ in range(ROUNDS):
        root = np.exp(-log_sds)
        axes = _axes(means * root, mean_prior)
        squares = (outcome - axes @ (outcome * root @ axes) / root) ** 2
        squares += LEAST_SQUARE * squares.mean() + 1e-30
        # A row that draws the mean to itself shows only this share of its variance.
        shown = 1 - (axes**2).sum(1)
        log_sds = log_sds + np.log(squares @ root**2 / shown.sum()) / 2
        scores = (squares * np.exp(-2 * log_sds) - shown) / 2
        axes = _axes(spreads, spread_prior * (scatter := max(float(np.mean(scores**2)), NORMAL_SCATTER)))
        for _ in range(STEPS):
            step = axes @ ((log_sds + scores) @ axes) - log_sds
            log_sds = log_sds + step / max(np.abs(step).max(), 1)
            scores = (squares * np.exp(-2 * log_sds) - shown) / 2
    return Scored(log_sds, log_sds + scores, scatter)


def _axes(columns: Floats, prior: Floats) -> Floats:
    """A, where A A' is the hat matrix of a ridge regression with these prior precisions."""
    return np.linalg.qr(np.vstack([columns.T, np.diag(np.sqrt(prior))]))[0][: columns.shape[1]]
