"""The equation of a response that follows a family, with its dispersion."""

from __future__ import annotations

from typing import Any

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.describe.description import Description
from mismeasure.plan.coefficients import Affine, Coefficients
from mismeasure.plan.forms import Form
from mismeasure.plan.layout import Layout
from mismeasure.plan.problem import ScalePrior
from mismeasure.plan.scaling import rough_sd
from mismeasure.plan.values import Number

# What true values explain comes off the dispersion, so a prior that crowds towards none makes their slopes too steep.
DISPERSION = ScalePrior("half_t", 1.5, 1, 2), "HalfT(df=1.5, scale=1)"
OVERDISPERSED = {"poisson": "negative_binomial", "binomial": "beta_binomial"}


def add_dispersion(layout: Layout, model: Description, residuals: Floats, trials: Floats) -> Number | None:
    """The log of its square root, if there is one. Single trials cannot be overdispersed."""
    if not model.dispersion or (model.family == "binomial" and trials.max() <= 1):
        return None
    name, guess = f"dispersion({model.response_names[0]})", min(max(0.7 * rough_sd(residuals), 1e-6), 1)
    return layout.add_reported_scale(name, DISPERSION, guess, len(residuals) / 8, unit=1, power=2)


def add_family(
    layout: Layout, model: Description, form: Form, seen: Floats, log_scale: Number | None, **details: Any
) -> None:
    family = "binomial" if model.family == "bernoulli" else model.family
    if log_scale is not None:
        family = OVERDISPERSED.get(family, family)
    if model.has_power:
        family = "generalised_gamma"
        details["power_slot"] = _add_power(layout, model.response_names[0], seen.sum() / 100)
    details |= {"family": family, "link": model.link, "is_dispersed": log_scale is not None}
    layout.equations.append(form.equation(layout.values, seen, layout.values.slot(log_scale or 0.0), **details))


def _add_power(layout: Layout, response: str, information: float) -> int:
    """Returns its slot."""
    about_one, words = Affine(np.ones(1), np.eye(1)), "Normal(mean=1, sd=1), about the gamma's 1"
    group = Coefficients(
        (f"power({response})",), words, about_one, about_one, np.array([[information]]), np.zeros(1), np.eye(1)
    )
    return layout.add_coefficients(group)[0].slot
