import numpy as np
import pytest
from checks import assert_mean, assert_recovers
from scenarios import noise

import mismeasure as mm
from mismeasure import priors

NORMAL = mm.Gaussian()
SCALE = np.array([[2, 0.5, 0], [0.5, 1, -0.3], [0, -0.3, 30]])
COEFFICIENTS = tuple(f"{y} ~ {term}" for y in "abc" for term in ("Intercept", "x"))


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    x = rng.normal(size=25)
    a, b, c = rng.multivariate_normal([0, 0, 0], [[1, 0.6, 2], [0.6, 1, -1], [2, -1, 25]], 25).T + np.outer(
        [1, 0, -3], x
    )
    return {"a": a, "b": b, "c": c, "x": x, "w": rng.normal(x, 0.4), "bar": rng.uniform(0.2, 0.6, 25)}


@pytest.mark.parametrize("sampler", [None, "brown"])
def test_flat_coefficients_give_the_inverse_wishart_posterior(data, sampler):
    given = {"cov": priors.InverseWishart(6, SCALE), COEFFICIENTS: priors.Normal(0, 1e3)}
    draws = mm.Model("a + b + c ~ x", priors=given).fit(data, seed=1, draws=3_000, sampler=sampler).draws
    design, responses = np.column_stack([np.ones(25), data["x"]]), np.column_stack([data[name] for name in "abc"])
    fitted = np.linalg.lstsq(design, responses, rcond=None)[0]
    residuals = responses - design @ fitted
    expected = (SCALE + residuals.T @ residuals) / (6 + 25 - 2 - 3 - 1)
    for k, y in enumerate("abc"):
        assert_mean(draws[f"sd({y})"] ** 2, expected[k, k])
        assert_mean(draws[f"{y} ~ x"], fitted[1, k])
        assert_mean((draws[f"{y} ~ x"] - fitted[1, k]) ** 2, expected[k, k] * np.linalg.inv(design.T @ design)[1, 1])
        for j, other in enumerate("abc"[:k]):
            assert_mean(draws[f"corr({other}, {y})"] * draws[f"sd({y})"] * draws[f"sd({other})"], expected[j, k])


@pytest.mark.parametrize("responses", [{}, {"a": mm.Known("a", "bar"), "c": mm.Known("c", 2)}], ids=["1", "2"])
def test_browns_algorithms_agree_with_the_default_sampler(data, responses):
    model = mm.Model(
        "a + b + c ~ x",
        measured={"x": mm.Known("w", 0.4)} | responses,
        latent={"x": priors.Normal(0, 1)},
        error_corr={("a", "c"): -0.5} if responses else {},
        priors={"cov": priors.InverseWishart(6, SCALE)},
    )
    default, brown = (model.fit(data, seed=1, draws=3_000, sampler=each).summary() for each in (None, "brown"))
    assert (np.abs(default["mean"] - brown["mean"]) < 4 * np.hypot(default["mcse"], brown["mcse"])).all()
    np.testing.assert_allclose(default["sd"], brown["sd"], rtol=0.1)


def test_default_priors_recover_slopes_and_a_high_correlation():
    rng = np.random.default_rng(0)
    x = rng.normal(size=800)
    a, b = rng.multivariate_normal([0, 0], [[1, -1.9], [-1.9, 4]], 800).T + np.outer([1, 2], x)
    fit = mm.Model("a + b ~ x", measured={"x": mm.Known("w", 0.3)}).fit(
        {"a": a, "b": b, "w": rng.normal(x, 0.3)}, seed=1
    )
    assert_recovers(fit, **{"a ~ x": 1, "b ~ x": 2, "sd(b)": 2, "corr(a, b)": -0.95})
    assert fit.naive().draws["corr(a, b)"].mean() > -0.85


@pytest.mark.long
def test_skewed_residuals_do_not_pass_for_curvature():
    rng, rows = np.random.default_rng(0), 1_500
    x, first, second = noise("skewed", rng, (3, rows))
    w1, w2 = x + rng.normal(size=(2, rows))
    data = {"a": 0.7 * x + 0.6 * first, "b": -0.5 * x + 0.3 * x**2 + 0.3 * first - 0.4 * second, "w1": w1, "w2": w2}
    truth = {"a ~ x": 0.7, "a ~ I(x ** 2)": 0, "b ~ x": -0.5, "b ~ I(x ** 2)": 0.3, "corr(a, b)": 0.6}
    fit = mm.Model("a + b ~ x + I(x**2)", measured={"x": mm.Replicates("w1", "w2")}).fit(data, seed=1)
    assert_recovers(fit, **truth)
    normal = {"measured": {"x": mm.Replicates("w1", "w2", error=NORMAL)}, "latent": {"x": mm.Latent(NORMAL)}}
    rigid = mm.Model("a + b ~ x + I(x**2)", residual=NORMAL, **normal).fit(data, seed=1).draws["a ~ I(x ** 2)"]
    assert rigid.mean() > 3.5 * rigid.std()  # so it fails what the default has passed


