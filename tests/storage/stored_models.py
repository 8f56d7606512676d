"""Models that between them have every kind of part, and what is recorded of their fits.

`python tests/storage/stored_models.py` makes the files that the present format lacks. Released ones are never remade.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import mismeasure as mm
from mismeasure import priors
from mismeasure.storage.saving import VERSION

ROWS = 40
NORMAL, DP = mm.Gaussian(), mm.DP(truncation=3)


def simulated(rows=ROWS):
    rng = np.random.default_rng(8)
    x, v, z = rng.normal(size=(3, rows))
    noisy = lambda values, sd=0.4: values + sd * rng.normal(size=rows)  # noqa: E731
    unit, y = np.arange(rows) % (rows // 2), noisy(1 + x + z / 2)
    columns = {
        "y": y,
        "y2": noisy(x - v),
        "event": np.where(noisy(x, 1) > 0, "yes", "no"),
        "count": rng.poisson(np.exp(1 + x[unit] / 2)),
        "successes": rng.binomial(6, 1 / (1 + np.exp(-x))),
        "trials": 6,
        "grade": pd.cut(y, [-np.inf, 0.3, 1.5, np.inf]),
        "cost": np.exp(noisy(x / 3)),
        "w1": noisy(x),
        "w2": np.where(np.arange(rows) % 7, noisy(x), np.nan),
        "u1": noisy(v),
        "u2": noisy(v),
        "repeat": noisy(x[unit]),
        "unit": [f"unit {each}" for each in unit],
        "dose": np.exp(noisy(x, 0.2)),
        "truth": np.where(np.arange(rows) % 3, np.nan, x),
        "bar": rng.uniform(0.2, 0.5, rows),
        "upper": np.arange(rows) % 9 == 0,
        "z": z,
        "âge/10": rng.uniform(2, 8, rows),
        "g": np.resize(["b", "a", "a"], rows),
    }
    return pd.DataFrame(columns).set_axis(pd.date_range("2020-03-01", periods=rows, name="day"))


MODELS = {
    "replicates": mm.Model(
        "y ~ x + v + g + I(`âge/10` / 2)",
        measured={"x": mm.Replicates("w1", "w2", truth="truth"), "v": mm.Replicates("u1", "u2", shift="first")},
        priors={("x", "v"): priors.MultivariateNormal([1, 0], [[1, 0.2], [0.2, 1]]), "sd(y)": priors.Exponential(1)},
    ),
    "flexible": mm.Model("y ~ s(x)", measured={"x": mm.Replicates("w1", "w2")}),  # all of it left to the defaults
    "densities": mm.Model(
        "event ~ x * g + s(z, knots=4)",
        family="bernoulli",
        measured={"x": mm.Proxy("w1", "truth", error=mm.StudentT())},
        latent={"x": mm.Latent(mm.SplineDensity(6), only="z")},
    ),
    "units": mm.Model(
        "count ~ x + poly(z, 2) + offset(log(bar))",
        family="poisson",
        measured={"x": mm.Replicates("repeat", by="unit", error=NORMAL)},
        latent={"x": mm.Latent(mm.Mixture(2, priors.Normal(0, 1), priors.HalfT(3, 1)))},
    ),
    "bars": mm.Model(
        "y ~ x + I(x**2)",
        measured={"x": mm.Known("w1", "bar", upper_limit="upper"), "y": mm.Known("y", 0.2)},
        latent={"x": mm.Latent(DP)},
        residual=mm.StudentT(4),
        spread="constant",
        error_corr={("x", "y"): 0.3},
    ),
    "ordinal": mm.Model(
        "grade ~ x + z",
        family="ordinal",
        measured={"x": mm.Known("w1", ("bar", 0.3))},
        latent={"x": mm.Latent(NORMAL)},
        residual=mm.WeightedDP(["z"], "dunson", candidates=2, concentration=0.2),
    ),
    "gamma": mm.Model(
        "cost ~ log(x) + v",
        family="gamma",
        measured={
            "x": mm.Berkson("dose", 0.2, classical_sd=0.1, error_scale="log"),
            "v": mm.Known("u1", reliability=0.8),
        },
        latent=dict.fromkeys("xv", mm.Latent(NORMAL)),
        spread="spline",
        priors={"v": priors.Fixed(0.1), "dispersion(cost)": priors.GammaPrecision(2, 1)},
    ),
    "binomial": mm.Model(
        "successes ~ x", family="binomial", link="cloglog", trials="trials", measured={"x": mm.Berkson("w1", "bar")}
    ),
    "restrained": mm.Model(
        "event ~ x + z + g + bar",
        family="bernoulli",
        measured={"x": mm.Replicates("w1", "w2", error=NORMAL)},
        latent={"x": mm.Latent(NORMAL, only="1")},
        priors={"z": priors.Normal(0, 1)},
    ),
    "orthogonal": mm.Model("y ~ x", measured={"x": mm.Replicates("w1", "w2")}, variance_ratio=0.5),
    "deconvolution": mm.Model("x ~ g", measured={"x": mm.Replicates("w1", "w2", error=NORMAL)}, residual=DP),
    "brown": mm.Model(
        "y + y2 ~ x",
        measured={"x": mm.Known("w1", "bar")},
        latent={"x": priors.Normal(0, 1)},
        priors={"cov": priors.InverseWishart(5, 1.0)},
    ),
}


def short_fit(model, data, **options):
    with warnings.catch_warnings(action="ignore", category=mm.ConvergenceWarning):
        return model.fit(data, **{"seed": 2**127 + 1, "chains": 2, "draws": 10, "warmup": 50, "threads": 1} | options)


def fit_of(name):
    return short_fit(MODELS[name], simulated(), sampler="brown" if name == "brown" else None)


def results(fit):
    """Tables that follow from the stored draws alone."""
    model, at = fit._estimate.model, [0.4, 0.9, 1.5]
    tables = {"summary": fit.summary()}
    if model.measured_covariates and model.family != "ordinal":
        given = {"v": 0.5} if "v" in model.measured else None
        tables["curve"] = fit.curve("x", at, given, response=model.response_names[0])
    if isinstance(model.latent.get("x"), mm.Latent) or model.measured_responses:
        tables["density"] = fit.density("x", at=at)
    if isinstance(model.measured["x"], mm.Replicates):
        tables["error"] = fit.density("x", "error", at)
        tables["error_sd"] = fit.error_sd("x", at)
    if model.residual is not None and not model.measured_responses:
        tables["residual"] = fit.density(model.response_names[0], "residual", at)
    return tables


if __name__ == "__main__":
    folder = Path(__file__).parent / f"version_{VERSION}"
    folder.mkdir(exist_ok=True)
    for name in MODELS.keys() - {path.stem for path in folder.iterdir()}:
        fit = fit_of(name)
        fit.save(folder / f"{name}.nc")
        tables = results(fit) | {"true_values": fit.true_values("x")[["mean", "sd"]]}
        recorded = {key: table.to_numpy().tolist() for key, table in tables.items()}
        (folder / f"{name}.json").write_text(json.dumps(recorded | {"names": list(fit.draws)}) + "\n")
