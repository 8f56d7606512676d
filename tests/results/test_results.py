import arviz_stats.base
import numpy as np
import pandas as pd
import pytest
from scenarios import default_model, noise, study
from scipy import stats

import mismeasure as mm
from mismeasure import priors

NORMAL = mm.Gaussian()


@pytest.fixture(scope="module")
def data():
    table = pd.DataFrame(study(0, 300), index=[f"id{i % 290}" for i in range(300)])
    table.iloc[:3, table.columns.get_indexer(["w1", "w2"])] = np.nan
    table.iloc[10, table.columns.get_loc("y")] = np.nan
    return table.assign(g=np.resize(["a", "b"], 300))


@pytest.fixture(scope="module")
def fit(data):
    return mm.Model("y ~ x + center(z) + g", measured={"x": mm.Replicates("w1", "w2")}).fit(
        data, seed=1, missing="drop"
    )


def test_summary(fit):
    summary = fit.summary(prob=0.8)
    assert list(summary.columns) == ["mean", "sd", "median", "lower", "upper", "mcse", "ess_bulk", "ess_tail", "r_hat"]
    terms = ["Intercept", "center(z)", "g[T.b]"]
    assert list(summary.index) == [
        *["Intercept", "x", *terms[1:], "sd(y)"],
        *[f"x ~ {term}" for term in terms],
        *["sd(x)", "error_sd(x)", "shift(w1)", "shift(w2)"],
    ]
    draws, theirs = fit.draws["x"], arviz_stats.base.array_stats
    expected = [draws.mean(), draws.std(ddof=1), *np.quantile(draws, [0.5, 0.1, 0.9])]
    expected += [theirs.mcse(draws), theirs.ess(draws), theirs.ess(draws, method="tail", prob=(0.05, 0.95))]
    np.testing.assert_allclose(summary.loc["x"], [*expected, theirs.rhat(draws)], rtol=1e-8)
    np.testing.assert_allclose(fit.draws["shift(w1)"], -fit.draws["shift(w2)"], atol=1e-12)


def test_naive_is_the_regression_on_the_mean_reading(fit, data):
    rows = data.assign(x=data[["w1", "w2"]].mean(axis=1)).dropna()
    design = np.column_stack([np.ones(len(rows)), rows["x"], rows["z"], rows["g"] == "b"])
    naive = fit.naive().summary()
    assert list(naive.index) == ["Intercept", "x", "center(z)", "g[T.b]", "sd(y)"]
    assert abs(naive.at["x", "mean"] - np.linalg.lstsq(design, rows["y"], rcond=None)[0][1]) < 4 * naive.at["x", "mcse"]


def test_print(fit):
    text = " ".join(str(fit).split())
    for words in [
        "y is gaussian, with identity link; its residual is normal",
        "w1, w2 are the true x plus an error that is normal",
        "depends on center(z), g[T.b]",
        "x has no reading in 3 rows",
        "299 rows; dropped 1 row",
        "sd(y): HalfT(df=3",
        "Converged",
    ]:
        assert words in text
    row = next(line for line in str(fit).splitlines() if line.startswith("x   ")).split()
    assert float(row[1]) == pytest.approx(fit.draws["x"].mean(), abs=1e-3)
    assert float(row[5]) == pytest.approx(fit.naive().draws["x"].mean(), abs=1e-3)


def test_true_values_keep_the_index_and_repeat(fit, data):
    found = fit.true_values("x")
    assert found.index.equals(data.dropna(subset="y").index)
    assert list(found.columns) == ["mean", "sd", "lower", "upper"]
    assert found["sd"].iloc[:3].min() > 1.2 * found["sd"].iloc[3:].max()
    pd.testing.assert_frame_equal(fit.true_values("x"), found)


@pytest.mark.parametrize("given", [{}, {"z": 2.0}, {"z": -1, "g": "b"}], ids=str)
def test_the_population_density_averages_over_the_rows(fit, data, given):
    rows, at = data.dropna(subset="y"), np.linspace(-3, 4, 15)
    held = rows.assign(**given)
    design = np.array([np.ones(len(rows)), held["z"] - rows["z"].mean(), held["g"] == "b"])
    means = np.array([fit.draws[f"x ~ {term}"].ravel() for term in ("Intercept", "center(z)", "g[T.b]")]).T @ design
    expected = [stats.norm.pdf(point, means, fit.draws["sd(x)"].reshape(-1, 1)).mean(1) for point in at]
    found = fit.density("x", at=at, given=given)
    assert (np.abs(found["mean"] - np.mean(expected, 1)) < 4 * np.std(expected, 1) / np.sqrt(500) + 1e-4).all()
    np.testing.assert_allclose(found["upper"], np.quantile(expected, 0.975, axis=1), rtol=0.1, atol=1e-3)


