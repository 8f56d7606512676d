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
