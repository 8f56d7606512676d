"""Users' priors on spreads, in the engine's terms."""

from __future__ import annotations

import math

from mismeasure.errors import ModelError
from mismeasure.plan.problem import ScalePrior
from mismeasure.priors import Exponential, Fixed, GammaPrecision, HalfT, Normal, Prior


def fixed_log_scale(prior: ScalePrior) -> float:
    return math.log(prior.a) / prior.power + prior.log_unit


def scale_prior(name: str, prior: Prior, unit: float, power: float = 1) -> ScalePrior:
    """The user's prior on (unit * s) ** power, as a prior on s. A Normal is cut off at zero."""
    log_unit = -math.log(unit)
    match prior:
        case HalfT():
            return ScalePrior("half_t", prior.df, prior.scale, power, log_unit)
        case Exponential():
            return ScalePrior("exponential", prior.rate, 0, power, log_unit)
        case Normal():
            return ScalePrior("normal", prior.mean, prior.sd, power, log_unit)
        case GammaPrecision():
            return ScalePrior("gamma", prior.shape, prior.rate, -2, log_unit)
        case Fixed() if prior.value > 0:
            return ScalePrior("fixed", prior.value, 0, power, log_unit)
    raise ModelError(
        f"{name!r} is a spread: its prior is a HalfT, Exponential, GammaPrecision, Normal or positive Fixed, "
        f"not {prior}."
    )


def typical_scale(prior: ScalePrior) -> float:
    """Somewhere in the bulk of a user's prior."""
    typical = {"half_t": prior.b, "exponential": 1 / (prior.a or 1), "normal": max(prior.a, prior.b)}
    return math.exp(math.log(typical.get(prior.kind) or prior.a / prior.b) / prior.power + prior.log_unit)
