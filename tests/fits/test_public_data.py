"""Known answers on other people's data. A tolerance is a share of the known posterior sd."""

import numpy as np
import pytest

import mismeasure as mm
from mismeasure import priors

NORMAL = mm.Gaussian()


def assert_known(fit, known, tolerance=0.2):
    assert fit.converged
    for name, (mean, sd) in known.items():
        draws = fit.draws[name] if isinstance(name, str) else name(fit.draws)
        assert abs(draws.mean() - mean) < tolerance * sd, name
        assert draws.std() == pytest.approx(sd, rel=0.15), name


def test_framingham_gives_the_published_answer(public_data):
    coefficients = ("Intercept", "sbp", "smoking", "sbp ~ Intercept", "sbp ~ smoking")
    fit = mm.Model(
        "disease ~ sbp + smoking",
        family="bernoulli",
        measured={"sbp": mm.Replicates("sbp1", "sbp2", error=NORMAL, shift=False)},
        latent={"sbp": mm.Latent(NORMAL)},
        priors={
            coefficients: priors.Normal(0, 10),
            "error_sd(sbp)": priors.GammaPrecision(100, 1),
            "sd(sbp)": priors.GammaPrecision(10, 1),
        },
    ).fit(public_data("framingham_641"), seed=1, draws=2_000)
    assert_known(fit, {"Intercept": (-2.362, 0.271), "sbp": (1.897, 0.560), "smoking": (0.399, 0.300)})
    precisions = {lambda d: d["error_sd(sbp)"] ** -2: (75.9, 3.7), lambda d: d["sd(sbp)"] ** -2: (19.9, 1.2)}
    assert_known(fit, precisions)
    assert_known(fit.naive(), {"sbp": (1.669, 0.494)})


def test_framingham_converges_with_default_settings(public_data):
    model = mm.Model("disease ~ sbp + smoking", family="bernoulli", measured={"sbp": mm.Replicates("sbp1", "sbp2")})
    fit = model.fit(public_data("framingham_641"), seed=1)
    assert fit.converged
    assert abs(fit.draws["sbp"].mean() - 1.897) < 0.5 * 0.560


@pytest.mark.parametrize("sampler", [None, "brown"])
def test_browns_black_holes(public_data, sampler):
    wide, data = priors.Normal(0, 1000**0.5), public_data("msigma_harris")
    measured = {"x": mm.Known("log_sigma200", "log_sigma200_err"), "y": mm.Known("log_mbh", "log_mbh_err")}
    given = {("Intercept", "x"): wide, "sd(y)": priors.GammaPrecision(0.001, 0.001)}
    fit = mm.Model("y ~ x", measured=measured, latent={"x": wide}, priors=given).fit(
        data, seed=1, draws=5_000, sampler=sampler
    )
    assert_known(fit, {"Intercept": (8.350, 0.056), "x": (4.462, 0.325), "sd(y)": (0.272, 0.059)}, 0.1)
    assert "the slope is left uncorrected" in " ".join(str(fit).split())
    assert mm.Model("y ~ x", measured=measured).fit(data, seed=1).draws["x"].mean() == pytest.approx(4.7, abs=0.1)


def test_black_holes_with_upper_limits(public_data):
    data = public_data("msigma_vandenbosch")
    measured = {
        "x": mm.Known("log_sigma", "log_sigma_err"),
        "y": mm.Known("log_mbh", "log_mbh_err", upper_limit="upper_limit"),
    }
    like_linmix = mm.Model("y ~ x", measured=measured, residual=NORMAL, latent={"x": mm.Latent(mm.Mixture(2))})
    assert_known(like_linmix.fit(data, seed=1, draws=2_000), {"x": (5.32, 0.23), "sd(y)": (0.49, 0.03)})
    # The published fit has one scatter for all, and so does this; the laws are the default.
    default = mm.Model("y ~ x", measured=measured, spread="constant").fit(data, seed=1)
    assert_known(default, {"x": (5.32, 0.23)}, 0.5)
    assert "49 upper limits, 0 lower limits and 181 detections" in " ".join(str(default).split())


def test_divorce_rates(public_data):
    data = public_data("waffle_divorce")[["divorce", "medianagemarriage", "marriage", "divorce_se"]]
    scaled = ((data - data.mean()) / data.std()).assign(divorce_se=data["divorce_se"] / data["divorce"].std())
    fit = mm.Model(
        "divorce ~ medianagemarriage + marriage",
        measured={"divorce": mm.Known("divorce", "divorce_se")},
        priors={
            "Intercept": priors.Normal(0, 0.2),
            ("medianagemarriage", "marriage"): priors.Normal(0, 0.5),
            "sd(divorce)": priors.Exponential(1),
        },
    ).fit(scaled, seed=1, draws=2_000)
    assert_known(fit, {"medianagemarriage": (-0.62, 0.16), "marriage": (0.05, 0.17), "sd(divorce)": (0.59, 0.10)})


def test_hoggs_line_without_scatter(public_data):
    data, none = public_data("hogg_synthetic")[4:], {"sd(y)": priors.Fixed(0)}
    y = {"y": mm.Known("y", "sigma_y")}
    assert_known(mm.Model("y ~ x", measured=y, priors=none).fit(data, seed=1), {"x": (2.24, 0.11)})
    both = mm.Model(
        "y ~ x",
        measured=y | {"x": mm.Known("x", "sigma_x")},
        error_corr={("x", "y"): "rho_xy"},
        latent={"x": priors.Normal(0, 1e4)},
        priors=none,
    ).fit(data, seed=1, draws=2_000)
    assert abs(both.draws["x"].mean() - 2.20) < 0.2 * both.draws["x"].std()


def test_a_validation_study(public_data):
    model = mm.Model("ir_ln ~ vat + sex + age + tbf", measured={"vat": mm.Proxy("wc", "vat")})
    fit = model.fit(public_data("vat_simulated"), seed=1)
    # The known answer is regression calibration's, which uses less of the data.
    assert abs(fit.draws["vat"].mean() - 0.208) < 0.5 * 0.034
    assert fit.draws["vat"].std() < 0.034
    assert fit.naive().draws["vat"].mean() == pytest.approx(0.097, abs=0.002)
    assert fit.draws["wc ~ vat"].mean() == pytest.approx(0.85, abs=0.1)


def test_two_intakes_recalled_on_the_same_days(public_data):
    data = public_data("nhanes_recalls")
    measured = {name: mm.Replicates(f"{name}_g1", f"{name}_g2") for name in ("veg", "total")}
    linked, independent = (
        mm.Model("weight_kg ~ veg + total + female + age", measured=measured, error_corr=given).fit(
            data, seed=1, missing="drop"
        )
        for given in ({}, {("veg", "total"): 0})
    )
    assert_known(linked, {"veg": (-0.0180, 0.0054)})
    assert linked.draws["error_corr(veg, total)"].mean() == pytest.approx(0.19, abs=0.01)
    assert independent.draws["veg"].mean() == pytest.approx(-0.031, abs=0.002)
    day_1, day_2 = data.dropna(subset="weight_kg")[["total_g1", "total_g2"]].mean()
    np.testing.assert_allclose(linked.draws["shift(total_g2)"].mean(), (day_2 - day_1) / 2, rtol=0.02)
