"""The workloads as mismeasure models, with the peers' priors and without what the peers lack."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

from peers.workloads import FLEXIBLE, SHAPES, Data, Flexible

import mismeasure as mm
from mismeasure import priors

WIDE = priors.Normal(0, 10**0.5)
VAGUE = priors.Normal(0, 1_000)
SPREAD = priors.GammaPrecision(1, 1)
PROCESS = mm.DP(concentration=1, truncation=10, location=priors.Normal(0, 1), scale=priors.GammaPrecision(2, 0.1))
SMOOTH_NAMES = {"bx": "s(x)", "sd_s": "sd(s(x))"} | {f"f{j}": f"s(x) at {at}%" for j, at in enumerate((10, 50, 90))}


@dataclass(frozen=True)
class OurModel:
    model: mm.Model
    names: dict[str, str]  # the peers' name of each scored parameter, and ours


def as_table(data: Data) -> Data:
    """A matrix w becomes the columns w0, w1..."""
    vectors = {name: values for name, values in data.items() if values.ndim == 1}
    matrices = {name: values for name, values in data.items() if values.ndim == 2}
    return vectors | {f"{name}{j}": column for name, values in matrices.items() for j, column in enumerate(values.T)}


def _priors(*names: str) -> dict[str, priors.Prior]:
    return {name: SPREAD if "sd(" in name else WIDE for name in names}


def _logit(exact: int = 3, replicates: int = 2, error: mm.DP | None = None) -> OurModel:
    """Beside a DP, the peers' model has no intercept."""
    v = [f"v{j}" for j in range(exact)]
    names = {"bx": "x", "g0": "x ~ Intercept", "sd_x": "sd(x)"} | {f"b{each}": each for each in v}
    names |= {f"g{each}": f"x ~ {each}" for each in v} | ({} if error else {"b0": "Intercept", "sd_u": "error_sd(x)"})
    formula, error = f"y ~ {0 if error else 1} + x + {' + '.join(v)}", error or mm.Gaussian()
    readings = mm.Replicates(*(f"w{j}" for j in range(replicates)), error=error, variance="constant", shift=False)
    model = mm.Model(
        formula,
        family="bernoulli",
        measured={"x": readings},
        latent={"x": mm.Latent(mm.Gaussian())},
        priors=_priors(*names.values()),
    )
    return OurModel(model, names)


def _five_measured() -> OurModel:
    xs, pairs = [f"x{j}" for j in range(5)], list(combinations([f"x{j}" for j in range(5)], 2))
    names = {"b0": "Intercept"}
    for j, x in enumerate(xs):
        names |= {f"bx{j}": x, f"sd_x{j}": f"sd({x})", f"sd_u{j}": f"error_sd({x})"}
    model = mm.Model(
        f"y ~ {' + '.join(xs)}",
        family="bernoulli",
        measured={x: mm.Replicates(f"w{j}", f"u{j}", error=mm.Gaussian(), shift=False) for j, x in enumerate(xs)},
        latent=dict.fromkeys(xs, mm.Latent(mm.Gaussian())),
        error_corr=dict.fromkeys(pairs, 0),
        priors=_priors(*names.values(), *(f"{x} ~ Intercept" for x in xs), *(f"{b} ~ {a}" for a, b in pairs)),
    )
    return OurModel(model, names)


def _half_limits() -> OurModel:
    names = {"b0": "Intercept", "bx": "x", "g0": "x ~ Intercept", "sd_x": "sd(x)", "sd_y": "sd(y)"}
    laws = {"latent": {"x": mm.Latent(mm.Gaussian())}, "residual": mm.Gaussian()}
    measured = {"x": mm.Known("w", "sx", upper_limit="is_limit")}
    return OurModel(mm.Model("y ~ x", measured=measured, priors=_priors(*names.values()), **laws), names)


def _flexible(shape: Flexible) -> OurModel:
    law = mm.DP(concentration=1, truncation=10, location=priors.Normal(0, 1), scale=priors.GammaPrecision(2, 1))
    coefficients = {"b0": "Intercept", "bx": "x", "g0": "x ~ Intercept"} | (
        {"bxx": "I(x ** 2)"} if shape.is_bent else {}
    )
    error = mm.StudentT(4) if shape.has_t_errors else law
    spreads = ["error_sd(x)"] * shape.has_t_errors + ["dispersion(y)"] * (shape.family == "gamma")
    model = mm.Model(
        "y ~ x + I(x**2)" if shape.is_bent else "y ~ x",
        family=shape.family,
        measured={"x": mm.Replicates("w0", "w1", error=error, variance="constant", shift=False)},
        latent={"x": mm.Latent(law)},
        residual=law if shape.family == "gaussian" else None,
        spread=None if shape.family == "bernoulli" else "constant",
        priors=_priors(*coefficients.values()) | dict.fromkeys(spreads, SPREAD),
    )
    names = coefficients | {"sd_x": "sd(x)", "sd_u": "error_sd(x)", "sd_y": "sd(y)", "var_y": "dispersion(y)"}
    return OurModel(model, {theirs: names[theirs] for theirs in shape.workload.scored})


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
    "bernoulli_dp": _logit(replicates=4, error=PROCESS),
    "logistic": _logit(),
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
    **{name: _logit(shape.get("exact", 3), shape.get("replicates", 2)) for name, shape in SHAPES.items()},
    "five_measured": _five_measured(),
    "half_limits": _half_limits(),
    **{name: _flexible(shape) for name, shape in FLEXIBLE.items()},
}
# With default settings, to be set beside the peers' normal laws.
DEFAULT_MODELS = {
    name: mm.Model(model.formula, family=model.family, measured={"x": mm.Replicates("w0", "w1")})
    for name in ("logistic", "quadratic")
    for model in [OUR_MODELS[name].model]
}
