"""Laws of unknown noise: measurement error, the spread of true values, the residual. Each has mean zero."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from mismeasure.describe.values import Value
from mismeasure.priors import Exponential, Fixed, GammaPrecision, HalfT, Normal

MAX_COMPONENTS = 100
A_LAW = "a law: Gaussian(), StudentT(), Mixture(k), DP() or SplineDensity()"

WEIGHTS = ("dunson", "common", "gamma", "exponential", "half_cauchy")

ScalePrior = HalfT | Exponential | GammaPrecision | Normal | Fixed


@dataclass(frozen=True, repr=False)
class Gaussian(Value):
    """Normal noise of unknown spread."""


@dataclass(frozen=True, repr=False)
class StudentT(Value):
    """Heavy-tailed noise. `df` is above 2, so that the sd exists; None learns it."""

    df: float | None = None

    def __post_init__(self) -> None:
        if self.df is not None:
            self._require_number("df", above=2)


@dataclass(frozen=True, repr=False)
class Mixture(Value):
    """A mixture of `k` normals, centred to have mean zero.

    `location` and `scale` are the priors of each component's mean and sd; None scales them to the data.
    """

    k: int
    location: Normal | None = None
    scale: ScalePrior | None = None

    def __post_init__(self) -> None:
        self._require_count("k", 1, MAX_COMPONENTS)
        _check_component_priors(self)


@dataclass(frozen=True, repr=False)
class DP(Value):
    """A Dirichlet-process mixture of normals, centred to have mean zero: noise of any shape.

    A larger `concentration` favours more components; None learns it. `truncation` is the most components there can
    be. `location` and `scale` are as in `Mixture`.
    """

    concentration: float | None = None
    truncation: int | None = None
    location: Normal | None = None
    scale: ScalePrior | None = None

    def __post_init__(self) -> None:
        if self.concentration is not None:
            self._require_number("concentration", above=0)
        if self.truncation is not None:
            self._require_count("truncation", 2, MAX_COMPONENTS)
        _check_component_priors(self)


@dataclass(frozen=True, repr=False)
class SplineDensity(Value):
    """A smooth density: a mixture of this many quadratic B-splines, 25 by default, on an even grid over the data."""

    splines: int | None = None

    def __post_init__(self) -> None:
        if self.splines is not None:
            self._require_count("splines", 5, MAX_COMPONENTS)


@dataclass(frozen=True, repr=False)
class WeightedDP(Value):
    """A residual whose law changes with covariates: each row draws from the Dirichlet process of a nearby candidate.

    `on` names those covariates, which must be free of error; None takes all such in the formula. `weights` says how a
    candidate's weight falls with distance: one bandwidth for all ("common"), the same with a height for each
    ("dunson"), or a bandwidth for each, with a "gamma", "exponential" or "half_cauchy" prior. There are 8 `candidates`
    by default.
    """

    on: Sequence[str] | None = None
    weights: str = "gamma"
    candidates: int | None = None
    concentration: float | None = None

    def __post_init__(self) -> None:
        if self.on is not None:
            names = (self.on,) if isinstance(self.on, str) else self.on
            is_list = (
                isinstance(names, list | tuple) and len(names) > 0 and all(isinstance(each, str) for each in names)
            )
            self._require("on", is_list, "a list of columns' names")
            self._store("on", tuple(dict.fromkeys(names)))
        self._require_choice("weights", WEIGHTS)
        if self.candidates is not None:
            self._require_count("candidates", 1, MAX_COMPONENTS)
        if self.concentration is not None:
            self._require_number("concentration", above=0)


Law = Gaussian | StudentT | Mixture | DP | SplineDensity


def _check_component_priors(law: Mixture | DP) -> None:
    law._require("location", isinstance(law.location, Normal | None), "a priors.Normal")
    is_spread = law.scale.value > 0 if isinstance(law.scale, Fixed) else isinstance(law.scale, ScalePrior | None)
    law._require("scale", is_spread, "a priors.HalfT, Exponential, GammaPrecision, Normal or positive Fixed")
