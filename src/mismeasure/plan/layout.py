"""Collects the parts of a model, and lays their parameters out for the engine."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import linalg

from mismeasure.arrays import Floats
from mismeasure.errors import ModelError, did_you_mean
from mismeasure.plan.coefficients import Affine, Coefficients, apply_priors
from mismeasure.plan.parameters import Coefficient, Parameter, Scale
from mismeasure.plan.problem import EquationPlan, LawPlan, Problem, ScalePrior
from mismeasure.priors import Exponential, Fixed, GammaPrecision, HalfT, Normal, Prior


@dataclass(frozen=True)
class FreeScale:
    place: int
    prior: ScalePrior
    guess: float
    information: float  # on its log, roughly


@dataclass(frozen=True, eq=False)
class Laplace:
    """A rough normal approximation to the position's posterior, for starting chains and steering their first moves."""

    centre: Floats
    axes: Floats  # (axis, coordinate), each one sd long
    lifts: Floats  # (equation, coordinate): see moves/sticks.pxi


@dataclass(eq=False)
class Layout:
    priors: Mapping[Any, Prior]
    origin: list[float] = field(default_factory=list)
    own_count: int = 0
    scales: list[FreeScale] = field(default_factory=list)
    groups: list[Coefficients] = field(default_factory=list)
    laws: list[LawPlan] = field(default_factory=list)
    equations: list[EquationPlan] = field(default_factory=list)
    # Equation number: its group, and the score of adding 1 to its outcome.
    constant_scores: dict[int, tuple[Coefficients, Floats]] = field(default_factory=dict)
    reports: list[Parameter | Coefficients] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.priors = {(key,) if isinstance(key, str) else key: prior for key, prior in self.priors.items()}
        for name, count in Counter(name for key in self.priors for name in key).items():
            if count > 1:
                raise ModelError(f"{name!r} is given more than one prior.")

    def add_values(self, *values: float) -> int:
        self.origin += values
        return len(self.origin) - len(values)

    def add_own(self, count: int) -> slice:
        self.own_count += count
        return slice(self.own_count - count, self.own_count)

    def add_coefficients(self, group: Coefficients) -> None:
        self.groups.append(group)
        self.reports.append(group)

    def add_scale(self, prior: ScalePrior, guess: float, information: float) -> int:
        """A scale that is not reported. Returns the place of its log among the values."""
        if prior.kind == "fixed":
            return self.add_values(fixed_log_scale(prior))
        self.scales.append(FreeScale(self.add_values(0.0), prior, guess, information))
        return self.scales[-1].place

    def add_reported_scale(
        self,
        name: str,
        default: tuple[ScalePrior, str],
        guess: float,
        information: float,
        unit: float,
        power: float = 1,
    ) -> int:
        """A scale s that users see as (unit * s) ** power, and may give a prior."""
        given = self.prior_of(name)
        prior, words = default if given is None else (scale_prior(name, given, unit, power), repr(given))
        place = self.add_scale(prior, guess, information)
        self.reports.append(Scale(name, words, prior.kind == "fixed", place, unit, power))
        return place

    def add_derived(self, parameter: Parameter, advice: str) -> None:
        if self.prior_of(parameter.name) is not None:
            raise ModelError(f"{parameter.name!r} cannot be given a prior in this model: {advice}.")
        self.reports.append(parameter)

    def prior_of(self, name: str) -> Prior | None:
        return next((prior for key, prior in self.priors.items() if name in key), None)

    def finish(self, rows: int) -> tuple[Problem, tuple[Parameter, ...], Laplace]:
        self._check_names()
        names = {name for group in self.groups for name in group.names}
        # A tuple of names may hold spreads too, which have taken their prior already.
        keys = {key: tuple(name for name in key if name in names) for key in self.priors}
        to_groups = apply_priors(self.groups, {kept: self.priors[key] for key, kept in keys.items() if kept})
        # The log scales come first in the position.
        to_groups = Affine(to_groups.origin, np.pad(to_groups.matrix, ((0, 0), (len(self.scales), 0))))
        values = Affine.join([group.values for group in self.groups]).after(to_groups)
        places = [place for group in self.groups for place in group.places]
        origin, basis = np.array(self.origin), np.zeros((to_groups.matrix.shape[1], len(self.origin)))
        origin[places], basis[:, places] = values.origin, values.matrix.T
        basis[range(len(self.scales)), [scale.place for scale in self.scales]] = 1
        if not len(basis):
            raise ModelError("Every parameter is fixed, so there is nothing to fit.")
        scale_priors = tuple(scale.prior for scale in self.scales)
        problem = Problem(rows, origin, basis, scale_priors, tuple(self.laws), tuple(self.equations))
        return problem, self._parameters(to_groups), self._laplace(problem, to_groups)

    def _check_names(self) -> None:
        names = [
            name for each in self.reports for name in (each.names if isinstance(each, Coefficients) else [each.name])
        ]
        for name, count in Counter(names).items():
            if count > 1:
                raise ModelError(f"Two parameters would be called {name!r}: rename the column.")
        for name in (name for key in self.priors for name in key if name not in names):
            hint = did_you_mean(name, names) or f" The parameters are {', '.join(names[:30])}."
            raise ModelError(f"priors names {name!r}, which is not a parameter of this model.{hint}")

    def _parameters(self, to_groups: Affine) -> tuple[Parameter, ...]:
        reported = Affine.join([group.reported for group in self.groups]).after(to_groups)
        rows = zip(reported.origin, reported.matrix, strict=True)
        parameters: list[Parameter] = []
        for each in self.reports:
            if isinstance(each, Parameter):
                parameters.append(each)
                continue
            for name, (origin, loadings) in zip(each.names, rows, strict=False):
                given = self.prior_of(name)
                if isinstance(given, Fixed):
                    origin, loadings = given.value, np.zeros_like(loadings)
                words = each.default_prior if given is None else repr(given)
                parameters.append(Coefficient(name, words, isinstance(given, Fixed), origin, loadings))
        return tuple(parameters)

    def _laplace(self, problem: Problem, to_groups: Affine) -> Laplace:
        information = linalg.block_diag(*(group.information for group in self.groups))
        score = np.concatenate([group.score for group in self.groups]) - information @ to_groups.origin
        precision = np.eye(problem.dimension) + to_groups.matrix.T @ information @ to_groups.matrix
        count = len(self.scales)
        precision[range(count), range(count)] += [scale.information for scale in self.scales]
        axes = np.ascontiguousarray(linalg.lapack.dtrtri(np.linalg.cholesky(precision), lower=True)[0])
        centre = axes.T @ (axes @ (to_groups.matrix.T @ score))
        centre[:count] = np.log([scale.guess for scale in self.scales])

        scores = np.zeros((len(score), len(self.equations)))
        for number, (owner, pull) in self.constant_scores.items():
            scores[:, number] = np.concatenate([pull if g is owner else 0 * g.score for g in self.groups])
        slopes = [e.constant + 1 + len(e.columns) + j for e in self.equations for j in range(len(e.variables))]
        lifts, slope_axes = axes @ (to_groups.matrix.T @ scores), axes @ problem.basis[:, slopes]
        if slopes:
            lifts -= slope_axes @ np.linalg.lstsq(slope_axes, lifts, rcond=1e-12)[0]
        return Laplace(centre, axes, np.ascontiguousarray(lifts.T @ axes))


def fixed_log_scale(prior: ScalePrior) -> float:
    return math.log(prior.a) / prior.power + prior.log_unit


def scale_prior(name: str, prior: Prior, unit: float, power: float = 1) -> ScalePrior:
    """The user's prior on (unit * s) ** power, as a prior on s. A Normal is cut off at zero."""
    log_unit = -math.log(unit)
    match prior:
        case HalfT():
            return ScalePrior("half_t", prior.df, prior.scale, power, log_unit)
        case Exponential():
            return ScalePrior("exponential", prior.rate, 0, power, log_unit)
        case Normal():
            return ScalePrior("normal", prior.mean, prior.sd, power, log_unit)
        case GammaPrecision():
            return ScalePrior("gamma", prior.shape, prior.rate, -2, log_unit)
        case Fixed() if prior.value > 0:
            return ScalePrior("fixed", prior.value, 0, power, log_unit)
    raise ModelError(
        f"{name!r} is a spread: its prior is a HalfT, Exponential, GammaPrecision, Normal or positive Fixed, "
        f"not {prior}."
    )
