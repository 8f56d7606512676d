"""Each kind of measurement against its likelihood, written here in the user's units and integrated on a grid.

The slope b, the scatter s and sometimes a third parameter are free. Unless a test says otherwise, y = 0.5 + b x + s e,
and x is normal with mean 0.2 and sd 1.
"""

import numpy as np
import pytest
from checks import assert_mean
from scipy import special, stats
from scipy.stats import norm

import mismeasure as mm
from mismeasure import priors

NORMAL = mm.Gaussian()
ROWS = 12
B, S = np.linspace(-2.5, 4.5, 71)[:, None, None], np.linspace(0.02, 3.5, 88)[None, :, None]
X = np.linspace(-6, 6, 241)
POPULATION = norm.pdf(X, 0.2) * (X[1] - X[0])
FREE = {"x": priors.Normal(1, 0.7), "sd(y)": priors.GammaPrecision(3, 1), "Intercept": priors.Fixed(0.5)}
FIXED_POPULATION = {"x ~ Intercept": priors.Fixed(0.2), "sd(x)": priors.Fixed(1)}


@pytest.fixture
def d():
    rng = np.random.default_rng(0)
    x, (sx, sy) = rng.normal(0.2, 1, ROWS), rng.uniform(0.4, 1, (2, ROWS))
    y = 0.5 + x + rng.normal(0, 0.6, ROWS)
    return {"w": rng.normal(x, sx), "w2": rng.normal(x, sx), "y": rng.normal(y, sy), "sx": sx, "sy": sy, "true": x}


def fit(data, measured, formula="y ~ x", given=FREE | FIXED_POPULATION, sampler=None, draws=3_000, **options):
    if "latent" not in options and any("x" in name for name in given if name not in FREE):
        options["latent"] = {"x": mm.Latent(NORMAL)}
    model = mm.Model(formula, measured=measured, priors=given, **{"residual": NORMAL} | options)
    return model.fit(data, seed=1, draws=draws, sampler=sampler)


def assert_posterior(draws, likelihoods, slope="x", scatter="sd(y)"):
    """`likelihoods` holds an array over (b, s, 1) for each independent part of the data. Returns the weights."""
    log_prior = norm.logpdf(B, 1, 0.7) + stats.gamma.logpdf(S**-2, 3) - 3 * np.log(S)
    weights = special.softmax(log_prior + sum(np.log(each + 1e-300) for each in likelihoods))
    for name, values in {slope: B, scatter: S}.items():
        assert_mean(draws[name], (weights * values).sum())
        assert_mean(draws[name] ** 2, (weights * values**2).sum())
    return weights


def over_x(*factors):
    return np.prod(np.broadcast_arrays(*factors), axis=0).sum(-1, keepdims=True)


def line(y, extra_sd=0.0, x=X):
    return norm.pdf(y, 0.5 + B * x, np.hypot(S, extra_sd))


def pair(first, second, variances, covariance):
    """The bivariate normal density of two deviations."""
    slope = covariance / variances[0]
    return norm.pdf(first, 0, np.sqrt(variances[0])) * norm.pdf(
        second, slope * first, np.sqrt(variances[1] - slope * covariance)
    )


@pytest.mark.parametrize("rho", [-0.8, 0.0, 0.8])
@pytest.mark.parametrize("option", ["error_corr", "error_cov"])
def test_correlated_errors_match_the_closed_form(d, rho, option):
    covariances = rho * d["sx"] * d["sy"]
    links = {option: {("y", "x"): rho if option == "error_corr" else "c"}}
    result = fit(d | {"c": covariances}, {"x": mm.Known("w", "sx"), "y": mm.Known("y", "sy")}, **links)
    rows = zip(d["w"], d["y"], d["sx"], d["sy"], covariances, strict=True)
    assert_posterior(
        result.draws,
        [pair(w - 0.2, y - 0.5 - 0.2 * B, (1 + sx**2, B**2 + S**2 + sy**2), B + c) for w, y, sx, sy, c in rows],
    )


