"""From a resolved model and its data to everything that a run needs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.bind.dataset import Dataset
from mismeasure.describe.description import Description
from mismeasure.plan.layout import Laplace, Layout
from mismeasure.plan.parameters import Parameter
from mismeasure.plan.predictor import Predictor
from mismeasure.plan.problem import Problem
from mismeasure.plan.replicates import Occasions, add_replicates
from mismeasure.plan.response import add_response
from mismeasure.plan.scaling import Scaling, Variable
from mismeasure.plan.structure import add_structure


@dataclass(frozen=True, eq=False)
class Measured:
    """Where a measured variable's parts are in the problem."""

    variable: Variable
    structure: int  # the equation's number
    predictor: Predictor  # of that equation
    error_law: int


@dataclass(frozen=True, eq=False)
class Plan:
    problem: Problem  # its first equation is the regression
    state_size: int
    parameters: tuple[Parameter, ...]
    laplace: Laplace
    response_scaling: Scaling
    measured: dict[str, Measured]

    @property
    def proxies(self) -> Floats:
        """(variable, row): a first guess at the scaled true values."""
        return np.array([each.variable.proxy for each in self.measured.values()]).reshape(-1, self.problem.rows)


def make_plan(model: Description, data: Dataset) -> Plan:
    layout = Layout(model.priors)
    occasions = {
        name: Occasions(readings.values, model.measured[name].shift, number)
        for number, (name, readings) in enumerate(data.readings.items())
    }
    variables = {name: each.variable for name, each in occasions.items()}
    response_scaling = add_response(layout, model, data, variables)
    measured = {}
    for name, readings in data.readings.items():
        law, structure = model.latent[name].law, len(layout.equations)
        assert law is not None
        predictor = add_structure(layout, name, law, readings.structure, variables, occasions[name])
        error_law = add_replicates(layout, name, model.measured[name], occasions[name])
        measured[name] = Measured(variables[name], structure, predictor, error_law)
    problem, parameters, laplace = layout.finish(len(data.response))
    return Plan(problem, problem.dimension + layout.own_count, parameters, laplace, response_scaling, measured)
