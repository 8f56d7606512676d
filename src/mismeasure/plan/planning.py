"""From a resolved model and its data to everything that a run needs."""

from __future__ import annotations

from dataclasses import dataclass

from mismeasure.arrays import Floats, Integers
from mismeasure.bind.dataset import Dataset
from mismeasure.describe.description import Description
from mismeasure.describe.measurement import Berkson
from mismeasure.plan.blocks import arrange
from mismeasure.plan.errors import Error, measurement_errors
from mismeasure.plan.layout import Laplace, Layout
from mismeasure.plan.parameters import Blend, Parameter
from mismeasure.plan.problem import Problem
from mismeasure.plan.readings import add_given_links, add_independent, add_learned_links
from mismeasure.plan.response import Regression, add_regression
from mismeasure.plan.structure import Population, add_structure
from mismeasure.plan.true_value import TrueValue


@dataclass(frozen=True, eq=False)
class Measured:
    true_value: TrueValue
    error: Blend | None  # None where the error bars are unequal
    error_unit: float
    error_sds: Floats | None  # of its readings, where they are known; they multiply the error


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


def make_plan(model: Description, data: Dataset) -> Plan:
    order, cuts = arrange(data)
    data = data if order is None else data.take(order)
    layout = Layout(model.priors)
    true_values = {name: TrueValue(layout, model, name, readings) for name, readings in data.readings.items()}
    features = {name: true_values[t.variable].feature(t.log_base) for name, t in model.measured_terms.items()}
    regression = add_regression(layout, model, data, features)

    measured: dict[str, Measured] = {}
    populations: dict[int, Population] = {}
    waiting: dict[str, Error] = {}
    groups = {name: group for group in model.error_groups for name in group.names}
    for name, readings in data.readings.items():
        reported = len(layout.reports)
        errors, form = measurement_errors(layout, model.measured[name], readings, true_values[name])
        # Report the population before the readings' shifts and calibration.
        of_readings, layout.reports[reported:] = layout.reports[reported:], []
        if name in model.latent:
            population = add_structure(layout, model.latent[name], readings.structure, features, errors[-1], form)
            populations[form.pieces[0].variable] = population
        waiting[name] = errors[0]
        if name not in groups:
            measured[name] = _measured(errors[0], add_independent(layout, errors[0]))
        elif name == groups[name].names[-1]:
            linked = [waiting[each] for each in groups[name].names]
            learned = groups[name].learned
            blends = add_learned_links(layout, linked) if learned else add_given_links(layout, linked, data.error_corr)
            measured |= {error.true_value.name: _measured(error, b) for error, b in zip(linked, blends, strict=True)}
        for error in errors[1:]:
            add_independent(layout, error)
        layout.reports += of_readings
        if isinstance(model.measured[name], Berkson):
            populations[true_values[name].number] = Population(form, {})
    for name, each in measured.items():
        number = each.true_value.number
        if isinstance(model.measured[name], Berkson):
            sds = waiting[name].sds
            populations[number] = Population(
                populations[number].mean, each.error or {}, sds=None if sds is None else sds[0]
            )
        elif name in model.measured_responses and model.residual is not None:
            populations[number] = regression.populations[model.measured_responses[name]]
    problem, parameters, laplace = layout.finish(cuts)
    state_size = problem.dimension + layout.own_count
    return Plan(problem, state_size, parameters, laplace, order, regression, measured, populations)


def _measured(error: Error, blend: Blend) -> Measured:
    if error.sds is None:
        return Measured(error.true_value, blend, error.noise.unit, None)
    below, above = error.sds[:, error.present[0]]
    return Measured(error.true_value, blend if (below == above).all() else None, error.noise.unit, below)
