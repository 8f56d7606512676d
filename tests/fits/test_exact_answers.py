"""Whole fits against answers that need no MCMC."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from checks import assert_mean
from scenarios import study
from scipy import special, stats

import mismeasure as mm
from mismeasure import priors

NORMAL = mm.Gaussian()


def test_joint_and_fixed_priors_give_the_conjugate_posterior():
    rng = np.random.default_rng(0)
    a, b, c = rng.normal([[10], [-3], [0]], [[2], [0.1], [1]], (3, 30))
    y = 1 + a - 4 * b + 0.5 * c + rng.normal(0, 2, 30)
    mean, cov = np.array([0.5, -3, 2]), np.array([[1, 0.6, 0], [0.6, 4, 0], [0, 0, 9]])
    given = {
        ("a", "b"): priors.MultivariateNormal(mean[:2], cov[:2, :2]),
        "Intercept": priors.Normal(2, 3),
        "c": priors.Fixed(0.5),
        "sd(y)": priors.Fixed(2),
    }
    fit = mm.Model("y ~ a + b + c", priors=given).fit({"y": y, "a": a, "b": b, "c": c}, seed=1, draws=5_000)
    design = np.column_stack([a, b, np.ones(30)])
    posterior = np.linalg.inv(np.linalg.inv(cov) + design.T @ design / 4)
    centre = posterior @ (np.linalg.solve(cov, mean) + design.T @ (y - 0.5 * c) / 4)
    for name, expected, variance in zip(["a", "b", "Intercept"], centre, np.diag(posterior), strict=True):
        assert_mean(fit.draws[name], expected)
        assert_mean((fit.draws[name] - expected) ** 2, variance)
    assert (fit.draws["c"] == 0.5).all()
    np.testing.assert_allclose(fit.draws["sd(y)"], 2)
    assert fit.converged


@pytest.mark.parametrize("error", [NORMAL, mm.Mixture(1, scale=priors.Exponential(1))], ids=["pooled", "one by one"])
def test_logistic_regression_with_gaps_and_a_shift_matches_quadrature(error):
    """The slope, the shift and the error's sd are free; x is integrated out on a grid of its own."""
    data = study(3, 25, "bernoulli", shift=0.5)
    data["w2"][:6] = data["w1"][5:8] = np.nan
    given = {
        "x": priors.Normal(0, 1),
        "shift(w2)": priors.Normal(0, 0.5),
        ("Intercept", "x ~ Intercept"): priors.Fixed(0.1),
        "sd(x)": priors.Fixed(1),
    } | ({"error_sd(x)": priors.Exponential(1)} if error == NORMAL else {})
    measured = {"x": mm.Replicates("w1", "w2", error=error, variance="constant", shift="first")}
    model = mm.Model("y ~ x", family="bernoulli", measured=measured, latent={"x": mm.Latent(NORMAL)}, priors=given)
    fit = model.fit(data, seed=1, draws=5_000)

    slope, shift, sd, x = np.ix_(*(np.linspace(*e, 45) for e in [(-3, 4), (-1, 2), (0.3, 2.2), (-5, 5)]))
    log_density = stats.norm.logpdf(slope) + stats.norm.logpdf(shift, 0, 0.5) - sd
    means = []
    for y, w1, w2 in zip(data["y"], data["w1"], data["w2"], strict=True):
        readings = np.nan_to_num(stats.norm.pdf(w1, x, sd), nan=1) * np.nan_to_num(
            stats.norm.pdf(w2, x + shift, sd), nan=1
        )
        joint = special.expit((2 * y - 1) * (0.1 + slope * x)) * (stats.norm.pdf(x, 0.1) * readings)
        log_density = log_density + np.log(joint.sum(3, keepdims=True))
        means.append((joint * x).sum(3, keepdims=True) / joint.sum(3, keepdims=True))
    weights = special.softmax(log_density)
    for name, values in {"x": slope, "shift(w2)": shift, "error_sd(x)": sd}.items():
        assert_mean(fit.draws[name], (weights * values).sum())
        assert_mean(fit.draws[name] ** 2, (weights * values**2).sum())
    found = fit.true_values("x")
    errors = (found["mean"] - [(weights * each).sum() for each in means]) / found["sd"] * np.sqrt(1_000)
    assert np.abs(errors).max() < 4.5


@pytest.mark.parametrize(
    ("family", "link", "theirs"),
    [
        ("gaussian", "identity", sm.families.Gaussian()),
        ("gaussian", "log", sm.families.Gaussian(sm.families.links.Log())),
        ("bernoulli", "logit", sm.families.Binomial()),
        ("bernoulli", "probit", sm.families.Binomial(sm.families.links.Probit())),
        ("bernoulli", "cloglog", sm.families.Binomial(sm.families.links.CLogLog())),
        ("poisson", "log", sm.families.Poisson()),
        ("negative_binomial", "log", sm.families.NegativeBinomial(alpha=0.5)),
        ("gamma", "log", sm.families.Gamma(sm.families.links.Log())),
    ],
)
@pytest.mark.parametrize("terms", ["x_true + g", "0 + x_true + g", "0 + x_true"])
def test_with_nothing_measured_it_is_the_ordinary_glm(family, link, theirs, terms):
    data = pd.DataFrame(study(1, 3_000, family, link)).assign(g=np.resize(["a", "b", "c"], 3_000))
    # Without an intercept the offset supplies it, so that the model is still true.
    data["o"] = (0 if family == "bernoulli" else 0.5) + 0.05 * data["z"]
    ours = mm.Model(f"y ~ {terms} + offset(o)", family=family, link=link).fit(data, seed=1).summary()
    start = None if link == "identity" else np.zeros(1 if terms == "0 + x_true" else 4)
    reference = smf.glm(f"y ~ {terms}", data, family=theirs, offset=data["o"]).fit(start_params=start)
    ours = ours.loc[reference.params.index]
    assert (np.abs(ours["mean"] - reference.params) < 0.1 * reference.bse + 4 * ours["mcse"]).all()
    np.testing.assert_allclose(ours["sd"], reference.bse, rtol=0.12)
