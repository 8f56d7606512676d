"""The covariance in the Markov chain central limit theorem, by batch means, and what follows from it."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy import linalg

from mismeasure.arrays import Floats
from mismeasure.errors import ModelError, did_you_mean
from mismeasure.results.estimate import Estimate


def multivariate_ess(estimate: Estimate, names: Sequence[str] | None) -> float:
    """N (det posterior covariance / det batch-means covariance)^(1 / d), after Vats, Flegal and Jones (2019)."""
    draws = _draws(estimate, names)
    draws = draws / draws.std(axis=(1, 2), keepdims=True)
    posterior = np.atleast_2d(np.cov(draws.reshape(len(draws), -1)))
    log_ratio = np.linalg.slogdet(posterior)[1] - np.linalg.slogdet(_batch_means_covariance(draws))[1]
    return draws[0].size * math.exp(log_ratio / len(draws))


def eigenvalues(estimate: Estimate, names: Sequence[str] | None) -> Floats:
    return np.linalg.eigvalsh(_batch_means_covariance(_draws(estimate, names)))


def _draws(estimate: Estimate, names: Sequence[str] | None) -> Floats:
    """Centred, and without those that are fixed or are linear in the others, as shifts that sum to zero are."""
    names = estimate.names if names is None else [names] if isinstance(names, str) else names
    for name in names:
        if name not in estimate.names:
            raise ModelError(f"{name!r} is not a parameter.{did_you_mean(str(name), estimate.names)}")
    places = [j for j in map(estimate.names.index, names) if not estimate.plan.parameters[j].fixed]
    if not places:
        raise ModelError("None of these parameters varies.")
    draws = estimate.sample.draws[places]
    if not np.ptp(draws, axis=(1, 2)).all():
        raise ModelError("A parameter never moved: the run is too short.")
    draws = draws - draws.mean(axis=(1, 2), keepdims=True)
    flat = draws.reshape(len(draws), -1).T
    triangle, order = linalg.qr(flat / np.linalg.norm(flat, axis=0), mode="r", pivoting=True)
    return draws[np.sort(order[: (np.abs(triangle.diagonal()) > 1e-10).sum()])]


def _batch_means_covariance(draws: Floats) -> Floats:
    """Batches are the square root of a chain's length long."""
    count, chains, length = draws.shape
    size = math.isqrt(length)
    batches = length // size
    if chains * batches <= count:
        raise ModelError(f"{count} parameters need more than {count} batches, but these draws make {chains * batches}.")
    means = draws[:, :, length - batches * size :].reshape(count, chains * batches, size).mean(2)
    return size * np.atleast_2d(np.cov(means))
