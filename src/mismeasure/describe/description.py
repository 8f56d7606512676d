"""A whole model, checked as far as it can be without data."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

from mismeasure.describe.error_links import ErrorGroup, GivenLink, Pair, error_groups, given_links
from mismeasure.describe.factors import Factor, column_factor, log_factor
from mismeasure.describe.families import FAMILIES
from mismeasure.describe.formula import Formula, RightSide, parse_formula
from mismeasure.describe.laws import A_LAW, Gaussian, Law
from mismeasure.describe.measured_checks import check_column_roles, check_latent, check_measured
from mismeasure.describe.measured_terms import MeasuredTerm, measured_factors
from mismeasure.describe.measurement import Latent, Measurement, is_assigned
from mismeasure.describe.values import FrozenMapping, Value, is_number
from mismeasure.errors import ModelError
from mismeasure.priors import InverseWishart, Normal, Prior


@dataclass(frozen=True, repr=False)
class Description(Value):
    """A regression on true values, some of which are measured with error. It is immutable and holds no data.

    Parameters
    ----------
    formula
        'response ~ terms', in the true values. `offset(...)` is a term with coefficient 1, and `y1 + y2 ~ ...` has
        several responses. A measured variable stands alone, or alone inside `log`, `log10` or `log2`.
    family, link
        gaussian (identity, log); bernoulli or binomial (logit, probit, cloglog); poisson, negative_binomial or
        gamma (log). The first link is the default.
    trials
        The column with a binomial response's number of trials.
    dispersion
        Whether a poisson or binomial response is overdispersed. By default it is when a covariate is measured.
    measured
        How each error-prone variable was read, as in `{"x": Replicates("w1", "w2")}`: `Replicates`, `Known`, `Berkson`
        or `Proxy`.
    latent
        The population of a measured covariate's true values, as in `{"x": Latent(DP())}`. A `priors.Normal` gives
        each true value that fixed prior instead.
    residual, spread
        The law of a gaussian response's residual, and whether its spread is "constant".
    error_corr, error_cov
        The correlation or covariance of two errors in a row, as in `{("x", "y"): column or number}`.
    priors
        Priors by parameter name, or by a tuple of names.
    """

    formula: str
    _: KW_ONLY
    family: str = "gaussian"
    link: str | None = None
    trials: str | None = None
    dispersion: bool | None = None
    measured: Mapping[str, Measurement] = field(default_factory=dict)
    latent: Mapping[str, Latent | Normal] = field(default_factory=dict)
    residual: Law | None = None
    spread: str | None = None
    error_corr: Mapping[Pair, str | float] = field(default_factory=dict)
    error_cov: Mapping[Pair, str | float] = field(default_factory=dict)
    priors: Mapping[Any, Prior] = field(default_factory=dict)  # keys are names or tuples of names

    def __post_init__(self) -> None:
        self._require("formula", isinstance(self.formula, str), "a string such as 'y ~ x'")
        self._freeze("measured", Measurement, "Replicates('w1', 'w2')")
        self._freeze("latent", Latent | Normal, "Latent(law=DP())")
        self._freeze("priors", Prior, "priors.Normal(0, 1)")
        self._freeze_pairs("error_corr", 1, "a number strictly between -1 and 1")
        self._freeze_pairs("error_cov", math.inf, "a finite number")
        self._check_family()
        self._check_covariance()
        check_measured(self)
        check_latent(self)
        check_column_roles(self)
        _ = self.error_groups  # finding them checks them

    @property
    def parsed(self) -> Formula:
        return parse_formula(self.formula)

    @property
    def response_names(self) -> tuple[str, ...]:
        """formulaic's names for the left side, such as 'y' or 'log(y)'."""
        return tuple(response.name for response in self.parsed.responses)

    @property
    def right_sides(self) -> tuple[RightSide, ...]:
        """The formula's right-hand side, then those of `latent`."""
        return (self.parsed.right_side, *(each.right_side for each in self.latent.values() if isinstance(each, Latent)))

    @property
    def measured_responses(self) -> dict[str, str]:
        """The response's name, by measured variable."""
        responses = measured_factors([(response,) for response in self.parsed.responses], self.measured)
        return {response.columns[0]: response.name for response in responses}

    @cached_property
    def measured_covariates(self) -> tuple[str, ...]:
        """In structural order. A true value can depend only on those that vary no faster, so units come early."""
        names = dict.fromkeys(each.columns[0] for each in measured_factors(self.parsed.right_side.terms, self.measured))
        return tuple(sorted(names, key=lambda name: 0 if is_assigned(it := self.measured[name]) else 1 if it.by else 2))

    @property
    def measured_names(self) -> tuple[str, ...]:
        """The measured variables in structural order: each may depend on those before it."""
        return (*self.measured_covariates, *self.measured_responses)

    @cached_property
    def measured_factors(self) -> tuple[Factor, ...]:
        """Every term and response in a measured variable, those of the structural equations included."""
        factors = list(self._formula_factors)
        order = self.measured_covariates
        for position, name in enumerate(order):
            if latent := self.population(name):
                factors += measured_factors(latent.right_side.terms, self.measured)
                factors += map(self.structural_factor, order[:position] if latent.only is None else ())
        return tuple(dict.fromkeys(factors))

    @property
    def measured_terms(self) -> dict[str, MeasuredTerm]:
        """`measured_factors` by name."""
        return {factor.name: MeasuredTerm(factor.columns[0], factor.log_base) for factor in self.measured_factors}

    @property
    def given_links(self) -> dict[Pair, GivenLink]:
        """`error_corr` and `error_cov` together, each pair in structural order."""
        return given_links(self._ordered_measured(), self.error_corr, self.error_cov)

    @property
    def error_groups(self) -> tuple[ErrorGroup, ...]:
        return error_groups(self._ordered_measured(), self.given_links)

    def is_logged(self, name: str) -> bool:
        """Whether the model of a measured variable's true values is on the log scale, so that they are positive."""
        if any(factor.log_base and factor.columns == (name,) for factor in self._formula_factors):
            return True
        if name in self.measured_responses:
            return self.family == "gamma"
        latent = self.latent.get(name)
        return self.measured[name].error_scale == "log" or (isinstance(latent, Latent) and latent.transform == "log")

    def structural_factor(self, name: str) -> Factor:
        """How a measured covariate enters the means of later ones."""
        return log_factor(name) if self.is_logged(name) else column_factor(name)

    def population(self, name: str) -> Latent | None:
        """None where there is none to learn: for a response, assigned values or a fixed prior."""
        latent = self.latent.get(name) or Latent()
        is_exempt = name in self.measured_responses or is_assigned(self.measured[name])
        return latent if isinstance(latent, Latent) and not is_exempt else None

    @cached_property
    def _formula_factors(self) -> list[Factor]:
        responses = [(response,) for response in self.parsed.responses]
        return measured_factors([*self.parsed.right_side.terms, *responses], self.measured)

    def _ordered_measured(self) -> dict[str, Measurement]:
        return {name: self.measured[name] for name in self.measured_names}

    def _arguments(self) -> list[str]:
        return [repr(self.formula), *super()._arguments()[1:]]

    def _freeze(self, name: str, kind: Any, example: str) -> None:
        mapping = getattr(self, name)
        self._require(name, isinstance(mapping, Mapping), f"a dict such as {{'x': {example}}}")
        for key, value in mapping.items():
            names = key if name == "priors" and isinstance(key, tuple) and key else (key,)
            if not all(isinstance(each, str) for each in names):
                raise ModelError(f"The keys of {name} must be names, not {key!r}.")
            if not isinstance(value, kind):
                raise ModelError(f"{name}[{key!r}] must be something like {example}, not {value!r}.")
        self._store(name, FrozenMapping(mapping))

    def _freeze_pairs(self, name: str, bound: float, a_number: str) -> None:
        mapping = getattr(self, name)
        self._require(name, isinstance(mapping, Mapping), "a dict such as {('x', 'y'): 'column'}")
        for key, value in mapping.items():
            if not (isinstance(key, tuple) and len(key) == 2 and all(isinstance(each, str) for each in key)):
                raise ModelError(f"The keys of {name} must be pairs of names, not {key!r}.")
            if not (isinstance(value, str) or (is_number(value) and abs(value) < bound)):
                raise ModelError(f"{name}[{key!r}] must be a column's name or {a_number}, not {value!r}.")
        plain = {key: value if isinstance(value, str) else float(value) for key, value in mapping.items()}
        self._store(name, FrozenMapping(plain))

    def _check_family(self) -> None:
        self._require_choice("family", FAMILIES)
        family, for_family = FAMILIES[self.family], f" for the {self.family} family"
        if self.link is not None:
            self._require_choice("link", family.links, for_family)
        choices = (True, False) if family.dispersion is None else (family.dispersion,)
        self._require_choice("dispersion", (None, *choices), for_family)
        if self.family == "binomial":
            self._require("trials", isinstance(self.trials, str), "the name of a column" + for_family)
        self._require("residual", isinstance(self.residual, Law | None), A_LAW)
        self._require_constant_spread("spread")
        for option, owner in {"trials": "binomial", "residual": "gaussian", "spread": "gaussian"}.items():
            if getattr(self, option) is not None and self.family != owner:
                raise ModelError(f"{option} is only for the {owner} family, not {self.family}.")

    def _check_covariance(self) -> None:
        for key, each in self.priors.items():
            if (key == "cov") != isinstance(each, InverseWishart):
                raise ModelError(f"priors[{key!r}] is {each!r}, but 'cov' and priors.InverseWishart go only together.")
        prior, size = self.priors.get("cov"), len(self.response_names)
        is_normal = self.family == "gaussian" and self.link != "log" and isinstance(self.residual, Gaussian | None)
        if not is_normal and (size > 1 or prior):
            subject = (
                f"Several responses ({' + '.join(self.response_names)}) need" if size > 1 else "priors['cov'] needs"
            )
            raise ModelError(f"{subject} the gaussian family, the identity link and a Gaussian() residual.")
        if isinstance(prior, InverseWishart):
            if isinstance(prior.scale, tuple) and len(prior.scale) != size:
                raise ModelError(f"priors['cov'] needs a {size} by {size} scale: a row and column for each response.")
            if prior.df <= size - 1:
                raise ModelError(f"priors['cov'] needs df above {size - 1} for {size} responses, not {prior.df:g}.")
