"""Brown's (2022) Gibbs samplers, which are geometrically ergodic for the models that his theorem covers."""

from __future__ import annotations

import numpy as np

from mismeasure.bind.dataset import Dataset
from mismeasure.describe.description import Description
from mismeasure.describe.laws import Gaussian
from mismeasure.describe.measurement import Berkson, Known, SpreadPrior, is_assigned
from mismeasure.errors import ModelError
from mismeasure.plan.planning import Plan
from mismeasure.plan.problem import CovariancePlan, MovePlan
from mismeasure.plan.values import Value
from mismeasure.priors import Fixed, GammaPrecision, InverseWishart


def brown_moves(model: Description, data: Dataset, plan: Plan) -> list[MovePlan]:
    """Algorithm 1, or Algorithm 2 if a response has error: the covariance, the coefficients with the true responses,
    then the true covariates.
    """
    if obstacle := _obstacle(model, data):
        raise ModelError(f"sampler='brown' is only for the models of Brown's theorem: {obstacle}.")
    problem, regression = plan.problem, plan.regression
    covariates, responses = (
        tuple(plan.measured[name].true_value.number for name in names)
        for names in (model.measured_covariates, model.measured_responses)
    )
    size = len(regression.equations)
    first_loading = problem.dimension - size * (size - 1) // 2
    loadings = np.zeros((size, size), np.intc)
    for row, values in zip(loadings, regression.loadings, strict=False):
        row[: len(values)] = [value.slot for value in values if isinstance(value, Value)]
    laws = [problem.laws[problem.equations[number].law] for number in regression.equations]
    if isinstance(prior := model.priors.get("cov"), InverseWishart):
        assert regression.scale is not None
        df, scale = prior.df, regression.scale
    else:  # a gamma prior on one precision is the same thing
        (gamma,) = problem.scale_priors
        df, scale = 2 * gamma.a, np.array([[2 * gamma.b * np.exp(2 * gamma.log_unit)]])
    scales = tuple(problem.coordinate(law.scale) for law in laws)
    covariance = CovariancePlan(df, scale, laws[0].count, tuple(regression.equations), loadings, scales, first_loading)
    return [
        MovePlan("covariance", covariance=covariance),
        MovePlan("coefficients", focus=responses, coordinates=range(size, first_loading)),
        *(MovePlan("true_values", focus=focus) for focus in (responses, covariates) if focus),
    ]


def _obstacle(model: Description, data: Dataset) -> str | None:
    if model.link != "identity" or not isinstance(model.residual, Gaussian):
        return "the response must be gaussian, with the identity link and a Gaussian() residual"
    of_sd = next((prior for key, prior in model.priors.items() if key == f"sd({model.response_names[0]})"), None)
    is_conjugate = "cov" in model.priors or (len(model.response_names) == 1 and isinstance(of_sd, GammaPrecision))
    if not is_conjugate:
        return "the residuals need priors={'cov': InverseWishart(df, scale)}, or a GammaPrecision on one response's sd"
    if (
        data.design.smooths
        or model.spread != "constant"
        or any(n.operation != "variable" for n in data.design.measured.values())
    ):
        return "each measured variable must be a plain linear term, with no smooth and a constant spread"
    if any(isinstance(prior, Fixed) for prior in model.priors.values()):
        return "no coefficient can be fixed"
    for name, measurement in model.measured.items():
        if not isinstance(measurement, Known | Berkson) or isinstance(measurement.sd, tuple | SpreadPrior):
            return f"{name!r} must be Known or Berkson, with known and equal error bars"
        if measurement.by or model.is_logged(name) or measurement.error_scale or data.readings[name].limit.any():
            return f"{name!r} cannot have by, limits or a log"
        if isinstance(measurement, Berkson) and not is_assigned(measurement):
            return f"{name!r} cannot have a classical_sd"
        if model.population(name):
            return f"the true values need a fixed prior, as in latent={{{name!r}: priors.Normal(0, 30)}}"
        if np.isnan(data.readings[name].naive).any():
            return f"{name!r} needs a reading in every row"
    for group in model.error_groups:
        if len({name in model.measured_responses for name in group.names}) > 1:
            return "a response's error cannot be correlated with a covariate's"
    return None
