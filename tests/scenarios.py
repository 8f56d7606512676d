"""Simulated studies with known answers. The slope of x is SLOPE, and z, which correlates with x, has no effect."""

import numpy as np
from scipy.special import expit, ndtr

import mismeasure as mm

SLOPE = 0.7
INVERSE_LINKS = {"logit": expit, "probit": ndtr, "cloglog": lambda eta: -np.expm1(-np.exp(eta))}


def noise(shape, rng, size):
    """Mean 0 and sd 1."""
    if shape == "skewed":
        return (rng.gamma(2, size=size) - 2) / np.sqrt(2)
    if shape == "heavy":
        return rng.standard_t(4, size) / np.sqrt(2)
    if shape == "two_peaked":
        return (np.where(rng.random(size) < 0.6, -0.4, 0.6) + rng.normal(0, 0.2, size)) / np.sqrt(0.28)
    return rng.normal(size=size)


def respond(family, link, eta, rng, residual="normal", extra_sd=0.0):
    n = len(eta)
    if family == "gaussian":
        return (np.exp(eta) if link == "log" else eta) + 0.7 * noise(residual, rng, n)
    eta = eta + extra_sd * rng.normal(size=n)
    if family in ("bernoulli", "binomial"):
        return rng.binomial(1 if family == "bernoulli" else 8, INVERSE_LINKS[link or "logit"](eta - 0.5))
    if family == "poisson":
        return rng.poisson(np.exp(eta))
    if family == "negative_binomial":
        return rng.poisson(np.exp(eta) * rng.gamma(2, 0.5, n))
    return rng.gamma(3, np.exp(eta) / 3)


def study(
    seed,
    n,
    family="gaussian",
    link=None,
    *,
    true="normal",
    error="normal",
    error_sd=0.8,
    shift=0,
    grid=None,
    **response,
):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=n)
    x = 0.6 * z + 0.8 * noise(true, rng, n)
    readings = x + error_sd * noise(error, rng, (2, n)) + [[0], [shift]]
    w1, w2 = readings if grid is None else grid * np.round(readings / grid)
    y = respond(family, link, 0.5 + SLOPE * x, rng, **response)
    return {"y": y, "z": z, "w1": w1, "w2": w2, "trials": np.full(n, 8), "x_true": x}


def default_model(family="gaussian", link=None, **options):
    options.setdefault("measured", {"x": mm.Replicates("w1", "w2")})
    return mm.Model("y ~ x + z", family=family, link=link, trials="trials" if family == "binomial" else None, **options)
