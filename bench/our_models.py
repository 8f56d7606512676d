"""The workloads as mismeasure models, with the peers' priors and without what the peers lack."""

from __future__ import annotations

from dataclasses import dataclass

from peers.workloads import Data

import mismeasure as mm
from mismeasure import priors

WIDE = priors.Normal(0, 10**0.5)
VAGUE = priors.Normal(0, 1_000)
SPREAD = priors.GammaPrecision(1, 1)
PROCESS = mm.DP(concentration=1, truncation=10, location=priors.Normal(0, 1), scale=priors.GammaPrecision(2, 0.1))
V = ("v0", "v1", "v2")
# The peers' name of each scored parameter, and ours.
SHARED_NAMES = (
    {"bx": "x", "g0": "x ~ Intercept", "sd_x": "sd(x)"}
    | {f"bv{j}": name for j, name in enumerate(V)}
    | {f"gv{j}": f"x ~ {name}" for j, name in enumerate(V)}
)
SMOOTH_NAMES = {"bx": "s(x)", "sd_s": "sd(s(x))"} | {f"f{j}": f"s(x) at {at}%" for j, at in enumerate((10, 50, 90))}


@dataclass(frozen=True)
class OurModel:
    model: mm.Model
    names: dict[str, str]


def as_table(data: Data) -> Data:
    """A matrix w becomes the columns w0, w1..."""
    vectors = {name: values for name, values in data.items() if values.ndim == 1}
    matrices = {name: values for name, values in data.items() if values.ndim == 2}
    return vectors | {f"{name}{j}": column for name, values in matrices.items() for j, column in enumerate(values.T)}


def _logit(formula: str, replicates: int, error: mm.Gaussian | mm.DP, names: dict[str, str]) -> OurModel:
    readings = mm.Replicates(*(f"w{j}" for j in range(replicates)), error=error, variance="constant", shift=False)
    model = mm.Model(
        formula,
        family="bernoulli",
        measured={"x": readings},
        latent={"x": mm.Latent(mm.Gaussian())},
        priors={name: SPREAD if "sd(" in name else WIDE for name in names.values()},
    )
    return OurModel(model, names)


def _quadratic(coefficient: priors.Normal, spread: priors.GammaPrecision) -> OurModel:
    coefficients = {"b0": "Intercept", "bx": "x", "bxx": "I(x ** 2)", "g0": "x ~ Intercept"}
    spreads = {"sd_y": "sd(y)", "sd_x": "sd(x)", "sd_u": "error_sd(x)"}
    model = mm.Model(
        "y ~ x + I(x**2)",
        measured={"x": mm.Replicates("w0", "w1", error=mm.Gaussian(), variance="constant", shift=False)},
        latent={"x": mm.Latent(mm.Gaussian())},
        residual=mm.Gaussian(),
        spread="constant",
        priors={tuple(coefficients.values()): coefficient, tuple(spreads.values()): spread},
    )
    return OurModel(model, coefficients | spreads)


OUR_MODELS = {
    "bernoulli_dp": _logit("y ~ 0 + x + v0 + v1 + v2", 4, PROCESS, SHARED_NAMES),
    "logistic": _logit(
        "y ~ x + v0 + v1 + v2", 2, mm.Gaussian(), SHARED_NAMES | {"b0": "Intercept", "sd_u": "error_sd(x)"}
    ),
    "quadratic": _quadratic(WIDE, SPREAD),
    "known_errors": OurModel(
        mm.Model(
            "y ~ x",
            measured={"x": mm.Known("w", "sx"), "y": mm.Known("y", "sy")},
            # The peers give each component's mean a N(0, 10) prior; ours are centred, and the intercept has it.
            latent={"x": mm.Latent(mm.Mixture(2, location=WIDE, scale=SPREAD))},
            residual=mm.Gaussian(),
            priors={("Intercept", "x", "x ~ Intercept"): WIDE, "sd(y)": SPREAD},
        ),
        {"b0": "Intercept", "bx": "x", "sd_y": "sd(y)"},
    ),
    "ruppert": _quadratic(VAGUE, priors.GammaPrecision(0.1, 0.01)),
    "smooth_dp": OurModel(
        # A vague intercept lets JAGS and NIMBLE use conjugate updates; see smooth_dp.bug.
        mm.Model("y ~ s(x)", residual=PROCESS, priors={"Intercept": VAGUE, "s(x)": WIDE, "sd(s(x))": SPREAD}),
        SMOOTH_NAMES | {"b0": "Intercept", "sd_y": "sd(y)"},
    ),
    "ordinal_smooth": OurModel(
        mm.Model("y ~ s(x) + v", family="ordinal", link="probit", priors={("s(x)", "v"): WIDE, "sd(s(x))": SPREAD}),
        SMOOTH_NAMES | {"bv": "v"} | {f"cut{k}": f"cut({k + 1}|{k + 2})" for k in range(4)},
    ),
}
