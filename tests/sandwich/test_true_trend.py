import numpy as np
import pandas as pd
import pytest
from checks import assert_mean

import mismeasure as mm

pytestmark = pytest.mark.filterwarnings("ignore::mismeasure.ConvergenceWarning")
SHORT = {"seed": 1, "threads": 1, "chains": 1, "draws": 400}
NORMAL = {"latent": {"x": mm.Latent(mm.Gaussian())}, "residual": mm.Gaussian()}


def mean(x):
    return x + np.sin(1.5 * x)


@pytest.fixture(scope="module")
def smooth():
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    data = {"w": rng.normal(x, 0.6), "y": rng.normal(mean(x), 0.3)}
    return x, mm.Model("y ~ s(x)", measured={"x": mm.Known("w", 0.6)}, **NORMAL).fit(data, **SHORT)


def test_the_trend_is_in_the_true_covariate(smooth):
    x, fit = smooth
    # For a standard normal x, the slope is the mean derivative.
    truths = {"random": 1 + 1.5 * np.exp(-(1.5**2) / 2), "fixed": np.polyfit(x, mean(x), 1)[0]}
    for covariates, truth in truths.items():
        trend = mm.sandwich("y ~ x", fit, covariates=covariates, seed=1)
        slope = trend.summary().loc["x"]
        assert abs(slope["mean"] - truth) < 3.5 * slope["sd"] < truth - trend.least_squares()["OLS"]["x"]
    assert "on the readings" in str(trend)
    pd.testing.assert_frame_equal(trend.curve(at=[0, 1]), fit.curve("x", [0, 1]))


def test_a_straight_fit_is_its_own_trend():
    rng, unit = np.random.default_rng(0), np.random.default_rng(1).integers(200, size=700)
    x, z = rng.normal(size=200)[unit], rng.normal(size=700)
    data = {"w": rng.normal(x, 0.6), "z": z, "y": rng.normal(x + z), "unit": unit}
    fit = mm.Model("y ~ x + z + offset(z)", measured={"x": mm.Replicates("w", by="unit")}).fit(data, **SHORT)
    draws = mm.sandwich("y ~ x + z", fit, seed=1).draws
    np.testing.assert_allclose([draws["x"], draws["z"]], [fit.draws["x"], fit.draws["z"] + 1], atol=1e-9)


def test_under_a_link_the_trend_is_of_the_mean_response():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    model = mm.Model("y ~ x", family="bernoulli", measured={"x": mm.Known("w", 1e-6)}, latent=NORMAL["latent"])
    fit = model.fit({"w": x, "y": rng.logistic(x) > 0}, **SHORT)
    risks = 1 / (1 + np.exp(-fit.draws["Intercept"][0] - np.outer(x, fit.draws["x"][0])))
    slopes = np.polyfit(x, risks, 1)[0]
    np.testing.assert_allclose(mm.sandwich("y ~ x", fit, covariates="fixed").draws["x"][0], slopes, atol=1e-5)
    gaps = mm.sandwich("y ~ x", fit, seed=1).draws["x"] - slopes
    assert_mean(gaps, 0)
    assert gaps.std() > 1e-3


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("z ~ x", {}, "response must be the fit's"),
        ("y ~ w", {}, "not a covariate of the fit"),
        ("y ~ 1", {}, "no measured covariate"),
        ("y ~ x", {"cluster": "w"}, "only covariates and seed"),
        ("y ~ x", {"draws": 10}, "only covariates and seed"),
    ],
)
def test_bad_input_is_named(smooth, formula, options, words):
    with pytest.raises(mm.ModelError, match=words):
        mm.sandwich(formula, smooth[1], **options)
