"""Prior distributions, for `Model(priors={name: prior})`. All are in the units of the user's data."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from mismeasure.arrays import Floats
from mismeasure.describe.values import Value
from mismeasure.errors import ModelError

__all__ = ["Exponential", "Fixed", "GammaPrecision", "HalfT", "InverseWishart", "MultivariateNormal", "Normal", "Prior"]


@dataclass(frozen=True, repr=False)
class Normal(Value):
    """A normal prior. Under a tuple of names, each has this prior independently."""

    mean: float
    sd: float

    def __post_init__(self) -> None:
        self._require_number("mean")
        self._require_number("sd", above=0)


@dataclass(frozen=True, repr=False)
class HalfT(Value):
    """The positive half of a Student t centred at zero, for a spread. `df=1` is the half-Cauchy."""

    df: float
    scale: float

    def __post_init__(self) -> None:
        self._require_number("df", above=0)
        self._require_number("scale", above=0)


@dataclass(frozen=True, repr=False)
class Exponential(Value):
    """An exponential prior with mean 1 / rate, for a spread."""

    rate: float

    def __post_init__(self) -> None:
        self._require_number("rate", above=0)


@dataclass(frozen=True, repr=False)
class GammaPrecision(Value):
    """A gamma prior, with mean shape / rate, on the precision 1 / sd² of a spread."""

    shape: float
    rate: float

    def __post_init__(self) -> None:
        self._require_number("shape", above=0)
        self._require_number("rate", above=0)


@dataclass(frozen=True, repr=False)
class Fixed(Value):
    """Holds a parameter at a known value."""

    value: float

    def __post_init__(self) -> None:
        self._require_number("value")


@dataclass(frozen=True, repr=False, init=False)
class MultivariateNormal(Value):
    """A joint normal prior for a tuple of names. `cov` is symmetric and positive definite."""

    mean: tuple[float, ...]
    cov: tuple[tuple[float, ...], ...]

    def __init__(self, mean: ArrayLike, cov: ArrayLike) -> None:
        try:
            vector, matrix = np.asarray(mean, dtype=float), np.asarray(cov, dtype=float)
        except (TypeError, ValueError) as error:
            raise ModelError("MultivariateNormal: mean and cov must be arrays of numbers.") from error
        if vector.ndim != 1 or not vector.size or matrix.shape != (vector.size, vector.size):
            raise ModelError(
                "MultivariateNormal: mean must be a vector and cov a square matrix of the same size, "
                f"but their shapes are {vector.shape} and {matrix.shape}."
            )
        if not (np.isfinite(vector).all() and np.isfinite(matrix).all()):
            raise ModelError("MultivariateNormal: mean and cov must be finite.")
        self._store("mean", tuple(vector.tolist()))
        self._store("cov", _positive_definite(matrix, "MultivariateNormal: cov"))


@dataclass(frozen=True, repr=False, init=False)
class InverseWishart(Value):
    """A prior for "cov", the residual covariance of m responses. Its mean is scale / (df - m - 1).

    `scale` is a positive-definite matrix, or a number that stands for that multiple of the identity.
    """

    df: float
    scale: float | tuple[tuple[float, ...], ...]

    def __init__(self, df: float, scale: ArrayLike) -> None:
        self._store("df", df)
        self._store("scale", scale)
        self._require_number("df", above=0)
        if isinstance(scale, Real):
            self._require_number("scale", above=0)
            return
        try:
            matrix = np.asarray(scale, dtype=float)
        except (TypeError, ValueError):
            matrix = np.empty(0)
        is_square = matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1] > 0 and bool(np.isfinite(matrix).all())
        self._require("scale", is_square, "a positive number or a square matrix of finite numbers")
        self._store("scale", _positive_definite(matrix, "InverseWishart: scale"))


Prior = Normal | HalfT | Exponential | GammaPrecision | Fixed | MultivariateNormal | InverseWishart


def _positive_definite(matrix: Floats, subject: str) -> tuple[tuple[float, ...], ...]:
    """The checked matrix, in a form that hashes."""
    sds = np.sqrt(np.abs(np.diag(matrix)))
    if (np.abs(matrix - matrix.T) > 1e-8 * np.outer(sds, sds)).any():
        raise ModelError(f"{subject} must be symmetric.")
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        raise ModelError(f"{subject} must be positive definite.") from None
    return tuple(map(tuple, ((matrix + matrix.T) / 2).tolist()))
