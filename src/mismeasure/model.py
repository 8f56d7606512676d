"""The model that users write and fit."""

from __future__ import annotations

from typing import Any

from mismeasure.bind.binding import bind
from mismeasure.describe.defaults import resolve
from mismeasure.describe.description import Description
from mismeasure.results.fit import Fit
from mismeasure.run.options import Options
from mismeasure.run.worker import single_threaded_blas


class Model(Description):
    __doc__ = Description.__doc__

    def fit(
        self,
        data: Any,
        *,
        seed: int | None = None,
        chains: int = 4,
        draws: int | None = None,
        warmup: int | None = None,
        threads: int | None = None,
        missing: str = "raise",
        progress: bool | None = None,
        sampler: str | None = None,
    ) -> Fit:
        """Sample the posterior.

        Parameters
        ----------
        data
            A pandas or polars frame, an Arrow or astropy table, or a dict of arrays.
        seed
            The same seed gives the same draws at any number of threads.
        chains, draws, warmup
            `draws` and `warmup` count sweeps of each chain. With `draws=None` the chains run until every parameter has
            R-hat < 1.01 and bulk and tail ESS >= 400, or until they have kept 100,000 draws between them.
        threads
            By default, all that the process may use.
        missing
            "drop" leaves out rows that lack the response or an exact covariate, where "raise" refuses them.
        progress
            By default a bar appears, in a terminal or a notebook, once a run has taken two seconds.
        sampler
            "brown" runs the Gibbs samplers of Brown (2022), for the models where they are geometrically ergodic.
        """
        options = Options(seed, chains, draws, warmup, threads, progress, sampler)
        with single_threaded_blas():
            fit = Fit(self, bind(resolve(self), data, missing), options)
        fit.warn_unless_converged(stacklevel=3)
        return fit
