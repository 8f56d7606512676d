"""Under a link that levels off, slopes stay right however many coefficients there are."""

import numpy as np
import pytest
from checks import assert_recovers
from scipy import special, stats

import mismeasure as mm
from mismeasure.plan import restraint
from mismeasure.run.diagnostics import diagnose

NORMAL = mm.Gaussian()
UNITS = {"logit": 1, "probit": 1.7}
READINGS = {"measured": {"x": mm.Replicates("w1", "w2", error=NORMAL)}, "latent": {"x": mm.Latent(NORMAL)}}


def wide_study(seed, covariates, link="logit", cuts=(0.8,), rows=400):
    """Returns the formula too. On the logit's scale, the slopes of x and v0 are 1.5 and 1."""
    rng = np.random.default_rng(seed)
    x, *exact = rng.normal(size=(covariates + 1, rows))
    noise = rng.logistic(size=rows) if link == "logit" else rng.normal(0, UNITS[link], rows)
    w1, w2 = x + rng.normal(size=(2, rows))
    columns = {f"v{j}": column for j, column in enumerate(exact)}
    data = columns | {"y": np.digitize(1.5 * x + exact[0] + noise, cuts), "x": x, "w1": w1, "w2": w2}
    return f"y ~ x + {' + '.join(columns)}", data


@pytest.mark.parametrize(
    ("family", "link", "options"),
    [
        ("bernoulli", "logit", READINGS),
        ("bernoulli", "logit", {}),
        pytest.param("bernoulli", "logit", {"measured": {"x": mm.Replicates("w1", "w2")}}, marks=pytest.mark.long),
        pytest.param("bernoulli", "probit", READINGS, marks=pytest.mark.long),
        pytest.param("ordinal", "probit", READINGS, marks=pytest.mark.long),
    ],
    ids=["normal laws", "nothing measured", "default laws", "probit", "ordinal"],
)
@pytest.mark.filterwarnings("ignore::mismeasure.ConvergenceWarning")
def test_fifty_idle_covariates_do_not_steepen_the_slopes(family, link, options, monkeypatch):
    formula, data = wide_study(0, 50, link, (-1, 0.8) if family == "ordinal" else (0.8,))
    model = mm.Model(formula, family=family, link=link, **options)
    fit, slope = model.fit(data, seed=1), 1.5 / UNITS[link]
    assert_recovers(fit, x=slope, v0=1 / UNITS[link])
    monkeypatch.setattr(restraint, "SATURATION", {})
    assert model.fit(data, seed=1, chains=2, draws=200).draws["x"].mean() > slope + 3 * fit.draws["x"].std()


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::mismeasure.ConvergenceWarning")
def test_a_steep_predictor_does_not_hide_rows_under_the_log_link(monkeypatch):
    def mean_slope():
        slopes = []
        for seed in range(40):
            formula, data = wide_study(seed, 40, rows=200)
            data["y"] = np.random.default_rng([seed, 1]).normal(np.exp(0.3 * data["x"]))
            slopes.append(mm.Model(formula, link="log").fit(data, seed=seed, chains=2, draws=400).draws["x"].mean())
        return np.mean(slopes), np.std(slopes)

    mean, sd = mean_slope()
    assert abs(mean - 0.3) < sd
    monkeypatch.setattr(restraint, "SATURATION", {})
    assert mean_slope()[0] > 0.3 + 2 * sd


@pytest.mark.long
def test_intervals_cover_when_most_of_a_reading_is_error():
    covered, fits = 0, 100
    for seed in range(fits):
        formula, data = wide_study(seed, 30)
        row = mm.Model(formula, family="bernoulli", **READINGS).fit(data, seed=seed).summary().loc["x"]
        covered += row["lower"] < 1.5 < row["upper"]
    assert covered >= stats.binom.ppf(0.001, fits, 0.95)


def test_the_posterior_is_that_of_the_stated_prior():
    """By importance sampling from the normal prior, which few rows leave close enough."""
    rng, rows = np.random.default_rng(0), 12
    a, b, c = rng.normal(5, 3, (3, rows))
    y = a + rng.normal(0, 3, rows) > 4
    design, rate = np.column_stack([np.ones(rows), a, b, c]), (y.sum() + 0.5) / (rows + 1)
    departures = rng.multivariate_normal(np.zeros(4), 2.5**2 * rows * np.linalg.inv(design.T @ design), 400_000)
    predictors = departures @ design.T
    logs = special.log_expit((2 * y - 1) * (special.logit(rate) + predictors)).sum(1)
    weights = special.softmax(logs - (4 - 2) / 2 * np.log1p(np.mean(predictors**2, 1) * 2 * rate * (1 - rate)))
    expected = weights @ departures[:, 1]
    error = np.linalg.norm(weights * (departures[:, 1] - expected))
    model = mm.Model("y ~ a + b + c", family="bernoulli")
    found = model.fit({"y": y, "a": a, "b": b, "c": c}, seed=1, draws=10_000).draws["a"]
    reach = 4 * np.hypot(error, diagnose(found[None]).mcse[0])
    assert abs(found.mean() - expected) < reach < abs(special.softmax(logs) @ departures[:, 1] - expected) / 3
