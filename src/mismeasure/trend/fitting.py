"""`sandwich`: choose a model of the mean, and draw its trend."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from mismeasure.errors import ConvergenceWarning, ModelError
from mismeasure.results.fit import Fit
from mismeasure.results.verdict import verdict
from mismeasure.run.options import MOST_STORED, Options
from mismeasure.run.worker import single_threaded_blas
from mismeasure.trend.least_squares import LeastSquares
from mismeasure.trend.mean import WEIGHTS, draws_a_chain
from mismeasure.trend.observations import describe, observe
from mismeasure.trend.result import Trend
from mismeasure.trend.reweighting import reweighted_trend
from mismeasure.trend.saturated import Saturated, are_ample, find_levels
from mismeasure.trend.splines import Splines
from mismeasure.trend.true_covariates import FittedMean


def sandwich(
    formula: str,
    data: Any,
    *,
    covariates: str = "random",
    cluster: str | None = None,
    seed: int | None = None,
    missing: str = "raise",
    kind: str | None = None,
    chains: int = 4,
    draws: int | None = None,
    warmup: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Trend:
    """The posterior of the best linear approximation to the mean, which need not be linear or have constant spread.

    Parameters
    ----------
    formula
        'response ~ terms' of the trend.
    data
        A table, as for `Model.fit`. Or a `Fit` with measured covariates, for its mean's trend in their true values.
    covariates
        "random" approximates the mean over the population that the rows came from; "fixed", over these rows.
    cluster
        For random covariates, a column whose equal values mark rows that were sampled together.
    kind
        "discrete" gives each combination of the covariates its own mean and variance; "continuous" fits splines. By
        default they are discrete where nine rows in ten are in combinations of 20 rows or more.
    seed, missing, chains, draws, warmup, threads, progress
        As for `Model.fit`. With `draws=None` the trend has 4,000 draws, however long the chains ran.
    """
    model, options = describe(formula), Options(seed, chains, draws, warmup, threads, progress)
    if covariates not in ("random", "fixed"):
        raise ModelError(f"covariates must be 'random' or 'fixed', not {covariates!r}.")
    if kind not in (None, "discrete", "continuous"):
        raise ModelError(f"kind must be None, 'discrete' or 'continuous', not {kind!r}.")
    if cluster is not None and covariates == "fixed":
        raise ModelError("cluster needs covariates='random': with fixed ones, a cluster's noise could be its mean.")
    is_random, rng = covariates == "random", np.random.default_rng(options.stream(WEIGHTS))
    mean: FittedMean | Saturated | Splines
    with single_threaded_blas():
        if isinstance(data, Fit):
            if (cluster, kind, missing) != (None, None, "raise") or options != Options(options.seed):
                raise ModelError("The trend of a fit takes only covariates and seed: the fit has settled the rest.")
            mean, chains = FittedMean(model, data._estimate), data._estimate.options.chains
            bound, fit = mean.data, mean.naive()
            drawn = mean.trend(fit, is_random, rng)
        else:
            observed, count = observe(model, data, cluster, missing), chains * draws_a_chain(options)
            bound, levels = observed.data, find_levels(observed)
            if count * len(bound.design.names) > MOST_STORED:
                raise ModelError(f"{count:,} draws are too many to store: the limit is {MOST_STORED:,} numbers.")
            fit = LeastSquares(bound.design.exact, observed.response, observed.clusters)
            is_discrete = kind == "discrete" if kind else are_ample(levels)
            mean = Saturated(observed, levels) if is_discrete else Splines(observed, options)
            if isinstance(mean, Saturated) and cluster is None:
                drawn = mean.trend(fit, is_random, count, rng)
            else:
                drawn = reweighted_trend(fit, mean, is_random, count, rng)
    trend = Trend(formula, covariates, bound, mean, fit, drawn.T.reshape(drawn.shape[1], chains, -1), options.seed)
    if mean.estimate is not None and not trend.converged:
        warnings.warn(verdict(mean.estimate), ConvergenceWarning, stacklevel=2)
    return trend
