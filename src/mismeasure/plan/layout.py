"""Collects the parts of a model, and lays their parameters out for the engine."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import linalg

from mismeasure.arrays import Floats, Integers
from mismeasure.errors import ModelError, did_you_mean
from mismeasure.plan.coefficients import Affine, Coefficients, apply_priors, default_axes
from mismeasure.plan.forms import Form
from mismeasure.plan.parameters import Blend, Coefficient, Parameter, Scale
from mismeasure.plan.problem import EquationPlan, LawPlan, Problem, ScalePrior, VariablePlan
from mismeasure.plan.scale_priors import fixed_log_scale, scale_prior
from mismeasure.plan.values import Number, Value, Values
from mismeasure.priors import Fixed, Prior


@dataclass(frozen=True)
class FreeScale:
    slot: int
    prior: ScalePrior
    guess: float
    information: float  # on its log, roughly


@dataclass(frozen=True, eq=False)
class Laplace:
    """A rough normal approximation to the position's posterior, for starting chains and steering their first moves."""

    centre: Floats
    axes: Floats  # (axis, coordinate), each one sd long


@dataclass(eq=False)
class Layout:
    priors: Mapping[Any, Prior]
    values: Values = field(default_factory=Values)
    own_count: int = 0
    scales: list[FreeScale] = field(default_factory=list)
    groups: list[Coefficients] = field(default_factory=list)
    funnels: list[tuple[Value, Value, float, float, float]] = field(default_factory=list)
    spread_records: dict[int, int] = field(default_factory=dict)
    laws: list[LawPlan] = field(default_factory=list)
    variables: list[VariablePlan] = field(default_factory=list)
    equations: list[EquationPlan] = field(default_factory=list)
    reports: list[Parameter | Coefficients] = field(default_factory=list)
    error_laws: dict[str, Blend] = field(default_factory=dict)  # by the name of the error's sd

    def __post_init__(self) -> None:
        self.priors = {(key,) if isinstance(key, str) else key: prior for key, prior in self.priors.items()}
        for name, count in Counter(name for key in self.priors for name in key).items():
            if count > 1:
                raise ModelError(f"{name!r} is given more than one prior.")

    def without_rows(self) -> Layout:
        """Its parameters, for the equations of other rows."""
        laws = [LawPlan(law.scale, 0, 0) if law.kind == "urn" else law for law in self.laws]  # no error has an urn
        return Layout({}, self.values, spread_records=self.spread_records, laws=laws, error_laws=self.error_laws)

    def add_own(self, count: int) -> slice:
        self.own_count += count
        return slice(self.own_count - count, self.own_count)

    def add_variable(self, variable: VariablePlan) -> int:
        self.variables.append(variable)
        return len(self.variables) - 1

    def add_law(self, law: LawPlan) -> int:
        self.laws.append(law)
        return len(self.laws) - 1

    def add_additive(self, form: Form, law: int, weight: Floats, **details: Any) -> None:
        if details.get("spread") and self.laws[law].has_derived_sd and law not in self.spread_records:
            self.spread_records[law] = self.add_own(1).start
        details |= {"law": law, "has_normal_law": self.laws[law].kind != "spline"}
        self.equations.append(form.equation(self.values, weight, self.laws[law].scale, **details))

    def add_coefficients(self, group: Coefficients) -> list[Value]:
        """Returns the values that the group sets."""
        values = [self.values.new() for _ in group.values.origin]
        group.slots.extend(value.slot for value in values)
        self.groups.append(group)
        self.reports.append(group)
        return values

    def add_standard_normal(self, guess: float, information: float) -> Value:
        """A parameter that is not reported."""
        nothing, itself = Affine(np.zeros(0), np.zeros((0, 1))), Affine(np.zeros(1), np.eye(1))
        group = Coefficients((), "", nothing, itself, np.array([[information]]), np.array([information * guess]))
        return self.add_coefficients(group)[0]

    def add_scale(self, prior: ScalePrior, guess: float, information: float) -> Number:
        """The log of a scale that is not reported."""
        if prior.kind == "fixed":
            return fixed_log_scale(prior)
        log = self.values.new()
        self.scales.append(FreeScale(log.slot, prior, guess, information))
        return log

    def add_reported_scale(
        self,
        name: str,
        default: tuple[ScalePrior, str],
        guess: float,
        information: float,
        unit: float,
        power: float = 1,
        may_vanish: bool = False,
    ) -> Number:
        """The log of a scale s that users see as (unit * s) ** power, and may give a prior."""
        given = self.prior_of(name)
        if may_vanish and given == Fixed(0):
            self.reports.append(Scale(name, repr(given), True, -math.inf, unit, power))
            return -300.0
        prior, words = default if given is None else (scale_prior(name, given, unit, power), repr(given))
        log = self.add_scale(prior, guess, information)
        self.reports.append(Scale(name, words, prior.kind == "fixed", log, unit, power))
        return log

    def add_derived(self, parameter: Parameter, advice: str) -> None:
        if self.prior_of(parameter.name) is not None:
            raise ModelError(f"{parameter.name!r} cannot be given a prior in this model: {advice}.")
        self.reports.append(parameter)

    def prior_of(self, name: str) -> Prior | None:
        return next((prior for key, prior in self.priors.items() if name in key), None)

    def finish(self, cuts: Integers) -> tuple[Problem, tuple[Parameter, ...], Laplace]:
        self._check_names()
        to_groups = apply_priors(self.groups, self._coefficient_priors())
        # The log scales come first in the position.
        to_groups = Affine(to_groups.origin, np.pad(to_groups.matrix, ((0, 0), (len(self.scales), 0))))
        values = Affine.join([group.values for group in self.groups]).after(to_groups)
        slots = [slot for group in self.groups for slot in group.slots]
        origin, basis = np.array(self.values.origin, float), np.zeros((values.matrix.shape[1], len(self.values.origin)))
        origin[slots], basis[:, slots] = values.origin, values.matrix.T
        basis[range(len(self.scales)), [scale.slot for scale in self.scales]] = 1
        if not len(basis):
            raise ModelError("Every parameter is fixed, so there is nothing to fit.")
        funnels = []
        for own, scale, information, score, guess in self.funnels:
            coordinate, of_scale = np.abs(basis[:, [own.slot, scale.slot]]).argmax(0).tolist()
            funnels.append((coordinate, of_scale, information, score * basis[coordinate, own.slot], guess))
        problem = Problem(
            cuts,
            len(basis) + self.own_count,
            origin,
            basis,
            tuple(self.values.program),
            tuple(scale.prior for scale in self.scales),
            tuple(funnels),
            self.spread_records,
            tuple(self.laws),
            tuple(self.variables),
            tuple(self.equations),
            direct_slots=(*(scale.slot for scale in self.scales), *slots),
        )
        return problem, self._parameters(to_groups), self._laplace(to_groups)

    def by_default(self, group: Coefficients, dimension: int) -> tuple[slice, Floats]:
        """Where a position has what keeps the group's default prior, and the map to that from its own coordinates."""
        given = [name for key in self._coefficient_priors() for name in key]
        own, *later = (default_axes(each, given) for each in self.groups[self.groups.index(group) :])
        end = dimension - sum(map(len, later))
        return slice(end - len(own), end), own

    def _coefficient_priors(self) -> dict[tuple[str, ...], Prior]:
        """A tuple of names may hold spreads too, which have taken their prior already."""
        names = {name for group in self.groups for name in group.names}
        keys = {key: tuple(name for name in key if name in names) for key in self.priors}
        return {kept: self.priors[key] for key, kept in keys.items() if kept}

    def _check_names(self) -> None:
        names = [n for each in self.reports for n in (each.names if isinstance(each, Coefficients) else [each.name])]
        for name, count in Counter(names).items():
            if count > 1:
                raise ModelError(f"Two parameters would be called {name!r}: rename the column.")
        for name in (name for key in self.priors for name in key if name not in (*names, "cov")):
            hint = did_you_mean(name, names) or f" The parameters are {', '.join(names[:30])}."
            raise ModelError(f"priors names {name!r}, which is not a parameter of this model.{hint}")

    def _parameters(self, to_groups: Affine) -> tuple[Parameter, ...]:
        reported = Affine.join([group.reported for group in self.groups]).after(to_groups)
        names = [name for group in self.groups for name in group.names]
        rows = dict(zip(names, zip(reported.origin, reported.matrix, strict=True), strict=True))
        parameters: list[Parameter] = []
        for each in self.reports:
            if isinstance(each, Parameter):
                parameters.append(each)
                continue
            for name in each.names:
                given, (origin, loadings) = self.prior_of(name), rows[name]
                if isinstance(given, Fixed):
                    origin, loadings = given.value, np.zeros_like(loadings)
                words = each.default_prior if given is None else repr(given)
                parameters.append(Coefficient(name, words, isinstance(given, Fixed), origin, loadings))
        return tuple(parameters)

    def _laplace(self, to_groups: Affine) -> Laplace:
        information = linalg.block_diag(*(group.information for group in self.groups))
        score = np.concatenate([group.score for group in self.groups]) - information @ to_groups.origin
        precision = np.eye(to_groups.matrix.shape[1]) + to_groups.matrix.T @ information @ to_groups.matrix
        count = len(self.scales)
        precision[range(count), range(count)] += [scale.information for scale in self.scales]
        axes = np.ascontiguousarray(linalg.lapack.dtrtri(np.linalg.cholesky(precision), lower=True)[0])
        centre = axes.T @ (axes @ (to_groups.matrix.T @ score))
        centre[:count] = np.log([scale.guess for scale in self.scales])
        return Laplace(centre, axes)
