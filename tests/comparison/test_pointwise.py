"""Each row's whole log density, constants and all, against SciPy at the fit's own draws."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

import mismeasure as mm
from mismeasure.plan.parameters import States
from mismeasure.prediction.gamma import UnitGamma
from mismeasure.prediction.residuals import log_spread

pytestmark = pytest.mark.filterwarnings("ignore::mismeasure.ConvergenceWarning")
RNG = np.random.default_rng(0)
X, TRIALS = RNG.normal(3, 2, 40), RNG.integers(2, 9, 40)
AMOUNTS, COUNTS = RNG.gamma(4, 5 * np.exp(0.2 * X)), RNG.poisson(RNG.gamma(2, np.exp(0.2 * X)))
SUCCESSES, GRADES = RNG.binomial(TRIALS, RNG.beta(2, 2, 40)), np.digitize(X + RNG.normal(0, 2, 40), [1, 3, 5])


def student(p, mean):
    return stats.t(p["df(y)"], mean, p["sd(y)"] * np.sqrt(1 - 2 / p["df(y)"]))


def between(law, p):
    cuts = np.hstack([p[f"cut({k}|{k + 1})"] for k in range(3)])
    cuts = np.pad(cuts, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
    return np.log(law.cdf(cuts[:, GRADES + 1]) - law.cdf(cuts[:, GRADES]))


def dispersion(p):
    return p["dispersion(y)"] * np.exp(2 * p.get("spread(y) ~ x", 0) * (X - X.mean()))


def negative_binomial(p, eta):
    return stats.nbinom.logpmf(COUNTS, 1 / dispersion(p), 1 / (1 + dispersion(p) * np.exp(eta)))


def beta_binomial(p, eta):
    return stats.betabinom.logpmf(SUCCESSES, TRIALS, *special.expit([eta, -eta]) / dispersion(p))


def gamma(p, eta):
    return stats.gamma.logpdf(AMOUNTS, 1 / dispersion(p), scale=np.exp(eta) * dispersion(p))


BINOMIAL, ORDINAL = {"family": "binomial", "trials": "n"}, {"family": "ordinal"}
CASES = {
    "normal": ({}, AMOUNTS, lambda p, eta: stats.norm.logpdf(AMOUNTS, eta, p["sd(y)"])),
    "log link": ({"link": "log"}, AMOUNTS, lambda p, eta: stats.norm.logpdf(AMOUNTS, np.exp(eta), p["sd(y)"])),
    "t": ({"residual": mm.StudentT()}, AMOUNTS, lambda p, eta: student(p, eta).logpdf(AMOUNTS)),
    "gamma": ({"family": "gamma"}, AMOUNTS, gamma),
    "poisson": ({"family": "poisson"}, COUNTS, lambda p, eta: stats.poisson.logpmf(COUNTS, np.exp(eta))),
    "negative binomial": ({"family": "negative_binomial"}, COUNTS, negative_binomial),
    "probit": (
        {"family": "bernoulli", "link": "probit"},
        COUNTS % 2,
        lambda p, eta: stats.bernoulli.logpmf(COUNTS % 2, special.ndtr(eta)),
    ),
    "binomial": (BINOMIAL, SUCCESSES, lambda p, eta: stats.binom.logpmf(SUCCESSES, TRIALS, special.expit(eta))),
    "beta-binomial": (BINOMIAL | {"dispersion": True}, SUCCESSES, beta_binomial),
    "ordinal probit": (ORDINAL, GRADES, lambda p, eta: between(stats.norm(eta), p)),
    "ordinal logit": (ORDINAL | {"link": "logit"}, GRADES, lambda p, eta: between(stats.logistic(eta), p)),
    "ordinal t": (ORDINAL | {"residual": mm.StudentT()}, GRADES, lambda p, eta: between(student(p, eta), p)),
}
for name in ("gamma", "negative binomial", "beta-binomial"):
    CASES[f"{name}, spread"] = (CASES[name][0] | {"spread": "linear"}, *CASES[name][1:])


def short_fit(options, y):
    return mm.Model("y ~ x", **options).fit({"x": X, "y": y, "n": TRIALS}, seed=1, chains=1, draws=10, threads=1)


@pytest.mark.parametrize("name", CASES)
def test_a_familys_log_density_is_scipys(name):
    options, y, log_density = CASES[name]
    fit = short_fit(options, y)
    p = {name: draws.T for name, draws in fit.draws.items()}
    found = np.hstack(list(fit._pointwise.in_parts(fit._estimate.sample.states[0], fit._pointwise.units)))
    np.testing.assert_allclose(found, log_density(p, p.get("Intercept", 0) + p["x"] * X), rtol=0, atol=1e-6)


@pytest.mark.parametrize("power", [-30, -0.7, 0.4, 1, 2.5])
def test_a_generalised_gamma_is_scipys_with_the_predictors_mean(power):
    """So are its predictions. The lowest power is held up, to keep the variance finite."""
    priors = {"power(y)": mm.priors.Fixed(power)}
    fit = short_fit({"family": "gamma", "measured": {"x": mm.Known("x", 0)}, "priors": priors}, AMOUNTS)
    p, estimate = {name: draws.T for name, draws in fit.draws.items()}, fit._estimate
    states = estimate.sample.states[0]
    spread = log_spread(estimate.plan, "y", States(estimate.plan.problem, states), estimate.data, {"x": X})
    dispersions = p["dispersion(y)"] * np.exp(2 * spread)
    powers = np.maximum(power, -0.4 / dispersions)
    shapes = 1 / (powers**2 * dispersions)
    scales = 1 / stats.gengamma.mean(shapes, powers)
    expected = stats.gengamma.logpdf(AMOUNTS, shapes, powers, scale=scales * np.exp(p["Intercept"] + p["x"] * X))
    found = np.hstack(list(fit._pointwise.in_parts(states, fit._pointwise.units)))
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4)
    factor, law = UnitGamma(dispersions, power), stats.gengamma(shapes, powers, scale=scales)
    np.testing.assert_allclose(factor.variance, law.var(), rtol=1e-6)
    np.testing.assert_allclose(factor.at(np.array(0.2)), law.ppf(0.2 if power > 0 else 0.8), rtol=1e-6)


@pytest.mark.parametrize("spread", ["constant", "linear"])
@pytest.mark.parametrize("law", [mm.Gaussian(), mm.DP(), mm.SplineDensity(), mm.WeightedDP()], ids=repr)
def test_a_flexible_residuals_density_integrates_to_one(law, spread):
    fit, (at, step) = short_fit({"residual": law, "spread": spread}, AMOUNTS), np.linspace(-9, 9, 6_000, retstep=True)
    pointwise = fit._pointwise
    copies = pointwise.problem.of_rows(np.full(len(at), X.argmax()), np.array([0, len(at)]))
    pointwise.problem = replace(copies, equations=(replace(copies.equations[0], outcome=np.sinh(at)),))
    pointwise.sizes = np.ones(len(at), int)
    densities = np.exp(np.hstack(list(pointwise.in_parts(fit._estimate.sample.states[0], np.arange(len(at))))))
    np.testing.assert_allclose(densities @ np.cosh(at) * step * AMOUNTS.std(), 1, atol=1e-4)


def test_two_responses_have_the_density_of_the_first_and_of_what_the_second_adds():
    model = mm.Model("a + b ~ 1", residual=mm.StudentT())
    fit = model.fit({"a": X, "b": AMOUNTS}, seed=1, chains=1, draws=10, threads=1)
    p = {name: draws.T for name, draws in fit.draws.items()}
    first, correlation = X - p["a ~ Intercept"], p["corr(a, b)"]
    second = AMOUNTS - p["b ~ Intercept"] - correlation * p["sd(b)"] / p["sd(a)"] * first
    own = (
        {"df(y)": p["df(a)"], "sd(y)": p["sd(a)"]},
        {"df(y)": p["df(b)"], "sd(y)": p["sd(b)"] * np.sqrt(1 - correlation**2)},
    )
    found = np.hstack(list(fit._pointwise.in_parts(fit._estimate.sample.states[0], fit._pointwise.units)))
    np.testing.assert_allclose(found, student(own[0], 0).logpdf(first) + student(own[1], 0).logpdf(second), atol=1e-6)
