"""Curves in a true value, interactions, spreads that change, and deconvolution."""

import numpy as np
import pandas as pd
import pytest
from checks import assert_mean, assert_recovers
from scenarios import noise
from scipy import special, stats
from scipy.interpolate import CubicSpline

import mismeasure as mm
from mismeasure import priors
from mismeasure.plan.smooths import wiggles

NORMAL = mm.Gaussian()
# The default laws, without the default spline spreads, which bench/defaults.py runs.
CONSTANT = {"measured": {"x": mm.Replicates("w1", "w2", variance="constant")}, "spread": "constant"}


def read_twice(x, sd, rng):
    return dict(zip(("w1", "w2"), x + sd * rng.normal(size=(2, len(x))), strict=True))


def test_the_spline_basis_is_natural_and_carries_the_curvature_prior_on_uneven_knots():
    knots, x = np.array([-2, -1.7, -0.2, 0, 1.1, 3]), np.linspace(-4, 5, 9_001)
    basis = wiggles(knots, x[::10], np.ones(901))
    inside = (x >= -2) & (x <= 3)
    spline = CubicSpline(knots, basis.at(knots).T, bc_type="natural")
    np.testing.assert_allclose(basis.at(x[inside]).T, spline(x[inside]), atol=1e-12)
    np.testing.assert_allclose(basis.at(np.array([5.0]))[:, 0], spline(3) + 2 * spline(3, 1), atol=1e-12)
    curvature = spline(x[inside], 2).T @ spline(x[inside], 2)
    np.testing.assert_allclose(curvature / curvature[0, 0], np.eye(4), atol=1e-4)


@pytest.mark.parametrize(
    ("term", "name", "function"),
    [
        ("I(x**2)", "I(x ** 2)", lambda x, z: x**2),
        ("I((x - z)**3 / 4)", "I((x - z) ** 3 / 4)", lambda x, z: (x - z) ** 3 / 4),
        ("exp(x / 2):z", "exp(x / 2):z", lambda x, z: np.exp(x / 2) * z),
        ("sqrt(x + 3)", "sqrt(x + 3)", lambda x, z: np.sqrt(np.where(x > -3, x + 3, np.nan))),
        ("x:z", "x:z", lambda x, z: x * z),
    ],
)
def test_a_term_matches_quadrature(term, name, function):
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 15))
    data = {"w": rng.normal(x, 0.6), "z": z, "y": rng.normal(function(x, z), 0.5)}
    given = {name: priors.Normal(1, 0.5), "sd(y)": priors.GammaPrecision(3, 1)}
    model = mm.Model(
        f"y ~ 0 + {term}",
        measured={"x": mm.Known("w", 0.6)},
        latent={"x": priors.Normal(0, 1)},
        residual=NORMAL,
        priors=given,
    )
    fit = model.fit(data, seed=1, draws=3_000)
    b, s, grid = np.ix_(np.linspace(-1, 3.2, 120), np.linspace(0.15, 2, 60), np.linspace(-4.995, 4.995, 334))
    log_density = stats.norm.logpdf(b, 1, 0.5) + stats.gamma.logpdf(s**-2, 3) - 3 * np.log(s)
    means = []
    for w, z, y in zip(*data.values(), strict=True):
        joint = np.nan_to_num(
            stats.norm.pdf(grid) * stats.norm.pdf(w, grid, 0.6) * stats.norm.pdf(y, b * function(grid, z), s)
        )
        total = joint.sum(2, keepdims=True) + 1e-300
        log_density = log_density + np.log(total)
        means.append((joint * grid).sum(2, keepdims=True) / total)
    weights = special.softmax(log_density)
    for parameter, values in {name: b, "sd(y)": s}.items():
        assert_mean(fit.draws[parameter], (weights * values).sum())
        assert_mean(fit.draws[parameter] ** 2, (weights * values**2).sum())
    found = fit.true_values("x")
    assert (
        np.abs(found["mean"] - [(weights * each).sum() for each in means]) < 4.5 * found["sd"] / np.sqrt(1_000)
    ).all()


def test_exact_rows_make_a_curve_an_ordinary_regression():
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    data, given = {"x": x, "y": rng.normal(x**2, 0.5)}, {("Intercept", "I(x ** 2)"): priors.Normal(0, 3)}
    plain, measured = (
        mm.Model("y ~ I(x**2)", measured=each, residual=NORMAL, priors=given).fit(data, seed=1).summary()[:3]
        for each in ({}, {"x": mm.Known("x", 0)})
    )
    assert (np.abs(plain["mean"] - measured["mean"]) < 4 * np.hypot(plain["mcse"], measured["mcse"])).all()


