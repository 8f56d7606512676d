"""The papers' simulations, ready to run: `study(*designs.li_qiu_zhao(), replications=100, seed=1)`."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from mismeasure.arrays import Floats
from mismeasure.describe.laws import DP, Gaussian
from mismeasure.describe.measurement import Berkson, Latent, Replicates
from mismeasure.describe.values import is_number
from mismeasure.errors import ModelError
from mismeasure.model import Model
from mismeasure.priors import GammaPrecision, InverseWishart, Normal, Prior
from mismeasure.run.options import require_whole
from mismeasure.studies.ingredients import MOST_ROWS, Noise

__all__ = ["Design", "brown", "li_qiu_zhao", "ruppert"]

_TWO_PEAKED_SD = math.sqrt(0.6 * 0.4**2 + 0.4 * 0.6**2 + 0.2**2)


class Design(NamedTuple):
    """The first three arguments of `study`."""

    model: Model
    simulate: Callable[[np.random.Generator], pd.DataFrame]
    truth: dict[str, float]


def li_qiu_zhao(errors: str = "normal", prior: str = "A", rows: int = 100) -> Design:
    """Li, Qiu and Zhao (2019): a logistic regression on four readings, whose errors are "normal" or "two_peaked".

    The coefficients' prior "A" is centred on the truth, "B" on 1.5 times it, and the wide "C" on zero.
    """
    laws = {"normal": (_normal, 1.1), "two_peaked": (_two_peaked, _TWO_PEAKED_SD)}
    kinds = {"A": (1, 0.25), "B": (1.5, 0.75), "C": (0, 10)}  # the mean as a multiple of the truth, and the variance
    for name, value, choices in (("errors", errors, laws), ("prior", prior, kinds)):
        if value not in list(choices):
            raise ModelError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")
    (noise, error_sd), (multiple, variance) = laws[errors], kinds[prior]
    coefficients = {"x ~ Intercept": 0.3, "x ~ v1": 0.3, "x ~ v2": 0.3, "x ~ v3": 0.6}
    coefficients |= {"x": 0.9, "v1": 0.6, "v2": 0.6, "v3": 0.6}
    priors: dict[str, Prior] = {name: Normal(multiple * value, variance**0.5) for name, value in coefficients.items()}
    model = Model(
        "y ~ 0 + x + v1 + v2 + v3",
        family="bernoulli",
        measured={"x": Replicates("w1", "w2", "w3", "w4", error=DP(), variance="constant", shift=False)},
        latent={"x": Latent(Gaussian())},
        priors=priors | {"sd(x)": GammaPrecision(1, 1)},  # the paper gives no values for this one
    )
    truth = coefficients | {"sd(x)": 1.0, "error_sd(x)": error_sd}
    return _design(model, truth, rows, dict.fromkeys(("v1", "v2", "v3"), 0.5), {"error_sd(x)": noise})


def brown(responses: int = 1, covariates: int = 1, df: float | None = None, rows: int = 50) -> Design:
    """Brown (2022): linear regressions with Berkson errors. With `df` these are Student t, unknown to the model.

    The coefficients are one fixed draw from U(-2, 2).
    """
    require_whole("responses", responses, 1, 100)
    require_whole("covariates", covariates, 1, 100)
    if df is not None and not (is_number(df) and df > 0):
        raise ModelError(f"df must be None or a number above 0, not {df!r}.")
    xs, ys = [f"x{j + 1}" for j in range(covariates)], [f"y{j + 1}" for j in range(responses)]
    names = tuple(f"{y} ~ {term}" if responses > 1 else term for y in ys for term in ("Intercept", *xs))
    model = Model(
        f"{' + '.join(ys)} ~ {' + '.join(xs)}",
        measured={x: Berkson(x, 0.2**0.5) for x in xs},
        priors={names: Normal(0, 10), "cov": InverseWishart(responses, 0.001)},
    )
    truth = dict(zip(names, np.random.default_rng(0).uniform(-2, 2, len(names)).tolist(), strict=True))
    truth |= {f"sd({y})": 1.0 for y in ys}
    truth |= {f"corr({ys[j]}, {ys[k]})": 0.6 ** (k - j) for j, k in combinations(range(responses), 2)}
    noise: dict[str, Noise] = {} if df is None else {f"error_sd({x})": partial(_student_t, df) for x in xs}
    return _design(model, truth, rows, dict.fromkeys(xs, 1.0), noise)


def ruppert(rows: int = 200) -> Design:
    """Ruppert (2011): a parabola in a covariate that is read twice. The model and priors are his, the values ours."""
    coefficients = {"Intercept": 1.0, "x": 0.5, "I(x ** 2)": 1.0, "x ~ Intercept": 0.0}
    sds = {"sd(y)": 0.5, "sd(x)": 1.0, "error_sd(x)": 0.6}
    model = Model(
        "y ~ x + I(x**2)",
        measured={"x": Replicates("w1", "w2", error=Gaussian(), variance="constant", shift=False)},
        latent={"x": Latent(Gaussian())},
        residual=Gaussian(),
        spread="constant",
        priors={tuple(coefficients): Normal(0, 1_000), tuple(sds): GammaPrecision(0.1, 0.01)},
    )
    return _design(model, coefficients | sds, rows, {}, {})


def _design(
    model: Model, truth: dict[str, float], rows: int, sds: Mapping[str, float], noise: Mapping[str, Noise]
) -> Design:
    """Each data set has new covariates, which are normal with these sds. Unlike a closure, a partial pickles."""
    require_whole("rows", rows, 1, MOST_ROWS)
    return Design(model, partial(_simulate, model, dict(truth), rows, sds, noise), truth)


def _simulate(
    model: Model,
    truth: Mapping[str, float],
    rows: int,
    sds: Mapping[str, float],
    noise: Mapping[str, Noise],
    rng: np.random.Generator,
) -> pd.DataFrame:
    return model.simulate(truth, {name: rng.normal(0, sd, rows) for name, sd in sds.items()} or rows, rng, noise=noise)


def _normal(rng: np.random.Generator, size: int) -> Floats:
    return rng.standard_normal(size)


def _two_peaked(rng: np.random.Generator, size: int) -> Floats:
    return rng.normal(np.where(rng.random(size) < 0.6, -0.4, 0.6), 0.2) / _TWO_PEAKED_SD


def _student_t(df: float, rng: np.random.Generator, size: int) -> Floats:
    return rng.standard_t(df, size)
