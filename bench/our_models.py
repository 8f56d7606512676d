"""The workloads as mismeasure models, with the peers' priors and without what the peers lack."""

from __future__ import annotations

from dataclasses import dataclass

from peers.workloads import Data

import mismeasure as mm
from mismeasure import priors

WIDE = priors.Normal(0, 10**0.5)
SPREAD = priors.GammaPrecision(1, 1)
V = ("v0", "v1", "v2")
# The peers' name of each scored parameter, and ours.
SHARED_NAMES = (
    {"bx": "x", "g0": "x ~ Intercept", "sd_x": "sd(x)"}
    | {f"bv{j}": name for j, name in enumerate(V)}
    | {f"gv{j}": f"x ~ {name}" for j, name in enumerate(V)}
)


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


OUR_MODELS = {
    "bernoulli_dp": _logit(
        "y ~ 0 + x + v0 + v1 + v2",
        4,
        mm.DP(concentration=1, truncation=10, location=priors.Normal(0, 1), scale=priors.GammaPrecision(2, 0.1)),
        SHARED_NAMES,
    ),
    "logistic": _logit(
        "y ~ x + v0 + v1 + v2", 2, mm.Gaussian(), SHARED_NAMES | {"b0": "Intercept", "sd_u": "error_sd(x)"}
    ),
    "quadratic": OurModel(
        mm.Model(
            "y ~ x + I(x**2)",
            measured={"x": mm.Replicates("w0", "w1", error=mm.Gaussian(), variance="constant", shift=False)},
            latent={"x": mm.Latent(mm.Gaussian())},
            residual=mm.Gaussian(),
            spread="constant",
            priors={("Intercept", "x", "I(x ** 2)", "x ~ Intercept"): WIDE, ("sd(y)", "sd(x)", "error_sd(x)"): SPREAD},
        ),
        {"b0": "Intercept", "bx": "x", "bxx": "I(x ** 2)", "sd_y": "sd(y)"}
        | {"g0": "x ~ Intercept", "sd_x": "sd(x)", "sd_u": "error_sd(x)"},
    ),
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
}