def test_a_smooth_of_a_noisy_covariate_beats_the_naive_one():
    rng = np.random.default_rng(0)
    x, at = rng.normal(size=300), np.linspace(-1.5, 1.5, 31)
    data = read_twice(x, 0.6, rng) | {"y": rng.normal(np.sin(2 * x), 0.4)}
    measured = {"x": mm.Replicates("w1", "w2", error=NORMAL)}
    fit = mm.Model("y ~ s(x)", measured=measured, latent={"x": mm.Latent(NORMAL)}, residual=NORMAL).fit(data, seed=1)
    ours, naive = (np.mean((each.curve("x", at)["mean"] - np.sin(2 * at)) ** 2) for each in (fit, fit.naive()))
    assert ours < 0.4 * naive
    assert "s(x) at 50%" in str(fit)


def test_a_quadratic_in_skewed_true_values():
    rng = np.random.default_rng(0)
    x = noise("skewed", rng, 400)
    data = read_twice(x, 0.6, rng) | {"y": 1 + 0.5 * x + x**2 + rng.normal(0, 0.7, 400)}
    fit = mm.Model("y ~ x + I(x**2)", **CONSTANT).fit(data, seed=1)
    assert_recovers(fit, **{"Intercept": 1, "x": 0.5, "I(x ** 2)": 1})
    at = np.array([-1, 0, 2])
    expected = fit.draws["x"].reshape(-1, 1) * (at - 1) + fit.draws["I(x ** 2)"].reshape(-1, 1) * (at**2 - 1)
    found = fit.curve("x", at, relative_to=1)
    assert (np.abs(found["mean"] - expected.mean(0)) < 4 * expected.std(0) / np.sqrt(400)).all()


@pytest.mark.long
def test_groups_with_unequal_spreads_invent_no_interaction():
    rng = np.random.default_rng(0)
    group = np.arange(600) % 2
    x = rng.normal(size=600) * np.where(group, 1.5, 0.6)
    data = read_twice(x, 1, rng) | {"g": np.array(["a", "b"])[group], "y": x + rng.normal(0, 0.7, 600)}
    fit = mm.Model("y ~ x * g", **CONSTANT).fit(data, seed=1)
    assert_recovers(fit, **{"x": 1, "x:g[T.b]": 0, "spread(x) ~ g[T.b]": np.log(2.5)})
    assert fit.naive().draws["x:g[T.b]"].mean() > 0.3
    for level, sd in {"a": 0.6, "b": 1.5}.items():
        found = fit.quantiles("x", 0.8413, given={"g": level}, prob=0.999).iloc[0]
        assert found["lower"] < sd < found["upper"] < found["lower"] + 0.8


def test_a_smooth_of_an_exact_covariate_by_group_with_its_bands():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"z": rng.uniform(-2, 2, 400), "g": np.resize(["a", "b"], 400)})
    data["y"] = np.where(data["g"] == "a", np.sin(2 * data["z"]), data["z"]) + rng.normal(0, 0.3, 400)
    fit = mm.Model("y ~ s(z, by=g)").fit(data, seed=1)
    for level, truth in {"a": lambda z: np.sin(2 * z), "b": lambda z: z}.items():
        narrow, wide = (fit.curve("z", given={"g": level}, band=band) for band in ("pointwise", "simultaneous"))
        assert np.sqrt(np.mean((narrow["mean"] - truth(narrow["x"])) ** 2)) < 0.08
        assert 1.1 < ((wide["upper"] - wide["lower"]) / (narrow["upper"] - narrow["lower"])).mean() < 2
        assert ((wide["lower"] < truth(wide["x"])) & (truth(wide["x"]) < wide["upper"])).all()


def test_a_curve_through_a_link_averages_the_rows_and_holds_an_offset():
    rng = np.random.default_rng(0)
    data = {"x": rng.normal(size=200), "z": rng.normal(size=200), "t": rng.uniform(1, 3, 200)}
    data["y"] = rng.poisson(data["t"] * np.exp(0.5 * data["x"] + 0.5 * data["z"]))
    fit = mm.Model("y ~ x + z + offset(log(t))", family="poisson").fit(data, seed=1, chains=1, draws=1_000)
    a, b, c = (fit.draws[name].T for name in ("Intercept", "x", "z"))
    rates = np.exp(a + b + c * data["z"])
    assert fit.curve("x", 1).at[0, "mean"] == pytest.approx((data["t"] * rates).mean())
    assert fit.curve("x", 1, given={"t": 1}).at[0, "mean"] == pytest.approx(rates.mean())


def test_spreads_that_grow_with_the_true_value():
    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    data = read_twice(x, 0.6 * np.exp(0.4 * x), rng) | {"y": x + 0.6 * np.exp(0.5 * x) * rng.normal(size=500)}
    measured, latent = {"x": mm.Replicates("w1", "w2", error=NORMAL, variance="spline")}, {"x": mm.Latent(NORMAL)}
    fit = mm.Model("y ~ x", measured=measured, latent=latent, residual=NORMAL, spread="spline").fit(data, seed=1)
    assert_recovers(fit, x=1)
    found = fit.error_sd("x", at=[-1, 0, 1], prob=0.999)
    assert ((found["lower"] < 0.6 * np.exp(0.4 * found["x"])) & (0.6 * np.exp(0.4 * found["x"]) < found["upper"])).all()
    assert found.at[0, "upper"] < found.at[2, "lower"]


