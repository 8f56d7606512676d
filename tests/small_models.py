"""Small models that between them use every law, family, link, prior and kind of equation."""

from functools import cache

import numpy as np
from joint import plan_of

import mismeasure as mm
from mismeasure import priors

ROWS = 11
NORMAL, T, DP = mm.Gaussian(), mm.StudentT(), mm.DP(truncation=4)
SHARP = mm.DP(truncation=4, location=priors.Normal(0, 1), scale=priors.GammaPrecision(4, 0.2))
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
        "trials": np.full(ROWS, 7),
    }


def build(formula, error=NORMAL, true=NORMAL, columns=("w0", "w1", "w2"), shift=True, extra=None, sd=0.5, **options):
    """Its priors are narrow enough for simulated data to stay in range, and for each prior to matter."""
    measured = {"x": mm.Replicates(*columns, error=error, shift=shift)} if "x" in formula.split("~")[1].split() else {}
    latent = dict.fromkeys(measured, mm.Latent(true))
    if " v" in formula:
        measured["v"], latent["v"] = mm.Replicates("u0", "u1", error=error), mm.Latent(true)
    names = [each.name for each in plan_of(mm.Model(formula, measured=measured, **options), small_table()).parameters]
    given = {name: priors.Normal(0.2, sd) for name in names if "(" not in name}
    return mm.Model(formula, measured=measured, latent=latent, priors=given | (extra or {}), **options)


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
    "probit": lambda: build("count ~ x", true=DP, family="binomial", link="probit", trials="trials", dispersion=False),
    "cloglog": lambda: build("event ~ x", T, family="bernoulli", link="cloglog", sd=1, **COUNTS),
    "beta-binomial": lambda: build("count ~ x", family="binomial", trials="trials", **COUNTS),
    "Poisson": lambda: build("count ~ x + offset(log(exposure))", family="poisson", dispersion=False, **COUNTS),
    "overdispersed Poisson": lambda: build("count ~ x", DP, family="poisson", **COUNTS),
    "negative binomial, nothing measured": lambda: build(
        "count ~ z", family="negative_binomial", extra={"dispersion(count)": priors.HalfT(5, 0.5)}
    ),
    "gamma": lambda: build("y ~ x", family="gamma", extra={"sd(x)": TAME, "dispersion(y)": TAME}),
}


@cache
def small_plan(name):
    return plan_of(MODELS[name](), small_table())
