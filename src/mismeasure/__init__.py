"""Bayesian regression for data measured with error."""

from mismeasure import priors
from mismeasure.describe.laws import DP, Gaussian, Mixture, StudentT
from mismeasure.describe.measurement import Latent, Replicates
from mismeasure.errors import ConvergenceWarning, DataError, ModelError
from mismeasure.model import Model
from mismeasure.results.fit import Fit

__all__ = [
    "DP",
    "ConvergenceWarning",
    "DataError",
    "Fit",
    "Gaussian",
    "Latent",
    "Mixture",
    "Model",
    "ModelError",
    "Replicates",
    "StudentT",
    "priors",
]