def test_exact_rows_missing_readings_and_the_true_response(d):
    d["sx"][:3], d["sy"][2:5], d["w"][6], d["y"][7] = 0, 0, np.nan, np.nan
    result = fit(d, {"x": mm.Known("w", "sx"), "y": mm.Known("y", "sy")})
    likelihoods = []
    for w, y, sx, sy in zip(d["w"], d["y"], d["sx"], d["sy"], strict=True):
        if not np.isnan(y):
            reading = 1 if np.isnan(w) else norm.pdf(w, X, sx or 1)
            likelihoods.append(line(y, sy, w) if sx == 0 else over_x(POPULATION, reading, line(y, sy)))
    weights = assert_posterior(result.draws, likelihoods)
    assert (result.true_values("x")[:3].to_numpy() == [[w, 0, w, w] for w in d["w"][:3]]).all()
    found = result.true_values("y").iloc[0]
    shrunk = d["y"][0] + (0.5 + B * d["w"][0] - d["y"][0]) * d["sy"][0] ** 2 / (d["sy"][0] ** 2 + S**2)
    assert abs(found["mean"] - (weights * shrunk).sum()) < 4 * found["sd"] / np.sqrt(1_000)


def test_limits_on_both_axes_with_and_without_error_bars(d):
    x_side, y_side = np.resize([1, 0, -1, 0], ROWS), np.resize([1, -1, 0], ROWS)
    d["sx"][:4:2], d["sy"][:2] = [0, np.nan], [np.nan, 0]
    # On the grid, a hard limit must fall between two points.
    d["w"][:4:2] = np.round(d["w"][:4:2] * 20) / 20 + 0.025
    flags = {"xu": x_side > 0, "xl": x_side < 0, "yu": y_side > 0, "yl": y_side < 0}
    measured = {
        "x": mm.Known("w", "sx", upper_limit="xu", lower_limit="xl"),
        "y": mm.Known("y", "sy", upper_limit="yu", lower_limit="yl"),
    }
    likelihoods = []
    for w, y, sx, sy, a, b in zip(d["w"], d["y"], *np.nan_to_num([d["sx"], d["sy"]]), x_side, y_side, strict=True):
        reading = special.ndtr(a * (w - X) / (sx + 1e-9)) if a else norm.pdf(w, X, sx)
        response = special.ndtr(b * (y - 0.5 - B * X) / np.hypot(S, sy)) if b else line(y, sy)
        likelihoods.append(over_x(POPULATION, reading, response))
    assert_posterior(fit(d | flags, measured).draws, likelihoods)


def test_a_limit_beside_a_correlated_error(d):
    upper = np.arange(ROWS) % 2 == 0
    measured = {"x": mm.Known("w", "sx"), "y": mm.Known("y", "sy", upper_limit="upper")}
    likelihoods = []
    for w, y, sx, sy, is_limit in zip(d["w"], d["y"], d["sx"], d["sy"], upper, strict=True):
        law = norm(0.5 + B * X - 0.7 * sy / sx * (w - X), np.sqrt(S**2 + 0.51 * sy**2))
        likelihoods.append(over_x(POPULATION, norm.pdf(w, X, sx), law.cdf(y) if is_limit else law.pdf(y)))
    assert_posterior(fit(d | {"upper": upper}, measured, error_corr={("x", "y"): -0.7}).draws, likelihoods)


def test_unequal_bars_and_their_limits(d):
    upper, likelihoods = np.arange(ROWS) < 3, []
    for w, y, below, is_limit in zip(d["w"], d["y"], d["sx"], upper, strict=True):
        if is_limit:  # the two pieces, integrated over readings up to w
            reading = np.where(w < X, 0.3 * norm.cdf(w, X, 0.3), 0.15 + below * (norm.cdf(w, X, below) - 0.5))
        else:
            reading = np.exp(-0.5 * ((X - w) / np.where(w > X, below, 0.3)) ** 2)
        likelihoods.append(over_x(POPULATION, reading, line(y)))
    assert_posterior(
        fit(d | {"upper": upper}, {"x": mm.Known("w", ("sx", 0.3), upper_limit="upper")}).draws, likelihoods
    )


def test_a_reliability(d):
    sd = np.sqrt(0.3 * d["w"].var(ddof=1))
    likelihoods = [over_x(POPULATION, norm.pdf(w, X, sd), line(y)) for w, y in zip(d["w"], d["y"], strict=True)]
    assert_posterior(fit(d, {"x": mm.Known("w", reliability=0.7)}).draws, likelihoods)


def test_a_prior_on_the_error_sd_with_a_given_correlation(d):
    """Here the grid's second axis is the error's sd."""
    given = FREE | FIXED_POPULATION | {"sd(y)": priors.Fixed(0.6)}
    measured = {"x": mm.Known("w", priors.GammaPrecision(3, 1)), "y": mm.Known("y", "sy")}
    result = fit(d, measured, given=given, error_corr={("x", "y"): 0.5})
    likelihoods = [
        pair(w - 0.2, y - 0.5 - 0.2 * B, (1 + S**2, B**2 + 0.36 + sy**2), B + 0.5 * S * sy)
        for w, y, sy in zip(d["w"], d["y"], d["sy"], strict=True)
    ]
    assert_posterior(result.draws, likelihoods, scatter="error_sd(x)")


