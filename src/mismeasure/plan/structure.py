"""The structural equation: how a variable's true values are spread in the population."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.bind.dataset import Readings
from mismeasure.describe.measurement import Latent
from mismeasure.plan.errors import Error
from mismeasure.plan.features import Features
from mismeasure.plan.forms import Form
from mismeasure.plan.laws import Noise, add_known_law, add_law
from mismeasure.plan.layout import Layout
from mismeasure.plan.parameters import Blend
from mismeasure.plan.predictor import Regressors, Target
from mismeasure.plan.scaling import Scaling, rough_sd
from mismeasure.plan.spreads import add_linear_spread
from mismeasure.plan.true_value import TrueValue
from mismeasure.priors import Normal


@dataclass(frozen=True, eq=False)
class Population:
    """An unknown is its mean plus noise."""

    mean: Form
    noise: Blend
    regressors: Regressors | None = None  # whose columns the mean has
    sds: Floats | None = None  # by row, multiplying the noise
    owner: str | None = None  # the measured variable whose structural design that is; None for the regression's
    spread: Form | None = None  # the log of what multiplies the noise
    spread_scalings: tuple[Scaling, ...] = ()  # of its columns
    earlier_spreads: tuple[Form, ...] = ()  # of the laws that a response's noise has from those before it
    reliability: float = 1.0  # roughly, of the proxy's scatter about the mean


def add_structure(
    layout: Layout,
    latent: Latent | Normal,
    readings: Readings,
    features: Features,
    error: Error,
    form: Form,
) -> Population:
    """`form` is what has the population, and `error` that of its readings."""
    true_value, design = error.true_value, readings.structure
    scaling, units = true_value.scaling, int(true_value.leads.sum())
    if isinstance(latent, Normal):
        law, sds = add_known_law(layout), np.full(len(true_value.leads), latent.sd / scaling.unit)
        mean = Form.of((latent.mean - scaling.centre) / scaling.unit)
        layout.add_additive(mean - form, law, true_value.leads / sds**2)
        return Population(mean, {law: 1.0}, sds=sds)
    assert design is not None and latent.law is not None
    name = _subject(true_value)
    regressors = Regressors(design, features)
    mean, residuals = regressors.add_predictor(layout, Target(scaling, true_value.proxy, true_value.seen), f"{name} ~ ")
    scatter = max(rough_sd(residuals[true_value.seen]) ** 2, 1e-12)
    is_same_scale = error.noise.unit == scaling.unit
    reliability = max(1 - error.variance_of_mean / scatter, 0.1) if is_same_scale else 0.7
    guess = math.sqrt(reliability * scatter)
    # Atoms half a step wide cannot sit on the grid that the readings were rounded to, or on their zeros.
    least_sd = min(error.resolution / 2, 0.7 * guess) if is_same_scale else 0
    information, rough = 2 * units * reliability**2, residuals[true_value.seen]
    noise = Noise(name, "", scaling.unit, units, guess, information, 1, least_sd, bool(design.measured), rough=rough)
    law = add_law(layout, latent.law, replace(noise, is_divisor=True))
    spread = None
    scalings: list[Scaling] = []
    if readings.spread is not None:
        scalings = [Scaling.of(column) for column in readings.spread.exact.T]
        scaled = [(each, each.apply(column)) for each, column in zip(scalings, readings.spread.exact.T, strict=True)]
        spread = add_linear_spread(
            layout, name, readings.spread.names, scaled, residuals, true_value.seen * reliability
        )
    layout.add_additive(mean - form, law, true_value.leads, spread=spread)
    return Population(mean, {law: 1.0}, regressors, None, true_value.name, spread, tuple(scalings), (), reliability)


def restate_structure(
    layout: Layout, fitted: Population, readings: Readings, features: Features, true_value: TrueValue, form: Form
) -> None:
    """A learned population's equation, in other rows."""
    assert fitted.regressors and readings.structure
    (law,), spread = fitted.noise, None
    mean = fitted.regressors.predictor_in(readings.structure, features, f"{_subject(true_value)} ~ ")
    if fitted.spread and readings.spread:
        columns = map(Scaling.apply, fitted.spread_scalings, readings.spread.exact.T)
        spread = Form(replace(each, column=column) for each, column in zip(fitted.spread.pieces, columns, strict=True))
    layout.add_additive(mean - form, law, true_value.leads, spread=spread)


def _subject(true_value: TrueValue) -> str:
    return f"log({true_value.name})" if true_value.logged else true_value.name
