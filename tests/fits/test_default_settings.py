"""Default settings recover the truth where the naive fit, or a model with a rigid part, does not."""

from dataclasses import replace

import numpy as np
import pytest
from checks import assert_recovers
from scenarios import SLOPE, default_model, noise, study
from scipy import special, stats

import mismeasure as mm

# With rows enough for the naive estimate to be clearly wrong.
FAMILIES = [
    ("gaussian", "identity", 1_500),
    pytest.param("gaussian", "log", 800, marks=pytest.mark.long),
    pytest.param("bernoulli", "logit", 8_000, marks=pytest.mark.long),
    pytest.param("binomial", "probit", 800, marks=pytest.mark.long),
    pytest.param("binomial", "cloglog", 800, marks=pytest.mark.long),
    ("poisson", "log", 1_000),
    pytest.param("negative_binomial", "log", 2_500, marks=pytest.mark.long),
    pytest.param("gamma", "log", 1_500, marks=pytest.mark.long),
]


@pytest.mark.parametrize(("family", "link", "rows"), FAMILIES)
def test_a_covariate_that_only_correlates_with_x_gets_zero(family, link, rows):
    fit = default_model(family, link).fit(study(0, rows, family, link, error_sd=1), seed=1)
    assert_recovers(fit, x=SLOPE, z=0)
    naive = fit.naive().draws["z"]
    assert naive.mean() > 3.5 * fit.draws["z"].std()


@pytest.mark.parametrize(
    ("family", "trouble", "options"),
    [
        ("gaussian", {"residual": "skewed"}, {}),
        pytest.param("gaussian", {"residual": "skewed"}, {"latent": {"x": mm.Latent(mm.DP())}}, marks=pytest.mark.long),
        ("poisson", {"extra_sd": 0.7}, {}),
        pytest.param("binomial", {"extra_sd": 0.5}, {}, marks=pytest.mark.long),
        ("gaussian", {"shift": 0.8}, {}),
        pytest.param("poisson", {"shift": 0.8}, {}, marks=pytest.mark.long),
        ("gaussian", {"grid": 1.0}, {}),
        pytest.param("poisson", {"grid": 1.0}, {}, marks=pytest.mark.long),
    ],
    ids=str,
)
def test_the_slope_survives(family, trouble, options):
    fit = default_model(family, **options).fit(study(0, 2_000, family, **trouble), seed=1)
    assert_recovers(fit, x=SLOPE, z=0)
    assert fit.draws["x"].std() < 0.06 * SLOPE


@pytest.mark.long
@pytest.mark.parametrize(("family", "trouble"), [("poisson", "growing"), ("gamma", "growing"), ("gamma", "log-normal")])
def test_the_slope_survives_noise_that_is_not_the_familys(family, trouble):
    """With a constant spread, the flexible laws read the misfit as a steeper slope."""
    rng, rows = np.random.default_rng(0), 4_000 if trouble == "growing" else 6_000
    x = noise("skewed" if trouble == "growing" else "two_peaked", rng, rows)
    w1, w2 = x + 1.5 * noise("skewed" if trouble == "growing" else "normal", rng, (2, rows))
    dispersion = np.exp(0.6 * np.minimum(x, 4)) / 3
    factor = rng.gamma(1 / dispersion, dispersion) if trouble == "growing" else rng.lognormal(-0.18, 0.6, rows)
    y = np.exp(0.5 + SLOPE * x) * factor
    data = {"y": y if family == "gamma" else rng.poisson(y), "w1": w1, "w2": w2}
    model = mm.Model("y ~ x", family=family, measured={"x": mm.Replicates("w1", "w2")})
    default, constant = (replace(model, spread=spread).fit(data, seed=1).draws["x"] for spread in (None, "constant"))
    assert abs(default.mean() - SLOPE) < 3 * default.std()
    assert constant.mean() - SLOPE > abs(default.mean() - SLOPE)
    if family == "gamma":  # counts say less of their dispersion, so its misfit moves the slope less
        assert constant.mean() - SLOPE > 3 * constant.std()


def test_without_its_dispersion_the_poisson_slope_is_far_out():
    normal = {
        "measured": {"x": mm.Replicates("w1", "w2", error=mm.Gaussian())},
        "latent": {"x": mm.Latent(mm.Gaussian())},
    }
    fit = default_model("poisson", dispersion=False, **normal).fit(study(0, 2_000, "poisson", extra_sd=0.7), seed=1)
    assert fit.draws["x"].mean() > 1.5 * SLOPE


@pytest.mark.long
def test_two_peaked_errors_give_true_values_nearly_as_good_as_known_parameters():
    rng, rows, error_sd = np.random.default_rng(0), 2_000, np.sqrt(0.28)
    x = rng.normal(size=rows)
    w1, w2 = x + error_sd * noise("two_peaked", rng, (2, rows))
    y = rng.random(rows) < special.expit(0.9 * x)
    fit = mm.Model("y ~ x", family="bernoulli", measured={"x": mm.Replicates("w1", "w2")}).fit(
        {"y": y, "w1": w1, "w2": w2}, seed=1
    )
    grid = np.linspace(-5, 5, 501)[:, None]
    weights = stats.norm.pdf(grid) * special.expit((2 * y - 1) * 0.9 * grid)
    for w in (w1, w2):
        weights *= 0.6 * stats.norm.pdf(w - grid, -0.4, 0.2) + 0.4 * stats.norm.pdf(w - grid, 0.6, 0.2)
    oracle = (weights * grid).sum(0) / weights.sum(0)
    found = fit.true_values("x")
    ratio = np.mean((found["mean"] - x) ** 2) / np.mean((oracle - x) ** 2)
    coverage = np.mean((found["lower"] < x) & (x < found["upper"]))
    print(f"squared error {ratio:.3f} times the oracle's, coverage {coverage:.3f}")
    assert ratio < 1.1
    assert abs(coverage - 0.95) < 3 * np.sqrt(0.95 * 0.05 / rows)


def test_two_measured_covariates():
    rng, rows = np.random.default_rng(0), 2_000
    a = rng.normal(size=rows)
    b = 0.6 * a + 0.8 * rng.normal(size=rows)
    data = {f"a{j}": a + rng.normal(size=rows) for j in range(2)} | {
        f"b{j}": b + rng.normal(size=rows) for j in range(3)
    }
    measured = {"a": mm.Replicates("a0", "a1"), "b": mm.Replicates("b0", "b1", "b2")}
    fit = mm.Model("y ~ a + b", measured=measured).fit(data | {"y": a + rng.normal(size=rows)}, seed=1)
    assert_recovers(fit, a=1, b=0, **{"b ~ a": 0.6, "sd(b)": 0.8, "error_sd(a)": 1})


@pytest.mark.long
def test_a_power_law_with_negative_readings_on_both_axes():
    rng, rows = np.random.default_rng(0), 400
    x = rng.lognormal(0, 1, rows)
    y = 2 * x**SLOPE * rng.lognormal(0, 0.2, rows)
    data = {"w": rng.normal(x, 0.5), "v": rng.normal(y, 0.7)}
    assert (data["w"] < 0).sum() > 20 and (data["v"] < 0).any()
    fit = mm.Model("log(y) ~ log(x)", measured={"x": mm.Known("w", 0.5), "y": mm.Known("v", 0.7)}).fit(data, seed=1)
    assert_recovers(fit, Intercept=np.log(2), **{"log(x)": SLOPE})
    assert len(fit.true_values("y")) == rows
    assert fit.naive().draws["log(x)"].mean() < 0.8 * SLOPE
