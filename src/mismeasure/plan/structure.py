"""The structural equation: how a variable's true values are spread in the population."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from mismeasure.bind.dataset import Design
from mismeasure.describe.laws import Gaussian, Law
from mismeasure.plan.laws import Noise, add_law
from mismeasure.plan.layout import Layout
from mismeasure.plan.predictor import Predictor, Target, add_predictor
from mismeasure.plan.problem import EquationPlan
from mismeasure.plan.replicates import Occasions
from mismeasure.plan.scaling import Variable, rough_sd


def add_structure(
    layout: Layout, name: str, law: Law, design: Design, variables: Mapping[str, Variable], occasions: Occasions
) -> Predictor:
    """The equation is 0 = predictor - x + noise."""
    variable, rows = variables[name], len(occasions.counts)
    predictor = add_predictor(layout, design, variables, Target(variable.scaling, variable.proxy), f"{name} ~ ")
    layout.add_values(-1)
    scatter = max(rough_sd(predictor.residuals[occasions.counts > 0]) ** 2, 1e-12)
    reliability = max(1 - occasions.proxy_error_variance / scatter, 0.1)
    guess = math.sqrt(reliability * scatter)
    # Atoms half a step wide cannot sit on the grid that the readings were rounded to.
    least_sd = 0 if isinstance(law, Gaussian) else min(occasions.grid_step / 2, 0.7 * guess)
    noise = Noise(name, False, variable.scaling.unit, rows, guess, 2 * rows * reliability**2, least_sd=least_sd)
    number = add_law(layout, law, noise)
    layout.equations.append(
        EquationPlan(
            outcome=np.zeros(rows),
            columns=predictor.columns,
            variables=(*predictor.variables, variable.number),
            constant=predictor.constant,
            scale=layout.laws[number].scale,
            law=number,
            weight=np.ones(rows),
        )
    )
    return predictor
