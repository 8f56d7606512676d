"""Integration rules for priors, and a check of the evidence, for the tests in this folder."""

import numpy as np
from scipy import special, stats


def log_grid(log_density, low, high, count):
    """Points even in the log, and their masses under a density."""
    points = np.geomspace(low, high, count)
    return points, np.exp(log_density(points)) * points * np.log(high / low) / (count - 1)


def half_t_grid(scale, low, high, count):
    return log_grid(lambda s: np.log(2) + stats.t.logpdf(s, 3, scale=scale), low, high, count)


def normal_grid(sd, low, high, count):
    points, step = np.linspace(low, high, count, retstep=True)
    return points, stats.norm.pdf(points, 0, sd) * step


def log_integral(log_values, *masses):
    """Over the product of rules, one for each axis."""
    return special.logsumexp(log_values + sum(np.ix_(*map(np.log, masses))))


def sobol(dimension, power):
    return stats.qmc.Sobol(dimension, seed=0).random_base2(power).T


def assert_evidence(fit, expected, error, expected_se=0.0):
    """Within 4 standard errors, which must themselves be as small as was asked for."""
    found = fit.log_evidence(error)
    print(f"evidence {found.value:.4f} +- {found.se:.4f}, expected {expected:.4f} +- {expected_se:.4f}")
    assert abs(found.value - expected) < 4 * np.hypot(found.se, expected_se)
    assert 0 < found.se <= error
