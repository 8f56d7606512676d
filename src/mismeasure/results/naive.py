"""The regression that ignores the error."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.bind.collinearity import dependent_columns
from mismeasure.bind.dataset import Dataset
from mismeasure.describe.description import Description
from mismeasure.errors import DataError
from mismeasure.priors import Fixed, MultivariateNormal, Prior
from mismeasure.results.estimate import Estimate
from mismeasure.run.options import Options


def ignoring_error(model: Description, estimate: Estimate) -> tuple[Description, Dataset, Options]:
    """It keeps what the user chose for the regression, and takes the defaults of a model with nothing measured."""
    responses = model.response_names
    names = {f"{quantity}({name})" for name in responses for quantity in ("sd", "df", "dispersion")} | {"cov"}
    for term in estimate.data.design.names:
        names |= {f"{name} ~ {term}" for name in responses} if len(responses) > 1 else {term}
    priors = {}
    for key, prior in model.priors.items():
        kept, prior = _marginal((key,) if isinstance(key, str) else key, prior, names)
        # With the error ignored, the residual has to take it.
        if kept and not (prior == Fixed(0) and f"sd({responses[0]})" in kept):
            priors[key if isinstance(key, str) else kept] = prior
    dispersion = True if any(f"dispersion({responses[0]})" in key for key in priors) else model.dispersion
    plain = replace(model, measured={}, latent={}, error_corr={}, error_cov={}, priors=priors, dispersion=dispersion)
    options = replace(estimate.options, draws=None, warmup=None, chains=4, sampler=None)
    return plain, _naive_data(estimate.model, estimate.data), options


def _naive_data(model: Description, data: Dataset) -> Dataset:
    """Rows with no reading are left out, and so are those where a reading has no log."""
    terms: dict[str, Floats] = {}
    for name, term in model.measured_terms.items():
        values = data.readings[term.variable].naive
        if term.log_base or (model.family == "gamma" and name in model.response_names):
            values = np.where(values > 0, values, np.nan)
        terms[name] = np.log(values) / math.log(term.log_base) if term.log_base else values
    exact = iter(data.design.exact.T)
    columns = np.column_stack([terms[n] if n in data.design.measured else next(exact) for n in data.design.names])
    responses = {name: (terms | data.responses)[name] for name in model.response_names}
    usable = np.isfinite(np.column_stack([columns, *responses.values()])).all(1)
    for name in model.measured_responses:
        if (units := data.readings[name].units) is not None:
            usable &= units.leads
    design = replace(data.design, measured=(), exact=columns)
    data = replace(data, design=design, responses=responses, readings={}, error_corr={}, notes=())
    data = data.take(np.flatnonzero(usable))
    if len(data.index) <= columns.shape[1] or next(dependent_columns(data.design.exact), None):
        raise DataError(f"There is no naive fit: the {len(data.index):,} rows with readings cannot give one.")
    return data


def _marginal(key: tuple[str, ...], prior: Prior, names: set[str]) -> tuple[tuple[str, ...], Prior]:
    kept = [i for i, name in enumerate(key) if name in names]
    if kept and isinstance(prior, MultivariateNormal):
        prior = MultivariateNormal(np.array(prior.mean)[kept], np.array(prior.cov)[np.ix_(kept, kept)])
    return tuple(key[i] for i in kept), prior
