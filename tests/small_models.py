"""Small models that between them use every law, family, link, prior and kind of equation."""

from dataclasses import replace
from functools import cache

import numpy as np
from joint import plan_of

import mismeasure as mm
from mismeasure import priors
from mismeasure.plan.parameters import Coefficient
from mismeasure.plan.reduction import reduced

ROWS = 11
NORMAL, T, DP = mm.Gaussian(), mm.StudentT(), mm.DP(truncation=4)
SHARP = mm.DP(truncation=4, location=priors.Normal(0, 1), scale=priors.GammaPrecision(4, 0.2))
SPLINES = mm.SplineDensity(7)
TAME = priors.GammaPrecision(5, 2)


def small_table():
    rng = np.random.default_rng(5)
    x, z = rng.normal(size=(2, ROWS))
    table = {f"w{j}": x + 0.6 * rng.normal(size=ROWS) for j in range(3)}
    table["w2"][:4] = table["w1"][3] = table["w0"][3] = table["w0"][7] = np.nan
    return table | {
        "z": z,
        "u0": z + rng.normal(size=ROWS),
        "u1": z + rng.normal(size=ROWS),
        "r0": np.round(x + rng.normal(size=ROWS)),
        "r1": np.round(x + rng.normal(size=ROWS)),
        "exposure": rng.uniform(1, 2, ROWS),
        "y": np.exp(0.5 * rng.normal(size=ROWS)),
        "event": np.arange(ROWS) % 2,
        "count": rng.poisson(1.5, ROWS),
        "grade": [0, 1, 2, 3, 1, 2, 1, 0, 3, 2, 1],
        "trials": np.full(ROWS, 7),
        "bar": rng.uniform(0.3, 0.8, ROWS),
        "gappy bar": np.resize([0.5, 0, 0.3, 0.7], ROWS),
        "rho": rng.uniform(-0.8, 0.8, ROWS),
        "upper": np.resize([1, 1, 0, 0, 0], ROWS),
        "most": np.arange(ROWS) > 2,
        "lower": np.resize([0, 0, 0, 1, 0], ROWS),
        "unit": [0, 1, 0, 2, 2, 2, 3, 4, 1, 5, 5],
        "half": [0, 1, 0, 1, 1, 1, 0, 2, 1, 2, 2],
        "truth": np.where(np.arange(ROWS) < 6, x, np.nan),
        "full": x + 0.5 * rng.normal(size=ROWS),
        "sparse0": np.maximum(table["w0"] + 1, 0),
        "sparse1": np.maximum(table["w1"] + 1, 0),
        "positive": np.exp(0.4 * x + 0.2 * rng.normal(size=ROWS)),
    }


def build(formula, error=NORMAL, true=NORMAL, columns=("w0", "w1", "w2"), shift=True, extra=None, sd=0.5, **options):
    measured = (
        {"x": mm.Replicates(*columns, error=error, variance="constant", shift=shift)}
        if "x" in formula.split("~")[1].split()
        else {}
    )
    latent = dict.fromkeys(measured, mm.Latent(true))
    if " v" in formula:
        measured["v"], latent["v"] = mm.Replicates("u0", "u1", error=error), mm.Latent(true)
    options |= {"spread": "constant"} if "residual" in options else {}
    return tamed(formula, extra, sd, measured=measured, latent=latent, **options)


def tamed(formula, extra=None, sd=0.5, table=None, **options):
    """Its priors are narrow enough for simulated data to stay in range, and for each prior to matter."""
    parameters = plan_of(mm.Model(formula, priors=extra or {}, **options), table or small_table()).parameters
    names = [each.name for each in parameters if isinstance(each, Coefficient) and "shift" not in each.name]
    return mm.Model(formula, priors=dict.fromkeys(names, priors.Normal(0.2, sd)) | (extra or {}), **options)