@pytest.mark.parametrize("sampler", [None, "brown"])
def test_berkson(d, sampler):
    result = fit(d, {"x": mm.Berkson("w", "sx")}, given=FREE | {"Intercept": priors.Normal(0.5, 1e-4)}, sampler=sampler)
    assert_posterior(result.draws, [line(y, B * sx, w) for w, y, sx in zip(d["w"], d["y"], d["sx"], strict=True)])


def test_berkson_with_classical_error(d):
    result = fit(d, {"x": mm.Berkson("w", 0.5, classical_sd="sx")})
    rows = zip(d["w"], d["y"], d["sx"], strict=True)
    assert_posterior(result.draws, [over_x(POPULATION, norm.pdf(w, X, sx), line(y, 0.5 * B)) for w, y, sx in rows])


@pytest.mark.parametrize("form", ["one reading repeated", "a reading a row", "long format"])
def test_rows_that_share_a_true_value(d, form):
    units = np.array([3, 1, 3, 0, 1, 2, 3, 4, 5, 0, 6, 3])
    first = np.unique(units, return_index=True)[1][units]
    data = d | {"id": units, "sx": np.full(ROWS, 0.7)}
    data["w"], data["y"] = (
        d["w"][first] if form == "one reading repeated" else d["w"],
        d["y"][first] if form == "long format" else d["y"],
    )
    result = fit(data, {"x": mm.Known("w", "sx", by="id")})
    parts = [
        [
            POPULATION,
            *(norm.pdf(w, X, 0.7) for w in np.unique(data["w"][units == unit])),
            *(line(y) for y in np.unique(data["y"][units == unit])),
        ]
        for unit in range(7)
    ]
    weights = assert_posterior(result.draws, [over_x(*each) for each in parts])
    found = result.true_values("x")
    assert list(found.index) == [3, 1, 0, 2, 4, 5, 6]
    expected = [(weights * over_x(X, *each) / (over_x(*each) + 1e-300)).sum() for each in parts]
    assert (np.abs(found["mean"].sort_index() - expected) < 4.5 * found["sd"].sort_index() / np.sqrt(1_000)).all()


LOG_POPULATION = {"log(x) ~ Intercept": priors.Fixed(0.2), "sd(log(x))": priors.Fixed(1)}


def test_a_power_law_on_additive_readings_that_go_negative(d):
    readings = np.exp(d["true"]) + 2 * (d["w"] - d["true"])
    readings[0] = -0.8
    given = {"log10(x)": FREE["x"], "sd(y)": FREE["sd(y)"], "Intercept": FREE["Intercept"]} | LOG_POPULATION
    result = fit(d | {"w": readings}, {"x": mm.Known("w", 1.5)}, "y ~ log10(x)", given)
    likelihoods = [
        over_x(POPULATION, norm.pdf(w, np.exp(X), 1.5), line(y, x=X / np.log(10)))
        for w, y in zip(readings, d["y"], strict=True)
    ]
    assert_posterior(result.draws, likelihoods, slope="log10(x)")
    assert len(result.true_values("x")) == ROWS and (result.true_values("x")["lower"] > 0).all()
    density = result.density("x", at=[-1, 0.5, 3])
    np.testing.assert_allclose(density["mean"], stats.lognorm.pdf(density["x"], 1, scale=np.exp(0.2)), rtol=1e-6)


def test_errors_that_multiply(d):
    y = 0.5 + np.exp(d["true"] / 2) + d["y"] - d["true"]
    result = fit(
        {"w": np.exp(d["w"] / 2), "y": y}, {"x": mm.Known("w", 0.4, error_scale="log")}, given=FREE | LOG_POPULATION
    )
    rows = zip(d["w"] / 2, y, strict=True)
    assert_posterior(result.draws, [over_x(POPULATION, norm.pdf(w, X, 0.4), line(y, x=np.exp(X))) for w, y in rows])


def test_a_proxy_with_validation_rows_that_lack_the_response(d):
    truth, y = np.where(np.arange(ROWS) < 5, d["true"], np.nan), np.where(np.arange(ROWS) < 2, np.nan, d["y"])
    calibration = {"w ~ Intercept": priors.Fixed(3), "w ~ x": priors.Fixed(-2), "error_sd(x)": priors.Fixed(1.2)}
    data = {"w": 3 - 2 * d["w"], "t": truth, "y": y}
    result = fit(data, {"x": mm.Proxy("w", "t")}, given=FREE | FIXED_POPULATION | calibration)
    likelihoods = [
        over_x(POPULATION, norm.pdf(w, 3 - 2 * X, 1.2), line(y)) if np.isnan(t) else line(y, x=t)
        for w, t, y in zip(data["w"][2:], truth[2:], y[2:], strict=True)
    ]
    assert_posterior(result.draws, likelihoods)


