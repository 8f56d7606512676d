import numpy as np
import pytest
from checks import assert_mean, assert_recovers

import mismeasure as mm
from mismeasure import priors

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