LIMITS = {"upper_limit": "upper", "lower_limit": "lower"}
WISHART = {"cov": priors.InverseWishart(5, [[2, -0.5], [-0.5, 1]])}
COUNTS = {"extra": {"sd(x)": TAME}}
MODELS = {
    "linear": lambda: build("y ~ x + z", residual=NORMAL, shift="first", extra={"sd(y)": priors.Normal(0.3, 0.5)}),
    "linear, all DP": lambda: build("y ~ x + z", DP, DP, residual=DP),
    "DP errors, intercept": lambda: build("y ~ x", SHARP, residual=NORMAL, shift=False, sd=0.15),
    "DP errors, no intercept": lambda: build(
        "y ~ 0 + x", SHARP, residual=NORMAL, shift=False, extra={"x": priors.Normal(2, 0.3), "sd(y)": priors.Fixed(0.2)}
    ),
    "DP errors, logit, no intercept": lambda: build("event ~ 0 + x + z", SHARP, family="bernoulli", shift=False, sd=2),
    "DP residual, no intercept": lambda: build("y ~ 0 + z", residual=SHARP),
    "finite mixtures": lambda: build(
        "y ~ x",
        mm.Mixture(2, scale=priors.Exponential(2)),
        mm.Mixture(3),
        residual=mm.Mixture(2, scale=priors.Fixed(1)),
    ),
    "rounded": lambda: build("y ~ x", DP, mm.DP(0.7, 3), ("r0", "r1"), residual=NORMAL),
    "Student t": lambda: build("y ~ x", T, mm.StudentT(3), residual=T, extra={"sd(y)": priors.Fixed(0.5)}),
    "two variables": lambda: build("y ~ x + v + z", DP, DP, residual=NORMAL),
    "log link": lambda: build("y ~ x", link="log", residual=DP, **COUNTS),
    "logit": lambda: build("event ~ x + z", family="bernoulli", sd=2),
    "restrained": lambda: mm.Model(
        "event ~ x + z + u0 + u1 + bar",
        family="bernoulli",
        measured={"x": mm.Known("full", 0.7)},
        latent={"x": mm.Latent(NORMAL, only="1")},
        priors={"z": priors.Normal(0.2, 0.5), "sd(x)": TAME},
    ),
    "probit": lambda: build("count ~ x", true=DP, family="binomial", link="probit", trials="trials", dispersion=False),
    "cloglog": lambda: build("event ~ x", T, family="bernoulli", link="cloglog", sd=1, **COUNTS),
    "beta-binomial": lambda: build("count ~ x", family="binomial", trials="trials", **COUNTS),
    "Poisson": lambda: build("count ~ x + offset(log(exposure))", family="poisson", dispersion=False, **COUNTS),
    "overdispersed Poisson": lambda: build("count ~ x", DP, family="poisson", **COUNTS),
    "negative binomial, nothing measured": lambda: build(
        "count ~ z", family="negative_binomial", extra={"dispersion(count)": priors.HalfT(5, 0.5)}
    ),
    "gamma": lambda: build("y ~ x", family="gamma", extra={"sd(x)": TAME, "dispersion(y)": TAME}),
    "generalised gamma": lambda: build(
        "y ~ x",
        family="gamma",
        spread="spline",
        extra={"sd(x)": TAME, "dispersion(y)": TAME, "power(y)": priors.Normal(0.3, 1)},
    ),
    "beta-binomial, spread": lambda: build(
        "count ~ x + I(x**2)", family="binomial", trials="trials", spread="spline", **COUNTS
    ),
    "gamma, exact spread": lambda: build("y ~ z", family="gamma", spread="linear", extra={"dispersion(y)": TAME}),
    "correlated bars": lambda: tamed(
        "y ~ x + v",
        measured={"x": mm.Known("full", "gappy bar"), "v": mm.Berkson("u0", TAME), "y": mm.Known("y", "bar")},
        error_corr={("x", "y"): "rho", ("v", "y"): 0.4},
    ),
    "limits": lambda: tamed(
        "y ~ x",
        measured={"x": mm.Known("full", "gappy bar", **LIMITS), "y": mm.Known("y", "gappy bar", **LIMITS)},
        error_corr={("x", "y"): "rho"},
        latent={"x": mm.Latent(NORMAL)},
        residual=DP,
    ),
    "limits on a tight line": lambda: tamed(
        "y ~ x",
        {"x": priors.Normal(0.5, 0.1), "sd(y)": priors.Fixed(0.2)},
        measured={name: mm.Known(column, upper_limit="most") for name, column in (("x", "full"), ("y", "y"))},
        latent={"x": mm.Latent(NORMAL)},
        residual=NORMAL,
    ),
    "unequal bars": lambda: tamed("event ~ x", measured={"x": mm.Known("full", ("bar", 0.2))}, family="bernoulli"),
    "units": lambda: tamed(
        "count ~ x + v",
        {"sd(x)": TAME, "sd(v)": TAME},
        0.3,
        measured={"x": mm.Replicates("full", by="unit", error=DP), "v": mm.Known("u0", 0.5)},
        latent={"x": mm.Latent(NORMAL), "v": mm.Latent(NORMAL)},
        family="poisson",
    ),
    "units with limits": lambda: tamed(
        "y ~ x", measured={"x": mm.Known("full", "bar", by="unit", **LIMITS)}, residual=NORMAL
    ),
    "nested units": lambda: tamed(
        "y ~ x + v + t",
        measured={
            "x": mm.Known("full", "bar", by="half"),
            "v": mm.Known("u0", 0.5, by="unit", **LIMITS),
            "t": mm.Known("u1", "gappy bar"),
        },
        latent=dict.fromkeys("xvt", mm.Latent(NORMAL)),
        residual=NORMAL,
    ),
    "power law": lambda: tamed(
        "log(y) ~ log(x)",
        {"sd(log(x))": TAME, "sd(log(y))": TAME},
        measured={"x": mm.Known("positive", 0.3), "y": mm.Known("y", 0.4)},
        latent={"x": mm.Latent(NORMAL)},
        residual=NORMAL,
    ),
    "errors that multiply": lambda: tamed(
        "y ~ x",
        {"sd(log(x))": TAME},
        measured={"x": mm.Known("positive", 0.3, error_scale="log"), "y": mm.Known("y", 0.4, error_scale="log")},
        latent={"x": mm.Latent(NORMAL)},
        residual=NORMAL,
    ),
    "proxy": lambda: tamed("y ~ x", measured={"x": mm.Proxy("full", "truth", error=T)}, residual=NORMAL),
    "Berkson and classical": lambda: tamed("y ~ x", measured={"x": mm.Berkson("full", "bar", classical_sd=TAME)}),
    "learned correlation": lambda: tamed(
        "y ~ x + v", measured={"x": mm.Replicates("w1", "w2"), "v": mm.Replicates("u0", "u1")}
    ),
    "learned correlation, DP": lambda: tamed(
        "y ~ x + v",
        measured={"x": mm.Replicates("w1", "w2", error=DP), "v": mm.Replicates("u0", "u1", error=T)},
        latent={"x": mm.Latent(NORMAL), "v": mm.Latent(NORMAL)},
        residual=NORMAL,
    ),
    "summed mixture": lambda: tamed(
        "y ~ x + z",
        measured={"x": mm.Known("w0", "gappy bar"), "y": mm.Known("y", "bar")},
        latent={"x": mm.Latent(mm.Mixture(3))},
        residual=NORMAL,
        error_corr={("x", "y"): "rho"},
    ),
    "summed mixture, replicates": lambda: build("y ~ x", true=mm.Mixture(2, scale=TAME), residual=NORMAL),
    "reduced response": lambda: tamed(
        "y ~ x",
        measured={"x": mm.Known("full", "bar"), "y": mm.Known("w0", "gappy bar")},
        latent={"x": mm.Latent(DP)},
        residual=NORMAL,
    ),
    "quadratic": lambda: build("y ~ x + I(x**2)", residual=NORMAL, **COUNTS),
    "cubic, DP": lambda: build("y ~ x + I((x - 1)**3) + z", DP, DP, residual=DP, sd=0.2),
    "curve by units, with limits": lambda: tamed(
        "event ~ exp(x / 2):z + x",
        {"sd(x)": TAME},
        measured={"x": mm.Known("full", "bar", by="unit", **LIMITS)},
        latent={"x": mm.Latent(NORMAL)},
        family="bernoulli",
    ),
    "curve with linked limits": lambda: tamed(
        "y ~ x + I(x**2)",
        {"sd(x)": TAME},
        measured={"x": mm.Known("full", "bar", **LIMITS), "y": mm.Known("y", "bar", upper_limit="most")},
        error_corr={("x", "y"): "rho"},
        latent={"x": mm.Latent(NORMAL)},
        residual=NORMAL,
    ),
    "product of two": lambda: tamed(
        "y ~ x * v",
        measured={"x": mm.Known("full", "bar"), "v": mm.Known("u0", 0.5), "y": mm.Known("y", 0.3)},
        latent=dict.fromkeys("xv", mm.Latent(NORMAL)),
        residual=NORMAL,
    ),
    "interaction": lambda: build("y ~ x * z", true=DP, residual=NORMAL),
    "smooths": lambda: tamed(
        "y ~ s(x, knots=4) + s(z, knots=4)",
        measured={"x": mm.Known("full", "bar")},
        latent={"x": mm.Latent(NORMAL, only="1")},
        residual=NORMAL,
    ),
    "spline spreads": lambda: tamed(
        "y ~ x",
        {"sd(x)": priors.GammaPrecision(10, 5)},
        measured={"x": mm.Replicates("w0", "w1", "w2", error=DP, variance="spline")},
        latent={"x": mm.Latent(NORMAL)},
        residual=T,
        spread="spline",
    ),
    "spline spread in exact covariates": lambda: tamed("y ~ z + C(half)", residual=T, spread="spline"),
    "spline spreads under a curve": lambda: tamed(
        "y ~ x + I(x**2) + z",
        {"sd(x)": priors.GammaPrecision(10, 5)},
        measured={"x": mm.Replicates("w1", "w2", error=NORMAL, variance="spline")},
        latent={"x": mm.Latent(NORMAL, spread_on="z")},
        residual=DP,
    ),
    "bounded spread of tied readings": lambda: tamed(
        "y ~ x",
        measured={"x": mm.Replicates("sparse0", "sparse1", error=DP)},
        latent={"x": mm.Latent(NORMAL)},
        residual=NORMAL,
    ),
    "spline spread, log link": lambda: tamed(
        "y ~ x", {"sd(x)": TAME}, measured={"x": mm.Known("full", "bar")}, latent={"x": mm.Latent(NORMAL)}, link="log"
    ),
    "deconvolution by group": lambda: tamed("x ~ z", measured={"x": mm.Replicates("w1", "w2", error=NORMAL)}),
    "spline density": lambda: build("y ~ x + z", true=SPLINES, residual=NORMAL),
    "spline densities under a curve": lambda: build("y ~ x + I(x**2)", true=SPLINES, residual=SPLINES),
    "two curves, DP": lambda: tamed(
        "y ~ x * v",
        measured={"x": mm.Known("full", "bar"), "v": mm.Known("u0", 0.5)},
        latent=dict.fromkeys("xv", mm.Latent(NORMAL)),
        residual=DP,
        spread="constant",
    ),
    "ordinal logit": lambda: build("grade ~ x + z", family="ordinal", link="logit", **COUNTS),
    "ordinal probit curve": lambda: build("grade ~ x + I(x**2)", family="ordinal", **COUNTS),
    "ordinal DP": lambda: tamed(
        "grade ~ x",
        measured={"x": mm.Known("full", "bar")},
        latent={"x": mm.Latent(NORMAL)},
        family="ordinal",
        residual=DP,
    ),
    "ordinal, sharp atoms": lambda: tamed(
        "grade ~ z", family="ordinal", residual=mm.Mixture(2, SHARP.location, SHARP.scale)
    ),
    "ordinal, linear spread": lambda: tamed(
        "grade ~ z", family="ordinal", residual=mm.Mixture(2, SHARP.location, SHARP.scale), spread="linear"
    ),
    "ordinal logit, spline spread": lambda: build(
        "grade ~ x + z", family="ordinal", link="logit", spread="spline", **COUNTS
    ),
    "ordinal curve, spline density": lambda: build(
        "grade ~ x + I(x**2)", family="ordinal", residual=mm.SplineDensity(6), spread="spline", **COUNTS
    ),
    "ordinal t": lambda: tamed("grade ~ z", family="ordinal", residual=T),
    "inverse Wishart": lambda: tamed("y + u0 ~ x + z", WISHART, measured={"x": mm.Berkson("full", "bar")}),
    "two responses": lambda: tamed("y + u0 ~ x", measured={"x": mm.Known("full", "bar"), "y": mm.Known("y", 0.5)}),
    "two responses, DP": lambda: tamed(
        "y + u0 ~ x + I(x**2)",
        {"sd(x)": TAME},
        measured={"x": mm.Known("full", "bar")},
        latent={"x": mm.Latent(NORMAL)},
        residual=DP,
    ),
    "two measured responses, t": lambda: tamed(
        "y + u0 ~ z",
        measured={"y": mm.Known("y", 0.3), "u0": mm.Known("u0", "bar", **LIMITS)},
        residual=T,
        spread="linear",
    ),
    "two responses, spline densities": lambda: build("y + u0 ~ x", residual=SPLINES),
    "two responses, weighted DP": lambda: tamed("y + u0 ~ z", residual=mm.WeightedDP(candidates=2)),
    "Brown 1": lambda: tamed("y ~ x + z", {"sd(y)": TAME}, measured={"x": mm.Berkson("full", "bar")}),
    "Brown 2": lambda: tamed(
        "y + u0 ~ x",
        WISHART,
        measured={"x": mm.Known("full", "bar"), "y": mm.Known("y", "bar"), "u0": mm.Known("u0", 0.5)},
        latent={"x": priors.Normal(0, 1)},
        error_corr={("y", "u0"): "rho"},
    ),
}


@cache
def small_plan(name):
    plan = plan_of(MODELS[name](), small_table())
    return replace(plan, problem=reduced(plan.problem)) if name.startswith("reduced") else plan