def test_replicates_of_the_response_with_a_learned_correlation_and_gaps(d):
    data = d | {"y2": d["y"] + d["w2"] - d["w"] + np.linspace(-1, 1, ROWS)}
    data["w"][:2] = data["y2"][1:4] = np.nan
    given = FREE | FIXED_POPULATION | {"error_sd(x)": priors.Fixed(0.7), "error_sd(y)": priors.Fixed(0.9)}
    result = fit(
        data, {"x": mm.Replicates("w", "w2", shift=False), "y": mm.Replicates("y", "y2", shift=False)}, given=given
    )
    z = np.linspace(-3, 3, 31)
    b, s, rho = (each[..., None, None] for each in np.broadcast_arrays(B[::2], S[:, ::2], np.tanh(z)))
    loadings = np.array([[1], [1], [0], [0]]) + b * [[0], [0], [1], [1]]
    cov = loadings * loadings.swapaxes(-1, -2) + s**2 * np.kron(np.diag([0, 1]), np.ones((2, 2)))
    cov += np.diag([0.49, 0.49, 0.81, 0.81]) + 0.63 * rho * np.kron([[0, 1], [1, 0]], np.eye(2))
    log_density = (
        norm.logpdf(B[::2], 1, 0.7) + stats.gamma.logpdf(S[:, ::2] ** -2, 3) - 3 * np.log(S[:, ::2]) - z**2 / 2
    )
    for row in np.column_stack([data[name] for name in ("w", "w2", "y", "y2")]):
        seen = np.isfinite(row)
        part, gap = cov[..., seen, :][..., seen], ((row - [0, 0, 0.5, 0.5])[:, None] - 0.2 * loadings)[..., seen, :]
        log_density -= 0.5 * (np.linalg.slogdet(part)[1] + (gap * np.linalg.solve(part, gap)).sum((-1, -2)))
    weights = special.softmax(log_density)
    for name, values in {"x": b, "sd(y)": s, "error_corr(x, y)": rho}.items():
        assert_mean(result.draws[name], (weights * values[..., 0, 0]).sum())


def test_a_gamma_response_with_error_bars(d):
    readings = np.exp(0.5 + 0.5 * d["true"]) + d["y"] - d["true"]
    given = {"true": FREE["x"], "Intercept": FREE["Intercept"], "dispersion(y)": FREE["sd(y)"]}
    result = fit(d | {"y": readings}, {"y": mm.Known("y", "sy")}, "y ~ true", given, family="gamma", residual=None)
    edges, step = np.linspace(-5, 3, 200, retstep=True)
    likelihoods = []
    for reading, x, sy in zip(readings, d["true"], d["sy"], strict=True):
        below = special.gammainc(S**-2, np.exp(edges - 0.5 - B * x) / S**2)
        likelihoods.append(over_x(np.diff(below, prepend=0), norm.pdf(reading, np.exp(edges - step / 2), sy)))
    assert_posterior(result.draws | {"root": np.sqrt(result.draws["dispersion(y)"])}, likelihoods, "true", "root")


def test_a_two_peaked_population_with_its_labels_summed_out():
    """The default sampler sums the labels out here, and a limit too far away to say anything makes it keep them."""
    rng = np.random.default_rng(1)
    x = np.where(rng.random(150) < 0.4, -1.5, 1) + rng.normal(0, 0.5, 150)
    data = {"w": rng.normal(x, 0.6), "y": rng.normal(x, 0.7), "far": np.arange(150) == 0}
    results = []
    for value, limit in ((np.nan, None), (1e3, "far")):
        data["w"][0] = value
        measured = {"x": mm.Known("w", 0.6, upper_limit=limit), "y": mm.Known("y", 0.5)}
        given = {("Intercept", "x", "x ~ Intercept"): priors.Normal(0, 2), "sd(y)": priors.HalfT(3, 1)}
        law = mm.Mixture(2, location=priors.Normal(0, 2), scale=priors.Exponential(1))
        results.append(fit(data, measured, given=given, draws=None, latent={"x": mm.Latent(law)}).summary())
    summed, kept = results
    assert (np.abs(summed["mean"] - kept["mean"]) < 4 * np.hypot(summed["mcse"], kept["mcse"])).all()
