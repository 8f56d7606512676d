"""The cost of every family, measurement, law, term and shape, worst first: python bench/width.py

Each case changes one thing in a plain model, and is fitted with two chains on one thread. The cost is the CPU time of
the whole call, a row and effective draw of the slowest parameter. `--results` times what follows a fit instead.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from after_fit import timed
from scipy.special import expit

import mismeasure as mm

NORMAL = mm.Gaussian()
TWICE = partial(mm.Replicates, "w0", "w1")
RIGID = {"measured": {"x": TWICE(error=NORMAL)}, "latent": {"x": mm.Latent(NORMAL)}}


def table(
    rows: int, seed: int, reliability: float = 0.6, exact: int = 2, replicates: int = 2, rate: float = 0.3
) -> pd.DataFrame:
    """Every column that some case reads."""
    rng, sd = np.random.default_rng(seed), np.sqrt(1 / reliability - 1)
    v, x, others = rng.normal(size=(exact, rows)), rng.normal(size=rows), rng.normal(size=(4, rows))
    x, noise, bars = 0.3 * v[0] + 0.95 * x, rng.normal(0, 0.6, rows), sd * rng.uniform(0.5, 1.5, rows)
    eta, reading, unit = 0.6 * x + 0.3 * v[1], rng.normal(x, bars), np.arange(rows) // 4
    shared, latent, chance = x[4 * unit], eta + rng.logistic(size=rows), expit(eta + np.log(rate / (1 - rate)))
    columns = {
        "y": eta + noise,
        "y_too": 0.5 * noise - eta + rng.normal(size=rows),
        "y_read": rng.normal(eta + noise, bars),
        "y_bent": eta + 0.3 * x**2 + noise,
        "y_curved": eta + np.sin(1.5 * x) + noise,
        "y_shared": 0.6 * shared + noise,
        "y_positive": np.exp(1 + 0.5 * eta) + noise,
        "y_gamma": np.exp(eta) * rng.gamma(4, 0.25, rows),
        "event": rng.binomial(1, chance),
        "events": rng.binomial(10, chance),
        "trials": 10,
        "count": rng.poisson(np.exp(0.5 + eta)),
        "clumped": rng.poisson(np.exp(0.5 + eta) * rng.gamma(2, 0.5, rows)),
        "grade": np.digitize(latent, [-1.5, 0, 0.7, 2]),
        "group": rng.choice(list("abc"), rows),
        "unit": unit,
        "reading": reading,
        "bar": bars,
        "taller_bar": 1.3 * bars,
        "censored": np.maximum(reading, 0),
        "is_limit": reading < 0,
        "visit": rng.normal(shared, sd),
        "assigned": x * reliability + rng.normal(0, np.sqrt(reliability * (1 - reliability)), rows),
        "proxy": 1 + 2 * rng.normal(x, sd),
        "validated": np.where(rng.random(rows) < 0.2, x, np.nan),
    }
    columns |= {f"v{j}": column for j, column in enumerate(v)}
    columns |= {f"w{j}": rng.normal(x, sd) for j in range(replicates)}
    columns |= {f"positive{j}": np.exp(0.5 * columns[f"w{j}"]) for j in range(2)}
    columns |= {f"x{k}_{j}": rng.normal(each + 0.3 * x, sd) for k, each in enumerate(others) for j in range(2)}
    return pd.DataFrame(columns)


@dataclass(frozen=True)
class Case:
    model: mm.Model
    shape: dict[str, float] = field(default_factory=dict)


def case(formula: str = "y ~ x + v0 + v1", shape: dict[str, float] | None = None, **options: object) -> Case:
    return Case(mm.Model(formula, **{"measured": {"x": TWICE()}} | options), shape or {})


def both(name: str, formula: str, shape: dict[str, float] | None = None, **options: object) -> dict[str, Case]:
    """With the default laws, and with normal ones."""
    residual = {} if "family" in options else {"residual": NORMAL}
    return {
        name: case(formula, shape, **options),
        f"{name}, normal": case(formula, shape, **options | RIGID | residual),
    }


def measured_by(measurement: object, formula: str = "y ~ x + v0 + v1") -> Case:
    return case(formula, measured={"x": measurement})


def five_measured(formula: str, law: mm.Gaussian | None, **options: object) -> Case:
    measured = {"x": TWICE(error=law)} | {f"x{k}": mm.Replicates(f"x{k}_0", f"x{k}_1", error=law) for k in range(4)}
    return case(formula, measured=measured, latent=dict.fromkeys(measured, mm.Latent(law)), **options)


LOGISTIC, FIVE = "event ~ x + v0 + v1", "x + x0 + x1 + x2 + x3 + v0 + v1"
FIFTY, TWENTY = " + ".join(f"v{j}" for j in range(50)), [f"w{j}" for j in range(20)]
LIMITS = {"x": mm.Known("censored", "bar", upper_limit="is_limit")}
CASES = {
    "linear": case(),
    **both("logit", LOGISTIC, family="bernoulli"),
    **both("probit", LOGISTIC, family="bernoulli", link="probit"),
    **both("cloglog", LOGISTIC, family="bernoulli", link="cloglog"),
    **both("binomial", "events ~ x + v0 + v1", family="binomial", trials="trials"),
    **both("poisson", "count ~ x + v0 + v1", family="poisson"),
    **both("negative binomial", "clumped ~ x + v0 + v1", family="negative_binomial"),
    **both("gamma", "y_gamma ~ x + v0 + v1", family="gamma"),
    **both("ordinal", "grade ~ x + v0 + v1", family="ordinal", link="logit"),
    **both("log link", "y_positive ~ x + v0 + v1", link="log"),
    "ordinal, DP link": case("grade ~ reading + v1", family="ordinal", measured={}, residual=mm.DP()),
    "ordinal, spline link": case("grade ~ reading + v1", family="ordinal", measured={}, residual=mm.SplineDensity()),
    "two responses": case("y + y_too ~ x + v0 + v1"),
    "error bars": measured_by(mm.Known("reading", "bar")),
    "unequal bars": measured_by(mm.Known("reading", ("bar", "taller_bar"))),
    "bars on both axes": case(measured={"x": mm.Known("reading", "bar"), "y": mm.Known("y_read", "bar")}),
    "Berkson": measured_by(mm.Berkson("assigned", 0.5)),
    "proxy": measured_by(mm.Proxy("proxy", "validated")),
    "units": measured_by(mm.Replicates("visit", by="unit"), "y_shared ~ x"),
    "log errors": measured_by(mm.Replicates("positive0", "positive1", error_scale="log"), "y ~ log(x) + v0 + v1"),
    "deconvolution": case("x ~ 1"),
    "t residual": case(residual=mm.StudentT()),
    "t errors": measured_by(TWICE(error=mm.StudentT())),
    "DP residual": case(residual=mm.DP()),
    "weighted DP": case("y ~ reading + v1", measured={}, residual=mm.WeightedDP(on=["reading"])),
    "mixture population": case(latent={"x": mm.Latent(mm.Mixture(2))}),
    "spline population": case(latent={"x": mm.Latent(mm.SplineDensity())}),
    **both("quadratic", "y_bent ~ x + I(x**2) + v1"),
    **both("quadratic for a sine", "y_curved ~ x + I(x**2) + v1"),
    **both("interaction", "y ~ x * group + v1"),
    **both("smooth", "y_curved ~ s(x) + v1"),
    "exact smooth": case("y_curved ~ s(reading) + v1", measured={}),
    **both("reliability 0.2", LOGISTIC, {"reliability": 0.2}, family="bernoulli"),
    "reliability 0.2, linear": case(shape={"reliability": 0.2}),
    **both("50 exact covariates", f"event ~ x + {FIFTY}", {"exact": 50}, family="bernoulli"),
    "50 exact covariates, linear": case(f"y ~ x + {FIFTY}", {"exact": 50}),
    "5 measured": five_measured(f"event ~ {FIVE}", None, family="bernoulli"),
    "5 measured, normal": five_measured(f"event ~ {FIVE}", NORMAL, family="bernoulli"),
    "5 measured, linear": five_measured(f"y ~ {FIVE}", None),
    "20 replicates": case(LOGISTIC, {"replicates": 20}, family="bernoulli", measured={"x": mm.Replicates(*TWENTY)}),
    "20 replicates, linear": case(shape={"replicates": 20}, measured={"x": mm.Replicates(*TWENTY)}),
    **both("2% events", LOGISTIC, {"rate": 0.02}, family="bernoulli"),
    "half limits": case(measured=LIMITS),
    "half limits, normal": case(measured=LIMITS, latent={"x": mm.Latent(NORMAL)}, residual=NORMAL),
}
RESULTS: dict[str, Callable[[mm.Fit], object]] = {
    "summary": lambda fit: fit.summary(),
    "naive": lambda fit: fit.naive(),
    "true_values": lambda fit: fit.true_values("x"),
    "impute": lambda fit: fit.impute(),
    "predict": lambda fit: fit.predict(),
    "posterior_predictive": lambda fit: fit.posterior_predictive(),
    "reliability": lambda fit: fit.reliability(),
    "curve": lambda fit: fit.curve("x"),
    "density": lambda fit: fit.density("x"),
    "quantiles": lambda fit: fit.quantiles("x", [0.1, 0.5, 0.9]),
    "share": lambda fit: fit.share("x", below=0),
    "error_sd": lambda fit: fit.error_sd("x"),
    "loo": lambda fit: fit.loo(),
    "log_evidence": lambda fit: fit.log_evidence(),
}


def measure(name: str, rows: int, asked: argparse.Namespace) -> dict[str, object]:
    options = {"seed": asked.seed, "chains": 2, "draws": asked.draws, "threads": 1, "progress": False}
    seconds, fit = timed(partial(CASES[name].model.fit, table(rows, asked.seed, **CASES[name].shape), **options))
    found = {"case": name, "rows": rows, "seconds": seconds}
    if asked.results:
        return found | {method: timed(partial(job, fit))[0] for method, job in RESULTS.items()}
    sizes = fit.summary()["ess_bulk"].dropna()
    cost = 1e9 * seconds / rows / sizes.min()
    return found | {"ESS a draw": sizes.min() / 2 / asked.draws, "ns": cost, "slowest": sizes.idxmin()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--rows", nargs="+", type=int, default=[400, 10_000])
    parser.add_argument("--draws", type=int, default=1_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--results", action="store_true")
    asked = parser.parse_args()
    warnings.simplefilter("ignore", mm.ConvergenceWarning)
    measure("linear", 100, asked)  # so that no case pays for the first calls
    for rows in asked.rows:
        results = pd.DataFrame([measure(name, rows, asked) for name in asked.cases])
        results = results.sort_values("seconds" if asked.results else "ns", ascending=False)
        print(results.to_string(index=False, float_format="{:,.2f}".format), flush=True)
