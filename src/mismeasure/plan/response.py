"""The regression equation."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import special

from mismeasure.arrays import Floats
from mismeasure.bind.dataset import Dataset
from mismeasure.describe.description import Description
from mismeasure.errors import DataError
from mismeasure.plan.laws import Noise, add_law
from mismeasure.plan.layout import Layout
from mismeasure.plan.predictor import Target, add_predictor
from mismeasure.plan.problem import EquationPlan, ScalePrior
from mismeasure.plan.scaling import Scaling, Variable, grid_step, rough_sd

# Priors on the square root of the dispersion, which is about the sd that it adds on the link's scale.
DISPERSION = ScalePrior("half_t", 3, 1), "its square root is HalfT(df=3, scale=1)"
OVERDISPERSION = ScalePrior("exponential", 2), "its square root is Exponential(rate=2), which shrinks towards none"
OVERDISPERSED = {"poisson": "negative_binomial", "binomial": "beta_binomial"}


def add_response(layout: Layout, model: Description, data: Dataset, variables: Mapping[str, Variable]) -> Scaling:
    """Returns the scaling of the response."""
    offset = np.zeros(len(data.response)) if data.offset is None else data.offset
    if model.link == "identity":
        scaling = Scaling.of(data.response - offset)
        outcome = scaling.apply(data.response - offset)
        target = Target(scaling, outcome)
    else:
        # A continuous response has units, which the log link turns into a constant.
        scaling = Scaling(0, float(np.abs(data.response).mean()) if model.family in ("gaussian", "gamma") else 1)
        outcome = scaling.apply(data.response)
        target = _linked_target(model, outcome, data.trials, offset, math.log(scaling.unit))
    predictor = add_predictor(layout, data.design, variables, target)
    equation = EquationPlan(
        outcome, predictor.columns, predictor.variables, predictor.constant, -1, link=str(model.link)
    )
    if model.link != "identity":
        centred = offset - offset.mean()
        fitted = target.outcome - predictor.residuals + centred
        anchors = target.outcome + centred if variables else fitted
        equation = replace(equation, offset=None if data.offset is None else centred, anchors=anchors)
    rows = len(outcome)
    if model.residual is not None:
        residuals = predictor.residuals if model.link == "identity" else outcome - np.exp(fitted)
        guess = rough_sd(residuals)
        if guess < 1e-10:
            raise DataError("the covariates give the response exactly, so it has no residual.", model.response_name)
        least_sd = min(grid_step(outcome) / math.sqrt(12), 0.7 * guess)
        noise = Noise(model.response_name, False, scaling.unit, rows, guess, rows / 2, least_sd=least_sd)
        law = add_law(layout, model.residual, noise)
        equation = replace(equation, law=law, scale=layout.laws[law].scale, weight=np.ones(rows))
    else:
        equation = _with_family(layout, model, equation, data.trials, rough_sd(predictor.residuals))
    layout.equations.append(equation)
    return scaling


def _with_family(
    layout: Layout, model: Description, equation: EquationPlan, trials: Floats | None, scatter: float
) -> EquationPlan:
    rows = len(equation.outcome)
    family = "binomial" if model.family == "bernoulli" else model.family
    equation = replace(equation, family=family, trials=np.ones(rows) if trials is None else trials)
    # Single trials cannot be overdispersed.
    if not model.dispersion or (trials is not None and trials.max() <= 1):
        return equation
    scale = layout.add_reported_scale(
        f"dispersion({model.response_name})",
        OVERDISPERSION if family in OVERDISPERSED else DISPERSION,
        guess=min(max(0.7 * scatter, 1e-6), 1),
        information=rows / 8,
        unit=1,
        power=2,
    )
    return replace(equation, family=OVERDISPERSED.get(family, family), scale=scale)


def _linked_target(model: Description, y: Floats, trials: Floats | None, offset: Floats, log_unit: float) -> Target:
    """The response through the link, as a GLM fit starts. The predictor is centred to take the offset's mean."""
    centred = offset - offset.mean()
    if model.link != "log":
        trials = np.ones(len(y)) if trials is None else trials
        link = {"logit": special.logit, "probit": special.ndtri, "cloglog": lambda p: np.log(-np.log1p(-p))}
        to_eta, overall = link[str(model.link)], (y.sum() + 0.5) / (trials.sum() + 1)
        chance = (y + overall) / (trials + 1)
        # A single trial says little, so linearise it about the overall rate.
        about = np.where(trials > 1, chance, overall)
        step = 1e-4 * np.minimum(about, 1 - about)
        steepness = (to_eta(about + step) - to_eta(about)) / step
        linked = to_eta(about) + np.clip(steepness * np.where(trials == 1, y - overall, 0), -3, 3)
        level, precision = to_eta(overall), trials / (about * (1 - about) * steepness**2)
    else:
        if model.family == "gaussian":
            mean = np.maximum(y, 0.1)
            precision = mean**2 / y.var()
        elif model.family == "gamma":
            mean, precision = y, np.full(len(y), 2.0)
        else:
            mean = y + min(0.5, (y.sum() + 0.5) / len(y))
            precision = mean
        linked, level = np.log(mean), math.log(mean.mean()) - math.log(np.exp(centred - centred.max()).mean())
        level -= centred.max()
    if model.measured or model.dispersion:
        precision = precision / (1 + 0.1 * precision)
    return Target(Scaling(log_unit - float(offset.mean())), linked - centred, precision, float(level))
