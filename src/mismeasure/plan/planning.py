"""From a resolved model and its data to everything that a run needs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mismeasure.arrays import Floats, Integers
from mismeasure.bind.dataset import Dataset
from mismeasure.describe.description import Description
from mismeasure.describe.measurement import Berkson
from mismeasure.plan.blocks import arrange
from mismeasure.plan.errors import Error, measurement_errors
from mismeasure.plan.features import Features
from mismeasure.plan.forms import Form
from mismeasure.plan.layout import Laplace, Layout
from mismeasure.plan.ordinal import without_intercept
from mismeasure.plan.parameters import Blend, Parameter
from mismeasure.plan.problem import Problem, bent_in
from mismeasure.plan.readings import add_readings
from mismeasure.plan.response import Regression, add_regression
from mismeasure.plan.restraint import restrain
from mismeasure.plan.smooths import Smooth
from mismeasure.plan.structure import Population, add_structure
from mismeasure.plan.suspects import refuse_suspect_readings, refuse_wild_responses
from mismeasure.plan.true_value import EXACT_SD, TrueValue
from mismeasure.plan.variance_ratio import add_response_error


@dataclass(frozen=True, eq=False)
class Measured:
    true_value: TrueValue
    error: Blend | None  # None where the error bars are unequal
    error_unit: float
    error_sds: Floats | None  # of its readings, where they are known; they multiply the error
    error_spread: Smooth | None = None


@dataclass(frozen=True, eq=False)
class Parts:
    """What states the model of true values and readings again, for other rows."""

    layout: Layout
    errors: dict[str, Error]
    structures: dict[str, Population]


@dataclass(frozen=True, eq=False)
class Plan:
    problem: Problem
    state_size: int
    parameters: tuple[Parameter, ...]
    laplace: Laplace
    order: Integers | None  # the table's rows in the engine's order, if that differs
    regression: Regression
    measured: dict[str, Measured]
    populations: dict[int, Population]  # by variable; each depends only on those before it here
    parts: Parts | None = None


def make_plan(model: Description, data: Dataset) -> Plan:
    refuse_wild_responses(model, data)
    order, cuts = arrange(data)
    data = data if order is None else data.take(order)
    layout = Layout(model.priors)
    features = add_true_values(layout, model, data, {})
    true_values = features.true_values
    regression = add_regression(layout, model, data, features)
    reported, bent = len(layout.reports), bent_in(layout.equations)

    errors: dict[str, list[Error]] = {}
    populated: dict[str, Form] = {}
    populations: dict[int, Population] = {}
    for name, readings in data.readings.items():
        errors[name], populated[name] = measurement_errors(layout, model.measured[name], readings, true_values[name])
        refuse_suspect_readings(model, data, name, errors[name][0], true_values[name].number in bent)
    # Shifts and calibrations are reported last.
    calibrations, layout.reports[reported:] = layout.reports[reported:], []
    learned = {
        name: add_structure(layout, latent, data.readings[name], features, errors[name][-1], populated[name])
        for name, latent in model.latent.items()
    }
    blends = add_readings(layout, model.error_groups, errors, data.error_corr)
    layout.reports += calibrations
    if model.variance_ratio is not None:
        (name,) = model.measured
        add_response_error(layout, model, regression, errors[name][0], blends[name])

    shares = {name: learned[name].reliability if name in learned else 1.0 for name in true_values}
    for name, true_value in true_values.items():
        if name in learned:
            populations[populated[name].pieces[0].variable] = learned[name]
        if isinstance(model.measured[name], Berkson):
            populations[true_value.number] = _berkson_population(errors[name][0], populated[name], blends[name])
            shares[name] += errors[name][0].variance_of_mean
        elif name in model.measured_responses and model.residual is not None:
            populations[true_value.number] = regression.populations[model.measured_responses[name]]
    measured = {name: _measured(errors[name][0], blends[name]) for name in errors}
    problem, parameters, laplace = layout.finish(cuts)
    assert regression.regressors
    problem, parameters = restrain(model, layout, regression.regressors, shares, problem, parameters)
    if model.family == "ordinal":
        parameters = without_intercept(parameters)
    parts = Parts(layout.without_rows(), {name: each[0].without_rows() for name, each in errors.items()}, learned)
    return Plan(problem, problem.state_size, parameters, laplace, order, regression, measured, populations, parts)


def add_true_values(layout: Layout, model: Description, data: Dataset, fitted: Mapping[str, Measured]) -> Features:
    features = Features(
        {
            name: TrueValue(layout, model, name, readings, fitted[name].true_value if fitted else None)
            for name, readings in data.readings.items()
        }
    )
    for name, node in data.design.measured.items():
        features.restrict(name, node)
    return features


def _berkson_population(error: Error, assigned: Form, blend: Blend) -> Population:
    if error.sds is None:
        return Population(assigned, blend)
    true_value = error.true_value
    return Population(
        assigned, blend, sds=np.where(np.isnan(true_value.exact), error.sds[0][true_value.first], EXACT_SD)
    )


def _measured(error: Error, blend: Blend) -> Measured:
    if error.sds is None:
        return Measured(error.true_value, blend, error.noise.unit, None, error.spread)
    below, above = error.sds[:, error.present[0] & np.isnan(error.true_value.exact)]
    return Measured(error.true_value, blend if (below == above).all() else None, error.noise.unit, below)
