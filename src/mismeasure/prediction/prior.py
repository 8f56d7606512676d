"""Exact draws of the engine's states from the prior."""

from __future__ import annotations

import numpy as np
from scipy import special

from mismeasure.arrays import Floats
from mismeasure.plan.parameters import States
from mismeasure.plan.problem import (
    AtomsPlan,
    MixturePlan,
    Problem,
    Restraint,
    ScalePrior,
    SplineDensityPlan,
    StudentTPlan,
    UrnPlan,
)

Shape = int | tuple[int, ...]


def prior_states(problem: Problem, rng: np.random.Generator, count: int) -> Floats:
    states = rng.normal(size=(count, problem.state_size))
    for j, prior in enumerate(problem.scale_priors):
        states[:, j] = log_scales(prior, rng, count)
    if problem.restraint:
        states[:, problem.restraint.coordinates] = _restrained(problem.restraint, rng, count)
    own = states[:, problem.dimension :]
    for law in problem.laws:
        if isinstance(law, SplineDensityPlan):
            own[:, law.weights] = tilted(States(problem, states).values[:, list(law.slots)] @ law.basis, law.centres)
        if isinstance(law, StudentTPlan):
            own[:, law.df] = 2 + np.exp(log_scales(law.excess_prior, rng, (count, 1)))
        if isinstance(law, AtomsPlan):
            own[:, law.log_concentration] = log_scales(law.concentration_prior, rng, (count, 1))
            own[:, law.locations] *= law.location_sd
            own[:, law.log_widths] = log_scales(law.width_prior, rng, (count, law.atoms))
        if isinstance(law, MixturePlan) and law.is_process:
            own[:, law.log_weights] = _broken_sticks(own[:, law.log_concentration], law.atoms, rng)
        elif isinstance(law, MixturePlan):
            own[:, law.log_weights] = np.log(rng.dirichlet(np.ones(law.atoms), count))
        if isinstance(law, UrnPlan):
            _fill_urn(law, own, rng)
    return states


def log_scales(prior: ScalePrior, rng: np.random.Generator, size: Shape) -> Floats:
    a, b = prior.a, prior.b
    quantity = {
        "fixed": lambda: np.full(size, a),
        "normal": lambda: a - b * special.ndtri_exp(np.log1p(-rng.random(size)) + special.log_ndtr(a / b)),
        "half_t": lambda: b * np.abs(rng.standard_t(a, size)),
        "exponential": lambda: rng.exponential(1 / a, size),
        "gamma": lambda: rng.gamma(a, 1 / b, size),
        "log_normal": lambda: rng.lognormal(a, b, size),
    }[prior.kind]()
    # A gamma with a tiny shape underflows.
    return np.log(np.maximum(quantity, 1e-100)) / prior.power + prior.log_unit


def _restrained(restraint: Restraint, rng: np.random.Generator, count: int) -> Floats:
    """(1 + q)^-m is the mean of exp(-t q) for t ~ Gamma(m), so the coordinates are normal given t.

    log(t) is drawn by inverting its distribution function, summed over cells far finer than it bends.
    """
    weights, axes = np.linalg.eigh(restraint.metric)
    edges = np.linspace(-40, np.log(restraint.exponent + 40), 10_001)
    t = np.exp((edges[:-1] + edges[1:]) / 2)
    logs = restraint.exponent * np.log(t) - t - sum(np.log1p(2 * t * weight) for weight in weights) / 2
    drawn = np.exp(np.interp(rng.random((count, 1)), np.append(0, special.softmax(logs).cumsum()), edges))
    return rng.normal(0, (1 + 2 * drawn * weights) ** -0.5) @ axes.T


def tilted(logs: Floats, centres: Floats) -> Floats:
    """By bisection, weights proportional to exp(logs + tilt * centres) that give the centres mean zero."""
    low, high = np.full((2, len(logs), 1), [[[-1e4]], [[1e4]]])
    for _ in range(70):
        tilt = (low + high) / 2
        weights = special.softmax(logs + tilt * centres, 1)
        is_low = (weights @ centres)[:, None] < 0
        low, high = np.where(is_low, tilt, low), np.where(is_low, high, tilt)
    return weights


def _broken_sticks(log_concentrations: Floats, pieces: int, rng: np.random.Generator) -> Floats:
    """Log weights. 1 - Beta(1, a) is U^(1 / a)."""
    log_rests = np.log(rng.random((len(log_concentrations), pieces - 1))) / np.exp(log_concentrations)
    return np.pad(log_rests.cumsum(1), ((0, 0), (1, 0))) + np.pad(np.log(-np.expm1(log_rests)), ((0, 0), (0, 1)))


def _fill_urn(law: UrnPlan, own: Floats, rng: np.random.Generator) -> None:
    """The candidates have equally many clusters."""
    count, candidates, clusters = len(own), len(law.centres), law.atoms // law.sides
    each = (clusters - 1) // candidates
    sticks = np.stack([_broken_sticks(own[:, law.log_concentration], each + 1, rng) for _ in law.centres], 1)
    own[:, law.log_weights][:, : each * candidates] = sticks[..., :-1].reshape(count, -1)
    own[:, law.log_rests] = sticks[..., -1]
    own[:, law.owners] = np.where(np.arange(clusters) < each * candidates, np.arange(clusters) // each, -1)
    own[:, law.shares] = rng.random((count, clusters))
    own[:, law.log_heights] = log_scales(law.height_prior, rng, (count, candidates))
    own[:, law.log_bandwidths] = log_scales(
        law.bandwidth_prior, rng, (count, candidates if law.has_own_bandwidths else 1)
    )
