"""Ordinal responses."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from checks import assert_recovers
from scipy import optimize, special
from statsmodels.miscmodels.ordinal_model import OrderedModel

import mismeasure as mm

WORDS = np.array(["poor", "fair", "good", "best"])
MODEL = mm.Model("y ~ x", family="ordinal")


def graded(rows, noise=None, cuts=(-1, 0.2, 1)):
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, rows))
    latent = x + 0.5 * z + (rng.normal(size=rows) if noise is None else noise(rng, rows))
    w1, w2 = x + 0.8 * rng.normal(size=(2, rows))
    return pd.DataFrame({"x": x, "z": z, "w1": w1, "w2": w2, "y": np.digitize(latent, cuts)})


@pytest.mark.parametrize("link", ["probit", "logit"])
def test_it_agrees_with_statsmodels_and_its_cut_points_mix(link):
    data = graded(4_000, cuts=(-3, -1.5, -0.5, -0.4, 1, 2))
    summary = mm.Model("y ~ x + z", family="ordinal", link=link).fit(data, seed=1).summary()
    reference = OrderedModel(data["y"], data[["x", "z"]], distr=link)
    found = reference.fit(method="bfgs", disp=False)
    expected = np.r_[found.params[:2], reference.transform_threshold_params(found.params)[1:-1]]
    assert list(summary.index[:3]) == ["x", "z", "cut(0|1)"]
    assert (np.abs(summary["mean"] - expected) < 0.15 * summary["sd"]).all()
    np.testing.assert_allclose(summary["sd"][:3], found.bse[:3], rtol=0.1)
    assert summary["ess_bulk"].min() > 1_000  # of 2,000 draws


def test_a_measured_covariate_is_corrected():
    measured, latent = {"x": mm.Replicates("w1", "w2", error=mm.Gaussian())}, {"x": mm.Latent(mm.Gaussian())}
    fit = mm.Model("y ~ x + z", family="ordinal", measured=measured, latent=latent).fit(graded(1_500), seed=1)
    assert_recovers(fit, x=1, z=0.5, **{"cut(0|1)": -1, "cut(2|3)": 1})
    assert fit.naive().draws["x"].mean() < 0.8
    assert fit.curve("x", 1, relative_to=0).at[0, "mean"] == pytest.approx(fit.draws["x"].mean(), abs=0.01)


@pytest.mark.parametrize("law", [mm.DP(), mm.SplineDensity()], ids=repr)
def test_a_flexible_latent_error_learns_a_skewed_link(law):
    data = graded(1_000, lambda rng, rows: rng.exponential(size=rows) - 1, (-1.5, -0.5, 0.5, 1.5))
    probit, flexible = (
        mm.Model("y ~ x + z", family="ordinal", residual=each).fit(data, seed=1) for each in (None, law)
    )
    gains = flexible.loo().pointwise - probit.loo().pointwise
    assert gains.sum() > 3 * gains.std() * np.sqrt(len(gains))
    density = flexible.density("y", of="residual")
    assert density["x"][density["mean"].idxmax()] < -0.2
    # Leaving one row out costs about the number of parameters in all, and predictions do not use the engine's chances.
    within = np.log(flexible.predict(data).to_numpy()[data.index, data["y"]])
    assert 0 < within.sum() - flexible.loo().value < 15


@pytest.mark.parametrize(("link", "below"), [("probit", special.ndtr), ("logit", special.expit)])
def test_a_linear_spread_agrees_with_maximum_likelihood(link, below):
    z = np.linspace(-2, 2, 3_000)  # the fit's latent error has its standard size at their mean
    model, names = mm.Model("y ~ z", family="ordinal", link=link, spread="linear"), ["z", "spread(y) ~ z"]
    truth = dict(zip([*names, "cut(0|1)", "cut(1|2)", "cut(2|3)"], [1, 0.4, -1, 0.2, 1], strict=True))
    data = model.simulate(truth, {"z": z}, seed=0)

    def chances(values):
        return np.diff(below((values[2:, None] - values[0] * z) / np.exp(values[1] * z)), axis=0, prepend=0, append=1).T

    def loss(values):
        return -np.log(chances(values)[data.index, data["y"].astype(int)]).sum()

    best = optimize.minimize(loss, list(truth.values()), method="Nelder-Mead", options={"maxfev": 5_000}).x
    fit = model.fit(data, seed=1)
    assert_recovers(fit, **truth)
    summary = fit.summary().loc[list(truth)]
    assert (np.abs(summary["mean"] - best) < 0.15 * summary["sd"]).all()
    np.testing.assert_allclose(fit.predict(data), chances(best), atol=0.01)
    assert "log spread that is linear" in " ".join(str(fit).split())
    with pytest.raises(mm.ModelError, match="spread changes"):
        fit.ratios()


def test_a_spline_spread_in_a_true_value_corrects_the_slope_and_the_chances():
    measured, latent = {"x": mm.Replicates("w1", "w2", error=mm.Gaussian())}, {"x": mm.Latent(mm.Gaussian())}
    model = mm.Model("y ~ x", family="ordinal", measured=measured, latent=latent, spread="spline")
    truth = {"x": 1, "cut(0|1)": -1, "cut(1|2)": 0.2, "cut(2|3)": 1.5}
    others = {"x ~ Intercept": 0, "sd(x)": 1, "error_sd(x)": 0.5, "sd(y)": lambda x: np.exp(0.5 * x)}
    data = model.simulate(truth | others, 1_500, seed=0)
    fit, constant = model.fit(data, seed=1), replace(model, spread=None).fit(data, seed=1)
    assert_recovers(fit, **truth)
    gains = fit.loo().pointwise - constant.loo().pointwise
    assert gains.sum() > 3 * gains.std() * np.sqrt(len(gains))
    high = pd.DataFrame({"w1": [2.0], "w2": [2.0]})
    assert fit.predict(high).iloc[0, 0] > 5 * constant.predict(high).iloc[0, 0]  # of the lowest level


def test_ordered_categories_give_the_draws_of_their_codes_and_an_empty_one_is_noted():
    data = graded(200)
    expected, levels = MODEL.fit(data, seed=1).draws["x"], ["none", *WORDS[:2], "fine", *WORDS[2:]]
    with_words = MODEL.fit(data.assign(y=pd.Categorical(WORDS[data["y"]], levels, ordered=True)), seed=1)
    enum = pl.DataFrame({"x": data["x"].to_numpy(), "y": pl.Series(WORDS[data["y"]].tolist(), dtype=pl.Enum(levels))})
    for fit in (with_words, MODEL.fit(enum, seed=1), MODEL.fit(data.assign(y=10.0 * data["y"] - 20), seed=1)):
        np.testing.assert_array_equal(fit.draws["x"], expected)
    assert "cut(fair|good)" in with_words.draws
    assert "No row has y = 'none', 'fine'" in " ".join(str(with_words).split())


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (lambda y: WORDS[y], "have no order"),
        (lambda y: pd.Categorical(WORDS[y]), "have no order"),
        (lambda y: y / 2, "whole numbers"),
        (lambda y: 0 * y, "2 to 200 levels, not 1"),
        (lambda y: np.arange(len(y)), "2 to 200 levels, not 300"),
    ],
)
def test_a_bad_response_is_refused(response, message):
    data = graded(300)
    with pytest.raises(mm.DataError, match=message):
        MODEL.fit(data.assign(y=response(data["y"])))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ 0 + x", {}, "take the place of the intercept"),
        ("y ~ x", {"link": "logit", "residual": mm.DP()}, "residual is its link"),
        ("y ~ x", {"priors": {"Intercept": mm.priors.Normal(0, 1)}}, "no 'Intercept'"),
        ("y ~ x", {"priors": {"cut(0|1)": mm.priors.Normal(0, 1)}}, "cannot be given a prior"),
    ],
)
def test_a_bad_model_is_refused(formula, options, message):
    with pytest.raises(mm.ModelError, match=message):
        mm.Model(formula, family="ordinal", **options).fit(graded(50))