@pytest.mark.parametrize("law", [NORMAL, mm.Mixture(2)], ids=str)
def test_each_response_has_a_spread_of_its_own(law, tmp_path):
    """In group 1, a's noise is twice as large and what b adds to it half as large."""
    rng, rows = np.random.default_rng(0), 2_000
    g = np.arange(rows) % 2
    a, own = rng.normal(0, [1 + g, 2 - g])
    data = {"a": rng.normal(a, 0.2), "b": rng.normal(0.5 * a + own, 0.2), "g": g}
    measured = {name: mm.Known(name, 0.2) for name in "ab"}
    fit = mm.Model("a + b ~ g", measured=measured, residual=law, spread="linear").fit(data, seed=1)
    assert_recovers(fit, **{"spread(a) ~ g": np.log(2), "spread(b) ~ g": -np.log(2)})
    fit.save(tmp_path / "fit.nc")
    fit, at = mm.load(tmp_path / "fit.nc"), np.linspace(-12, 12, 97)
    replicated = fit.posterior_predictive(100)
    for group, variance, covariance in ((0, 4.25, 0.5), (1, 2, 2)):
        reach = 4 * np.sqrt(2 / (rows / 2))
        for of in ("true", "residual"):
            density = fit.density("b", of, at, given={"g": group})["mean"]
            assert np.average(at**2, weights=density) == pytest.approx(variance, rel=reach)
        found = np.cov(*(replicated[name][:, g == group].ravel() for name in "ab"))
        assert found[1, 1] == pytest.approx(variance + 0.04, rel=reach)
        assert found[0, 1] == pytest.approx(covariance, abs=reach * np.sqrt(found[0, 0] * found[1, 1]))


def test_simulated_responses_have_their_own_spreads():
    model, g = mm.Model("a + b ~ 0 + g", spread="linear"), np.arange(20_000) % 2
    truth = {"a ~ g": 0, "b ~ g": 0, "sd(a)": 1, "sd(b)": 1, "corr(a, b)": 0, "spread(a) ~ g": 1, "spread(b) ~ g": -1}
    drawn = model.simulate(truth, {"g": g}, seed=1)
    np.testing.assert_allclose(np.log(drawn.groupby("g")[["a", "b"]].std()), [[-0.5, 0.5], [0.5, -0.5]], atol=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priors": {}}, "InverseWishart"),
        ({"latent": {}}, "fixed prior"),
        ({"residual": mm.StudentT(), "priors": {}}, "Gaussian"),
        ({"measured": {"x": mm.Replicates("w", "x")}}, "Known or Berkson"),
        ({"measured": {"x": mm.Known("w", 1), "a": mm.Known("a", 1)}, "error_corr": {("x", "a"): 0.3}}, "correlated"),
    ],
)
def test_browns_sampler_is_refused_outside_his_theorem(data, options, message):
    covered = {
        "measured": {"x": mm.Known("w", 0.4)},
        "latent": {"x": priors.Normal(0, 1)},
        "priors": {"cov": priors.InverseWishart(2, 1)},
    }
    with pytest.raises(mm.ModelError, match=message):
        mm.Model("a ~ x", **covered | options).fit(data, sampler="brown")


def test_multivariate_ess_and_the_central_limit_covariance(data):
    """With the spread fixed by its prior, Brown's sampler draws the coefficients independently."""
    model = mm.Model("a ~ x", priors={"sd(a)": priors.GammaPrecision(1e6, 1e6)})
    fit = model.fit(data, seed=1, draws=40_000, sampler="brown")
    names = ["Intercept", "x"]
    posterior = np.cov([fit.draws[name].ravel() for name in names])
    # 800 batches estimate a variance to 5%.
    np.testing.assert_allclose(fit.clt_eigenvalues(names), np.linalg.eigvalsh(posterior), rtol=0.2)
    assert fit.multivariate_ess() == pytest.approx(160_000, rel=0.12)


def test_multivariate_ess_sees_autocorrelation_and_skips_what_is_redundant(data):
    fit = mm.Model("a ~ x", measured={"x": mm.Replicates("w", "x")}).fit(data, seed=1, draws=10_000)
    assert len(fit.clt_eigenvalues()) == len(fit.draws) - 1  # the two shifts sum to zero
    by_mcse = (fit.draws["x"].std() / fit.summary().at["x", "mcse"]) ** 2
    assert fit.multivariate_ess(["x"]) == pytest.approx(by_mcse, rel=0.3)
