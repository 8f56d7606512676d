"""The regression that ignores the error."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mismeasure.bind.dataset import Dataset
from mismeasure.bind.replicates import mean_reading
from mismeasure.describe.description import Description
from mismeasure.priors import MultivariateNormal, Prior
from mismeasure.results.estimate import Estimate
from mismeasure.run.options import Options


def ignoring_error(model: Description, estimate: Estimate) -> tuple[Description, Dataset, Options]:
    """It keeps what the user chose for the regression, and takes the defaults of a model with nothing measured."""
    data, response = estimate.data, model.response_name
    means = {name: mean_reading(readings.values) for name, readings in data.readings.items()}
    read = np.flatnonzero(np.isfinite(list(means.values())).all(0))
    exact = iter(data.design.exact.T)
    columns = np.column_stack([means[name] if name in means else next(exact) for name in data.design.names])
    data = replace(
        data,
        index=data.index[read],
        response=data.response[read],
        trials=None if data.trials is None else data.trials[read],
        offset=None if data.offset is None else data.offset[read],
        design=replace(data.design, measured=(), exact=columns[read]),
        readings={},
    )
    names = {*data.design.names, f"sd({response})", f"df({response})", f"dispersion({response})"}
    priors = dict(
        _marginal((key,) if isinstance(key, str) else key, prior, names) for key, prior in model.priors.items()
    )
    priors.pop((), None)
    dispersion = True if any(f"dispersion({response})" in key for key in priors) else model.dispersion
    options = replace(estimate.options, draws=None, warmup=None, chains=4)
    return replace(model, measured={}, latent={}, priors=priors, dispersion=dispersion), data, options


def _marginal(key: tuple[str, ...], prior: Prior, names: set[str]) -> tuple[tuple[str, ...], Prior]:
    kept = [i for i, name in enumerate(key) if name in names]
    if kept and isinstance(prior, MultivariateNormal):
        prior = MultivariateNormal(np.array(prior.mean)[kept], np.array(prior.cov)[np.ix_(kept, kept)])
    return tuple(key[i] for i in kept), prior
