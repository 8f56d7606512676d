"""The evidence against quadrature, and its error against its spread over seeds."""

import math

import numpy as np
import pytest
from quadrature_rules import assert_evidence, half_t_grid, log_integral, normal_grid
from scipy import special, stats
from scipy.interpolate import CubicSpline

import mismeasure as mm
from mismeasure.priors import Fixed, HalfT, Normal

long = pytest.mark.long


def curved(rows):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 6, rows)
    return {"x": x, "y": 20 + 3 * x + 4 * np.sin(x) + (1 + x / 3) * rng.standard_t(5, rows)}


def normal_log_density(deviations, covariance, sds):
    """By sd, under covariance + sd^2 I."""
    values, vectors = np.linalg.eigh(covariance)
    return stats.norm.logpdf(deviations @ vectors, 0, np.sqrt(values.clip(0) + sds[:, None] ** 2)).sum(1)


@pytest.mark.parametrize(
    ("rows", "reach", "error"),
    [(30, 30, 0.1), pytest.param(300, 30, 0.04, marks=long)],
)
def test_a_normal_line(rows, reach, error):
    data, (sds, masses) = curved(rows), half_t_grid(5, 0.5, 50, 400)
    design = np.vander(data["x"], 2)
    expected = log_integral(normal_log_density(data["y"], reach**2 * design @ design.T, sds), masses)
    model = mm.Model("y ~ x", priors={("Intercept", "x"): Normal(0, reach), "sd(y)": HalfT(3, 5)})
    assert_evidence(model.fit(data, seed=1, threads=1), expected, error)


@long
def test_a_smooth_under_the_default_priors():
    data, knots = curved(80), [0, 0.7, 2, 3, 4.5, 6]
    x, y = data.values()
    cardinal, at = CubicSpline(knots, np.eye(6), bc_type="natural"), np.linspace(0, 6, 20_001)
    line = np.vander(x, 2) @ np.linalg.pinv(np.vander(x, 2))
    basis = cardinal(x) - line @ cardinal(x)
    wiggle = basis @ np.linalg.pinv(cardinal(at, 2).T @ cardinal(at, 2), 1e-10) @ basis.T
    (sds, masses), (sizes, by_size) = half_t_grid(y.std(), 0.5, 20, 200), half_t_grid(y.std(), 0.01, 300, 100)
    covariances = (80 * (2.5**2 * y.var() * line + size**2 * wiggle / wiggle.trace()) for size in sizes)
    table = np.array([normal_log_density(y - y.mean(), each, sds) for each in covariances])
    fit = mm.Model(f"y ~ s(x, knots={knots})").fit(data, seed=1, threads=1)
    assert_evidence(fit, log_integral(table, by_size, masses), 0.05)


@long
def test_an_error_that_vague_priors_put_out_of_reach_is_warned_of():
    fit = mm.Model("y ~ x", priors={("Intercept", "x"): Normal(0, 1e5)}).fit(curved(30), seed=1, threads=1)
    with pytest.warns(mm.ConvergenceWarning, match="ran out"):
        assert fit.log_evidence(0.05).se > 0.05


@pytest.mark.parametrize(
    ("size", "noise", "error"),
    [(1, 1, 0.2), *(pytest.param(*each, 0.05, marks=long) for each in [(1, 1), (3, 1), (4, 0.1)])],
)
def test_a_measured_covariate_is_integrated_out(size, noise, error):
    """Each true value has `size` rows. The evidence is that of the responses given the readings."""
    rng = np.random.default_rng(0)
    x = rng.normal(0, 1.5, 20)
    w, y = x + rng.normal(0, 0.7, 20), 2 * x[:, None] + rng.normal(0, noise, (20, size))
    rules = normal_grid(3, 0, 5, 80), half_t_grid(2, 1e-4 if size == 1 else 0.03, 8, 120), half_t_grid(2, 0.3, 5, 40)
    slope, sd, spread = np.ix_(*(points for points, _ in rules))
    share = spread**2 / (spread**2 + 0.7**2)
    readings = stats.norm.logpdf(w[:, None], 0, np.hypot(spread.ravel(), 0.7)).sum(0)
    variance = sd**2 + size * slope**2 * share * 0.7**2  # of the root of size times a unit's mean
    means = y.mean(1)
    squares = size * (means @ means - 2 * slope * share * (means @ w) + (slope * share) ** 2 * (w @ w))
    responses = -0.5 * (20 * np.log(2 * math.pi * variance) + squares / variance)
    responses -= 0.5 * (20 * (size - 1) * np.log(2 * math.pi * sd**2) + size * y.var(1).sum() / sd**2)
    expected = log_integral(readings + responses, *(m for _, m in rules)) - log_integral(readings, rules[2][1])
    priors = {("Intercept", "x ~ Intercept"): Fixed(0), "x": Normal(0, 3), ("sd(y)", "sd(x)"): HalfT(3, 2)}
    model = mm.Model("y ~ x", measured={"x": mm.Known("w", 0.7, by="id" if size > 1 else None)}, priors=priors)
    data = {"y": y.T.ravel(), "w": np.tile(w, size), "id": np.tile(np.arange(20), size)}
    assert_evidence(model.fit(data, seed=1, threads=1), expected, error)


@long
@pytest.mark.parametrize(("link", "cdf"), [("probit", special.ndtr), ("logit", special.expit)])
def test_an_ordinal_response(link, cdf):
    rng = np.random.default_rng(0)
    x = stats.zscore(rng.normal(size=40))
    y = np.argsort(np.argsort(x + rng.normal(size=40)))
    y = np.digitize(y, [19, 31])  # so the lower cut point is the middle one, which the intercept is measured from
    rules = normal_grid(2.5, -3, 3, 50), normal_grid(2.5, -1, 6, 50), half_t_grid(5, 0.1, 8, 50)
    intercept, slope, gap = np.ix_(*(points for points, _ in rules))
    cuts, table = [-np.inf, 0, gap, np.inf], 0
    for at, k in zip(x, y, strict=True):
        eta = intercept + slope * at
        table = table + np.log(np.maximum(cdf(cuts[k + 1] - eta) - cdf(cuts[k] - eta), 1e-300))
    fit = mm.Model("y ~ x", family="ordinal", link=link).fit({"x": x, "y": y}, seed=1, threads=1)
    assert_evidence(fit, log_integral(table, *(masses for _, masses in rules)), 0.04)


@long
@pytest.mark.parametrize("law", [mm.Gaussian(), mm.DP(), mm.WeightedDP(candidates=3)], ids=repr)
def test_the_error_is_the_spread_over_seeds(law):
    model, data, seeds = mm.Model("y ~ x", residual=law), curved(50), 40
    found = [model.fit(data, seed=seed, threads=1).log_evidence() for seed in range(seeds)]
    spread, error = np.std([each.value for each in found], ddof=1), np.mean([each.se**2 for each in found]) ** 0.5
    print(f"spread {spread:.3f}, reported {error:.3f}")
    assert abs(math.log(spread / error)) < 4 / math.sqrt(2 * (seeds - 1))


@long
def test_the_error_is_small_for_a_smooth_and_a_dp_at_1000_rows():
    found = mm.Model("y ~ s(x)", residual=mm.DP()).fit(curved(1_000), seed=1, threads=1).log_evidence()
    print(found)
    assert 0 < found.se < 0.3
