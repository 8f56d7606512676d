"""What keeps many coefficients from steepening a predictor whose link levels off.

Under a normal prior on p coefficients, a predictor k times as steep has k^p times the prior volume. With noisy
covariates the likelihood levels off as k grows, so slopes would run away. The factor (1 + v / c)^(-(p - 2) / 2), for a
predictor of mean square v, takes that volume back for all but two. It is also about the determinant of their
information, the prior under which a posterior mean has no bias of order 1 / n.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from mismeasure.describe.description import Description
from mismeasure.plan.layout import Layout
from mismeasure.plan.parameters import Parameter
from mismeasure.plan.predictor import PRIOR_SD, Regressors
from mismeasure.plan.problem import Problem, Restraint

# c, at a level of the predictor: -1 over the curvature of the noise's log density there. Added noise of variance v then
# flattens every slope by about (1 + v / c)^(-1/2).
SATURATION: dict[str, Callable[[float], float]] = {
    "logit": lambda level: 1 + math.cosh(level),
    "probit": lambda _: 1.0,
    "cloglog": lambda level: math.exp(-level),
    "log": lambda _: 1.0,  # for a gaussian response, where a steeper predictor hides more rows at 0; set by simulation
}
UNRESTRAINED = 2  # an intercept and a slope


def restrain(
    model: Description,
    layout: Layout,
    regressors: Regressors,
    shares: Mapping[str, float],
    problem: Problem,
    parameters: tuple[Parameter, ...],
) -> tuple[Problem, tuple[Parameter, ...]]:
    """`shares` has the rough variance of each variable's true values, over that of their proxy."""
    can_saturate = model.family == "gaussian" if model.link == "log" else model.residual is None
    if not (can_saturate and model.link in SATURATION):
        return problem, parameters
    (group,) = regressors.groups.values()
    coordinates, axes = layout.by_default(group, problem.dimension)
    if len(axes) <= UNRESTRAINED:
        return problem, parameters
    # The last coordinates are what each measured column adds to those before it.
    measured = [math.prod(shares[name] for name in node.variables) for node in regressors.design.measured.values()]
    saturation = SATURATION[model.link](np.clip(group.values.origin @ regressors.table.mean(1), -30, 30))
    weights = np.append(np.ones(axes.shape[1] - len(measured)), measured) * PRIOR_SD**2 / saturation
    restraint = Restraint(coordinates, (axes * weights) @ axes.T, (len(axes) - UNRESTRAINED) / 2)
    words = f"{group.default_prior}, but narrower the more of them there are"
    names = {name for name in group.names if layout.prior_of(name) is None}
    reworded = tuple(replace(each, prior=words) if each.name in names else each for each in parameters)
    return replace(problem, restraint=restraint), reworded
