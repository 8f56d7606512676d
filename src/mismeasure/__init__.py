"""Bayesian regression for data measured with error."""

from mismeasure import priors
from mismeasure.describe.laws import DP, Gaussian, Mixture, StudentT
from mismeasure.describe.measurement import Berkson, Known, Latent, Proxy, Replicates
from mismeasure.errors import ConvergenceWarning, DataError, ModelError
from mismeasure.model import Model
from mismeasure.results.fit import Fit
from mismeasure.trend.fitting import sandwich
from mismeasure.trend.result import Trend

__all__ = [
    "DP",
    "Berkson",
    "ConvergenceWarning",
    "DataError",
    "Fit",
    "Gaussian",
    "Known",
    "Latent",
    "Mixture",
    "Model",
    "ModelError",
    "Proxy",
    "Replicates",
    "StudentT",
    "Trend",
    "priors",
    "sandwich",
]
