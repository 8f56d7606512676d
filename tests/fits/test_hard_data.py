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


@pytest.mark.parametrize(("family", "value"), [("poisson", 0), ("bernoulli", 1), ("binomial", 8)])
def test_a_response_with_no_events_or_nothing_else_gives_a_rate_but_no_slope(family, value):
    data = study(0, 100) | {"y": np.full(100, value)}
    with pytest.raises(mm.DataError, match="cannot identify a slope"):
        default_model(family).fit(data)
    fit = mm.Model("y ~ 1", family=family, trials="trials" if family == "binomial" else None).fit(data, seed=1)
    assert np.abs(fit.summary().loc["Intercept", ["lower", "upper"]]).min() > 3


@pytest.mark.parametrize(
    ("measured", "message"),
    [
        ({"x": mm.Known("w1", 1.4)}, "leaves nothing for the true values of 'x'"),
        ({"x": mm.Berkson("w1", 0.1, classical_sd=1.4)}, "leaves nothing"),
        ({"x": mm.Known("w1", 0.8), "y": mm.Known("y", 2)}, "leaves nothing for the true values of 'y'"),
        ({"x": mm.Replicates("coarse1", "coarse2")}, "rounded so coarsely"),
    ],
)
def test_errors_that_swamp_or_hide_the_true_values_are_refused(measured, message):
    data = study(0, 300)
    data |= {f"coarse{j}": 3 * np.round((data["x_true"] + 0.3 * (data[f"w{j}"] - data["x_true"])) / 3) for j in (1, 2)}
    with pytest.raises(mm.DataError, match=message):
        default_model(measured=measured).fit(data)


def test_a_reading_far_below_zero_cannot_come_from_a_positive_value():
    data = study(0, 50)
    data["w"] = np.where(np.arange(50) == 7, -15, np.exp(data["w1"]))
    with pytest.raises(mm.DataError, match="row 7.*7 sds below 0"):
        mm.Model("y ~ log(x)", measured={"x": mm.Known("w", 0.3)}).fit(data)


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
@pytest.mark.parametrize(
    "options", [{}, {"error_corr": {("x", "y"): 1e-9}}, {"residual": mm.DP(), "spread": "constant"}], ids=str
)
def test_scatter_far_below_the_error_bars_still_mixes(scatter, options):
    model = mm.Model("y ~ x", measured={"x": mm.Known("w", "sx"), "y": mm.Known("y", "sy")}, **options)
    fit = model.fit(barred_line(300, scatter), seed=1)
    assert_recovers(fit, x=SLOPE)
    assert fit.draws["sd(y)"].mean() < 0.2
    assert fit.summary()["ess_bulk"].min() > 0.05 * fit.draws["x"].size


def test_scatter_far_below_the_error_bars_converges_under_a_spline_spread():
    model = mm.Model("y ~ x", measured={"x": mm.Known("w", "sx"), "y": mm.Known("y", "sy")}, residual=mm.DP())
    assert_recovers(model.fit(barred_line(300, 0.01), seed=1), x=SLOPE)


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


def test_true_values_of_units_and_of_rows_tied_by_a_line_with_no_scatter():
    rng = np.random.default_rng(0)
    units, x, z = np.arange(30).repeat(4), rng.normal(size=30), rng.normal(size=120)
    data = {"id": units, "w": rng.normal(x, 0.7)[units], "v": rng.normal(z, 0.7), "y": x[units] + z}
    known = {"Intercept": 0, "z": 1, "sd(y)": 0}
    fit = mm.Model(
        "y ~ x + z",
        measured={"x": mm.Known("w", 0.7, by="id"), "z": mm.Known("v", 0.7)},
        latent=dict.fromkeys("xz", mm.priors.Normal(0, 1)),
        priors={name: mm.priors.Fixed(value) for name, value in known.items()} | {"x": mm.priors.Normal(1, 1e-4)},
    ).fit(data, seed=1)
    np.testing.assert_allclose(fit.true_values("x")["sd"], (5 + 5 / 0.49) ** -0.5, rtol=0.1)


def test_units_that_nest_must_be_written_coarsest_first_and_crossed_ones_declared():
    rng = np.random.default_rng(0)
    rows = np.arange(120)
    data = {"school": rows // 12, "pupil": rows // 3, "day": rows % 7} | dict(
        zip("yab", rng.normal(size=(3, 120)), strict=True)
    )
    nested = {"a": mm.Known("a", 0.5, by="pupil"), "b": mm.Known("b", 0.5, by="school")}
    with pytest.raises(mm.DataError, match="Write b before a"):
        mm.Model("y ~ a + b", measured=nested).fit(data)
    crossed = nested | {"b": mm.Known("b", 0.5, by="day")}
    with pytest.raises(mm.DataError, match="only="):
        mm.Model("y ~ a + b", measured=crossed).fit(data)
    given = {("sd(a)", "sd(b)"): mm.priors.Fixed(1)}
    assert_recovers(
        mm.Model("y ~ a + b", measured=crossed, latent={"b": mm.Latent(only="1")}, priors=given).fit(data, seed=1),
        a=0,
        b=0,
    )