def test_the_density_of_a_later_variable_takes_in_the_earlier_one():
    data = study(0, 100)
    given = {"b ~ a": 2, "sd(a)": 1, "sd(b)": 0.5, "a ~ Intercept": 1, "b ~ Intercept": 0}
    model = mm.Model(
        "y ~ a + b",
        measured={"a": mm.Replicates("w1", "w2"), "b": mm.Replicates("z", "x_true")},
        priors={name: priors.Fixed(value) for name, value in given.items()},
    )
    found = model.fit(data, seed=1).density("b")
    np.testing.assert_allclose(found["mean"], stats.norm.pdf(found["x"], 2, np.sqrt(4.25)), rtol=1e-6)


def test_a_student_t_density():
    fit = mm.Model("y ~ z", residual=mm.StudentT(3), priors={"sd(y)": priors.Fixed(2)}).fit(study(0, 50), seed=1)
    found = fit.density("y", of="residual")
    np.testing.assert_allclose(found["mean"], stats.t.pdf(found["x"], 3, scale=2 / np.sqrt(3)), rtol=1e-3)


def test_a_two_peaked_error_density_is_found_and_centred():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    readings = {f"w{j}": x + 0.28**0.5 * noise("two_peaked", rng, 400) for j in range(4)}
    model = mm.Model("y ~ x", family="bernoulli", measured={"x": mm.Replicates(*readings)})
    found = model.fit(readings | {"y": x + rng.logistic(size=400) > 0}, seed=1).density("x", of="error")
    truth = 0.6 * stats.norm.pdf(found["x"], -0.4, 0.2) + 0.4 * stats.norm.pdf(found["x"], 0.6, 0.2)
    step = found["x"].diff().mean()
    assert found["mean"].sum() * step == pytest.approx(1, abs=0.01)
    assert abs((found["x"] * found["mean"]).sum() * step) < 0.01
    assert np.abs(found["mean"] - truth).sum() * step < 0.15


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda fit: fit.true_values("z"), mm.ModelError, "not a measured variable"),
        (lambda fit: fit.summary(prob=95), mm.ModelError, "between 0 and 1"),
        (lambda fit: fit.density("x", of="residual"), mm.ModelError, "belongs to the response"),
        (lambda fit: fit.density("x", of="noise"), mm.ModelError, "of must be"),
        (lambda fit: fit.density("x", at=[np.nan]), mm.ModelError, "finite"),
        (lambda fit: fit.density("x", given={"zz": 1}), mm.ModelError, "Did you mean 'z'"),
        (lambda fit: fit.density("x", given={"g": "c"}), mm.DataError, "levels are 'a', 'b'"),
    ],
)
def test_bad_requests(fit, call, error, message):
    with pytest.raises(error, match=message):
        call(fit)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"X": priors.Normal(0, 1)}, "Did you mean 'x'"),
        ({"sd(x)": priors.HalfT(3, 1)}, "derived from the mixture"),
        ({"x": priors.Exponential(1)}, "is a coefficient"),
        ({"dispersion(y)": priors.Fixed(0)}, "is a spread"),
        ({"shift(w1)": priors.Fixed(0)}, "sum to zero"),
        ({"x": priors.Fixed(0), ("x", "z"): priors.Normal(0, 1)}, "more than one prior"),
        ({("x", "z"): priors.MultivariateNormal([0], [[1]])}, "1 means, not 2"),
    ],
)
def test_priors_that_do_not_suit_are_refused(given, message):
    with pytest.raises(mm.ModelError, match=message):
        default_model("poisson", priors=given).fit(study(0, 50, "poisson"))


def test_berkson_densities_with_exact_rows_and_units():
    rng = np.random.default_rng(0)
    units, assigned, sds = np.arange(40).repeat(2), rng.normal(5, 0.1, 40), np.resize([0.05, 0.02], 40)
    data = {"id": units, "w": assigned[units], "sd": sds[units], "y": rng.normal(size=80)}
    found = mm.Model("y ~ x", measured={"x": mm.Berkson("w", "sd", by="id")}).fit(data, seed=1).density("x")
    expected = stats.norm.pdf(found["x"].to_numpy()[:, None], assigned, sds).mean(1)
    np.testing.assert_allclose(found["mean"], expected, atol=0.01 * expected.max())
    data["sd"] = np.resize([0.05, 0], 80)
    error = mm.Model("y ~ x", measured={"x": mm.Berkson("w", "sd")}).fit(data, seed=1).density("x", of="error")
    np.testing.assert_allclose(error["mean"], stats.norm.pdf(error["x"], 0, 0.05), rtol=1e-9)


@pytest.mark.parametrize(("term", "cause"), [("x:z", "an interaction"), ("I(x**2)", "a curve")])
def test_a_response_that_is_not_linear_in_true_values_has_no_density(term, cause):
    measured = {"x": mm.Known("w1", 0.8), "y": mm.Known("y", 0.3)}
    model = mm.Model(f"y ~ {term}", measured=measured, residual=NORMAL, latent={"x": mm.Latent(NORMAL)})
    with pytest.raises(mm.ModelError, match=cause):
        model.fit(study(0, 40), seed=1).density("y")
