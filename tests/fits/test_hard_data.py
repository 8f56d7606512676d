"""Units, origins and awkward data."""

import numpy as np
import pytest
from checks import assert_recovers
from scenarios import SLOPE, default_model, study

import mismeasure as mm


@pytest.mark.parametrize("family", ["gaussian", "gamma"])
@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e9, 0), (1, 1e9)])
def test_units_and_origins_do_not_matter(family, unit, origin):
    data = study(0, 60, family)
    moved = data | {name: unit * data[name] + origin for name in ("w1", "w2", "z")}
    moved["y"] = unit * data["y"] + (origin if family == "gaussian" else 0)
    plain, other = (default_model(family).fit(each, seed=1).summary() for each in (data, moved))
    slope_unit = 1 if family == "gaussian" else 1 / unit
    for name, factor in {"x": slope_unit, "z": slope_unit, "x ~ z": 1, "sd(x)": unit, "error_sd(x)": unit}.items():
        error = np.hypot(plain.at[name, "mcse"], other.at[name, "mcse"] / factor)
        assert abs(other.at[name, "mean"] / factor - plain.at[name, "mean"]) < 4 * error


def test_one_wild_reading_is_put_down_to_error():
    data = study(0, 500, "poisson")
    data["w1"][0] = 1_000
    fit = default_model("poisson").fit(data, seed=1)
    assert_recovers(fit, x=SLOPE, z=0)
    assert abs(fit.true_values("x").at[0, "mean"] - data["x_true"][0]) < 2


def test_counts_in_the_millions():
    data = study(0, 300, "poisson")
    data["y"] = np.random.default_rng(0).poisson(1e6 * np.exp(SLOPE * data["x_true"]))
    assert_recovers(default_model("poisson").fit(data, seed=1), x=SLOPE, z=0, Intercept=np.log(1e6))


def test_no_scatter_at_all():
    data = study(0, 1_000)
    fit = default_model().fit(data | {"y": SLOPE * data["x_true"]}, seed=1)
    assert_recovers(fit, x=SLOPE, z=0)
    assert fit.draws["sd(y)"].mean() < 0.15


def test_separation_leaves_the_prior_to_bound_the_slope():
    data = study(0, 100)
    fit = mm.Model("y ~ z", family="bernoulli").fit(data | {"y": data["z"] > 0}, seed=1)
    assert fit.converged
    assert 2 < fit.summary().at["z", "lower"] < fit.summary().at["z", "upper"] < 15


def test_counts_that_are_all_zero():
    fit = default_model("poisson").fit(study(0, 100) | {"y": np.zeros(100)}, seed=1)
    assert fit.converged
    assert fit.summary().at["Intercept", "upper"] < -3


@pytest.mark.parametrize("family", ["gaussian", "bernoulli", "poisson"])
def test_five_rows(family):
    fit = default_model(family).fit(study(1, 5, family), seed=1)
    assert fit.converged
    assert np.isfinite(fit.summary().to_numpy()).all()


def test_more_occasions_than_rows():
    rng = np.random.default_rng(0)
    x = rng.normal(size=8)
    readings = {f"w{j}": x + rng.normal(0, 0.5, 8) for j in range(20)}
    model = mm.Model("y ~ x", measured={"x": mm.Replicates(*readings)})
    assert_recovers(model.fit(readings | {"y": x + rng.normal(0, 0.3, 8)}, seed=1), x=1, **{"error_sd(x)": 0.5})


def barred_line(rows, scatter):
    rng = np.random.default_rng(0)
    x, (sx, sy) = rng.normal(size=rows), rng.uniform(0.2, 0.6, (2, rows))
    return {"w": rng.normal(x, sx), "y": rng.normal(SLOPE * x, np.hypot(sy, scatter)), "sx": sx, "sy": sy}


@pytest.mark.parametrize("scatter", [0, 0.01])
@pytest.mark.parametrize("options", [{}, {"error_corr": {("x", "y"): 1e-9}}, {"residual": mm.DP()}], ids=str)
def test_scatter_far_below_the_error_bars_still_mixes(scatter, options):
    model = mm.Model("y ~ x", measured={"x": mm.Known("w", "sx"), "y": mm.Known("y", "sy")}, **options)
    fit = model.fit(barred_line(300, scatter), seed=1)
    assert_recovers(fit, x=SLOPE)
    assert fit.draws["sd(y)"].mean() < 0.2
    assert fit.summary()["ess_bulk"].min() > 0.05 * fit.draws["x"].size


@pytest.mark.parametrize("bar", [0.3, 0, np.nan])
@pytest.mark.parametrize("side", [1, -1], ids=["it says nothing", "it contradicts the line"])
def test_a_limit_40_sd_from_the_line(bar, side):
    data = barred_line(2_000, 0.3) | {"upper": np.arange(2_000) == 0}
    data["y"][0], data["sy"][0] = SLOPE * data["w"][0] + side * 40 * 0.5, bar
    measured = {"x": mm.Known("w", "sx"), "y": mm.Known("y", "sy", upper_limit="upper")}
    fit = mm.Model("y ~ x", measured=measured, residual=mm.Gaussian(), latent={"x": mm.Latent(mm.Gaussian())}).fit(
        data, seed=1
    )
    assert fit.converged and np.isfinite(fit.summary().to_numpy()).all()
    assert (fit.draws["sd(y)"].mean() > 0.38) == (side < 0)
    assert "1 upper limit," in str(fit)


def test_a_unit_of_thousands_of_rows():
    rng = np.random.default_rng(0)
    units = rng.permutation(np.concatenate([np.zeros(3_000, int), np.arange(200).repeat(3)]))
    x = rng.normal(size=200)
    data = {"id": units, "w": rng.normal(x, 0.7)[units], "y": rng.normal(SLOPE * x[units])}
    assert_recovers(mm.Model("y ~ x", measured={"x": mm.Known("w", 0.7, by="id")}).fit(data, seed=1), x=SLOPE)