@pytest.mark.parametrize("law", [None, pytest.param(mm.SplineDensity(), marks=pytest.mark.long)], ids=str)
def test_deconvolution(law):
    rng = np.random.default_rng(0)
    x = rng.normal(np.where(rng.random(600) < 0.3, 3, 0), 0.7)
    fit = mm.Model("x ~ 1", measured={"x": mm.Known("w", 0.7)}, residual=law).fit({"w": rng.normal(x, 0.7)}, seed=1)
    found = fit.density("x", at=np.linspace(-5, 8, 261))
    truth = 0.7 * stats.norm.pdf(found["x"], 0, 0.7) + 0.3 * stats.norm.pdf(found["x"], 3, 0.7)
    assert found["mean"].sum() * 0.05 == pytest.approx(1, abs=0.005)
    assert np.abs(found["mean"] - truth).sum() * 0.05 < 0.2
    share = fit.share("x", above=1.5, prob=0.999).iloc[0]
    assert share["lower"] < 0.305 < share["upper"]
    median = fit.quantiles("x", 0.5).at[0, "mean"]
    assert fit.share("x", below=median).at[0, "mean"] == pytest.approx(0.5, abs=0.005)


@pytest.mark.long
def test_deconvolution_by_group_gives_each_its_own_spread_and_a_skewed_shape():
    rng = np.random.default_rng(0)
    is_wide = np.arange(800) % 2
    data = read_twice(np.where(is_wide, 2, 1) * noise("skewed", rng, 800), 0.6, rng) | {"g": is_wide}
    fit = mm.Model("x ~ g", measured={"x": mm.Replicates("w1", "w2")}).fit(data, seed=1)
    for group, sd in enumerate((1, 2)):
        found = fit.quantiles("x", [0.05, 0.5, 0.95], given={"g": group}, prob=0.999)
        truth = sd * (stats.gamma.ppf(found["q"], 2) - 2) / np.sqrt(2)
        assert ((found["lower"] < truth) & (truth < found["upper"])).all()


def test_a_variance_ratio_without_equation_error_gives_demings_line():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2_000)
    data = {"w": rng.normal(x, 0.5), "y": rng.normal(1.5 * x, 1)}
    (ww, wy), (_, yy) = np.cov(data["w"], data["y"])
    deming = (yy - 4 * ww + np.hypot(yy - 4 * ww, 4 * wy)) / (2 * wy)
    measured = {"x": mm.Known("w", priors.HalfT(3, 1))}
    fit = mm.Model("y ~ x", measured=measured, variance_ratio=4, priors={"sd(y)": priors.Fixed(0)}).fit(data, seed=1)
    assert abs(fit.draws["x"].mean() - deming) < 0.15 * fit.draws["x"].std()


@pytest.mark.parametrize("measurement", [mm.Replicates("w1", "w2"), mm.Known("w1", 0.5)], ids=str)
def test_a_variance_ratio_leaves_room_for_equation_error(measurement):
    rng = np.random.default_rng(0)
    x = rng.normal(size=2_000)
    data = read_twice(x, 0.5, rng) | {"y": 10 * rng.normal(1.5 * x, np.hypot(1, 0.8))}
    assert_recovers(
        mm.Model("y ~ x", measured={"x": measurement}, variance_ratio=400).fit(data, seed=1), x=15, **{"sd(y)": 8}
    )


def test_precise_readings_below_a_limit_do_not_pin_a_curve():
    rng = np.random.default_rng(1)
    x = rng.normal(size=300)
    reading = rng.normal(x, 0.01)
    table = {"y": rng.normal(0.6 * x + 0.3 * x**2, 0.6), "w": np.maximum(reading, -0.3), "below": reading < -0.3}
    laws = {"latent": {"x": mm.Latent(mm.Gaussian())}, "residual": mm.Gaussian(), "spread": "constant"}
    soft, hard = (
        mm.Model("y ~ x + I(x**2)", measured={"x": mm.Known("w", sd, upper_limit="below")}, **laws)
        .fit(table, seed=1, chains=2, draws=5_000)
        .summary()
        for sd in (0.01, 0)
    )
    # With no error bar the limit bounds the true value itself, and there is no reading to pin it.
    assert soft["ess_bulk"].min() > 400
    assert (np.abs(soft["mean"] - hard["mean"]) < 4 * np.hypot(soft["mcse"], hard["mcse"])).all()
