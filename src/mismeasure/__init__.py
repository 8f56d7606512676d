"""Bayesian regression for data measured with error."""

from mismeasure.errors import ConvergenceWarning, DataError, ModelError

__all__ = ["ConvergenceWarning", "DataError", "ModelError"]
