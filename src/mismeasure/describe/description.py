"""A whole model, checked as far as it can be without data."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

from mismeasure.describe.error_links import ErrorGroup, GivenLink, Pair, error_groups, given_links
from mismeasure.describe.expressions import Expression
from mismeasure.describe.factors import Factor, column_factor, log_factor
from mismeasure.describe.families import FAMILIES
from mismeasure.describe.formula import Formula, RightSide, Term, parse_formula
from mismeasure.describe.laws import A_LAW, Gaussian, Law, WeightedDP
from mismeasure.describe.measured_checks import check_column_roles, check_latent, check_measured
from mismeasure.describe.measured_terms import MeasuredTerm, measured_terms
from mismeasure.describe.measurement import SPREADS, Known, Latent, Measurement, Replicates, is_assigned
from mismeasure.describe.translation import translate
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
        several responses. `s(x, by=None, knots=None)` is a smooth. A measured covariate may stand in products,
        smooths, arithmetic, `log`, `log10`, `log2`, `log1p`, `exp`, `sqrt`, `center`, `scale` and `poly`. A measured
        response stands alone, or alone inside `log`, `log10` or `log2`.
    family, link
        gaussian (identity, log); bernoulli or binomial (logit, probit, cloglog); poisson, negative_binomial or
        gamma (log); ordinal (probit, logit). The first link is the default.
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
        The law of a gaussian response's residual, and its log spread: "constant", "linear" in the exact terms, or a
        "spline" in the measured covariates, or in the exact ones if there are none. For an ordinal response, both are
        of the latent error. In a family with a dispersion, `spread` is that of the dispersion's root.
    variance_ratio
        For orthogonal regression: the response has an error whose variance is this many times that of one reading of
        the covariate. `sd(y)` remains as the equation error, unless its prior is `Fixed(0)`.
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
    residual: Law | WeightedDP | None = None
    spread: str | None = None
    variance_ratio: float | None = None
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
        self._check_spread()
        self._check_variance_ratio()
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
        populations = (each for each in self.latent.values() if isinstance(each, Latent))
        return (self.parsed.right_side, *(side for each in populations for side in (each.right_side, each.spread_side)))

    @property
    def residual_on(self) -> tuple[str, ...]:
        """The columns that the residual's law changes with."""
        if not isinstance(self.residual, WeightedDP):
            return ()
        columns = (column for term in self.parsed.right_side.terms for factor in term for column in factor.columns)
        return tuple(self.residual.on or dict.fromkeys(column for column in columns if column not in self.measured))

    @property
    def is_dispersed(self) -> bool:
        """Without a dispersion of their own, counts would lend theirs to the true values and inflate the slope."""
        chosen = FAMILIES[self.family].dispersion if self.dispersion is None else self.dispersion
        return bool(self.measured_covariates) if chosen is None else chosen

    @property
    def has_exact_spread(self) -> bool:
        """Whether the residual's spread changes with exact covariates."""
        return self.spread == "linear" or (self.spread == "spline" and not self.measured_covariates)

    @property
    def has_power(self) -> bool:
        """Whether a gamma response is generalised, so that true values cannot absorb a misfit in its shape."""
        return self.family == "gamma" and self.spread == "spline" and bool(self.measured_covariates)

    @cached_property
    def measured_terms(self) -> dict[str, MeasuredTerm]:
        """The measured responses, by the response's name."""
        return measured_terms(self.parsed.responses, self.measured)

    @property
    def measured_responses(self) -> dict[str, str]:
        """The response's name, by measured variable."""
        return {term.variable: name for name, term in self.measured_terms.items()}

    @cached_property
    def measured_expressions(self) -> dict[Term, Expression]:
        """The terms of the formula's right-hand side that involve a measured variable."""
        expressions = {term: self.expression(*term) for term in self.parsed.right_side.terms if term}
        return {term: expression for term, expression in expressions.items() if expression.variables}

    @cached_property
    def measured_covariates(self) -> tuple[str, ...]:
        """In structural order. A true value can depend only on those that vary no faster, so units come early."""
        names = dict.fromkeys(name for each in self.measured_expressions.values() for name in each.variables)
        return tuple(sorted(names, key=lambda name: 0 if is_assigned(it := self.measured[name]) else 1 if it.by else 2))

    @property
    def measured_names(self) -> tuple[str, ...]:
        """The measured variables in structural order: each may depend on those before it."""
        return (*self.measured_covariates, *self.measured_responses)

    @property
    def given_links(self) -> dict[Pair, GivenLink]:
        """`error_corr` and `error_cov` together, each pair in structural order."""
        return given_links(self._ordered_measured(), self.error_corr, self.error_cov)

    @property
    def error_groups(self) -> tuple[ErrorGroup, ...]:
        return error_groups(self._ordered_measured(), self.given_links)

    def expression(self, *factors: Factor) -> Expression:
        """How a factor, or a product of several, depends on the true values."""
        return translate(factors, frozenset(self.measured))

    def is_logged(self, name: str) -> bool:
        """Whether the model of a measured variable's true values is on the log scale, so that they are positive."""
        if response := self.measured_responses.get(name):
            return self.measured_terms[response].log_base is not None or self.family == "gamma"
        if any(expression.needs_positive(name) for expression in self.measured_expressions.values()):
            return True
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

    def spread_terms(self, name: str) -> tuple[Term, ...]:
        """What the log spread of a population depends on, besides the intercept.

        Where a variable's spread differs between groups, a single spread invents an interaction with them.
        """
        if (latent := self.population(name)) and latent.spread_on is not None:
            return tuple(filter(None, latent.spread_side.terms))
        factors = (factor for each in self.measured_expressions.values() for factor in each.multipliers(name))
        return tuple((factor,) for factor in dict.fromkeys(factors))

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
        self._require("residual", isinstance(self.residual, Law | WeightedDP | None), f"{A_LAW}, or WeightedDP()")
        self._require_choice("spread", (*SPREADS, "linear"))
        owners = {"trials": ("binomial",), "residual": ("gaussian", "ordinal")}
        for option, families in owners.items():
            if getattr(self, option) is not None and self.family not in families:
                raise ModelError(f"{option} is only for the {' or '.join(families)} family, not {self.family}.")
        if self.family == "ordinal":
            self._check_ordinal()
        for name in self.residual_on:
            if name in self.measured or any(name in response.columns for response in self.parsed.responses):
                advice = " A measured covariate changes the residual through spread='spline'." * (name in self.measured)
                raise ModelError(f"WeightedDP: on takes covariates that are free of error, not {name!r}.{advice}")
        if isinstance(self.residual, WeightedDP) and not self.residual_on:
            raise ModelError("WeightedDP needs a covariate that is free of error: name one in on, or use DP().")

    def _check_ordinal(self) -> None:
        if self.residual is not None and self.link == "logit":
            raise ModelError("An ordinal response's residual is its link, so leave out link='logit' or residual.")
        if not self.parsed.right_side.has_intercept:
            raise ModelError("An ordinal model's cut points take the place of the intercept, so do not remove it.")

    def _check_variance_ratio(self) -> None:
        if self.variance_ratio is None:
            return
        self._require_number("variance_ratio", above=0)
        is_plain = self.family == "gaussian" and self.link != "log" and len(self.response_names) == 1
        kinds = [isinstance(each, Replicates | Known) and not each.error_scale for each in self.measured.values()]
        if not is_plain or kinds != [True] or self.measured_responses or "cov" in self.priors:
            raise ModelError(
                "variance_ratio needs one gaussian response with the identity link, and one measured covariate, which "
                "is Replicates or Known with an additive error."
            )

    def _check_spread(self) -> None:
        if self.spread is not None and self.family not in ("gaussian", "ordinal") and not self.is_dispersed:
            advice = " Pass dispersion=True." * (FAMILIES[self.family].dispersion is None)
            advice = advice or " Under family='ordinal', the two levels have a latent error, which can have one."
            raise ModelError(f"spread needs a residual or a dispersion, and this {self.family} has neither.{advice}")
        if self.spread in (None, "constant"):
            return
        if self.spread == "spline" and not any(self.parsed.right_side.terms):
            raise ModelError("spread='spline' is a function of the covariates, so it needs a covariate.")
        if "cov" in self.priors:
            raise ModelError(f"priors['cov'] is for one covariance in all rows, so not for spread={self.spread!r}.")

    def _check_covariance(self) -> None:
        for key, each in self.priors.items():
            if (key == "cov") != isinstance(each, InverseWishart):
                raise ModelError(f"priors[{key!r}] is {each!r}, but 'cov' and priors.InverseWishart go only together.")
        prior, size = self.priors.get("cov"), len(self.response_names)
        is_additive = self.family == "gaussian" and self.link != "log"
        if size > 1 and not is_additive:
            raise ModelError(
                f"Several responses ({' + '.join(self.response_names)}) need the gaussian family and the identity "
                "link, since only residuals that add can be correlated. Fit each on its own."
            )
        if prior and not (is_additive and isinstance(self.residual, Gaussian | None)):
            raise ModelError("priors['cov'] needs the gaussian family, the identity link and a Gaussian() residual.")
        if isinstance(prior, InverseWishart):
            if isinstance(prior.scale, tuple) and len(prior.scale) != size:
                raise ModelError(f"priors['cov'] needs a {size} by {size} scale: a row and column for each response.")
            if prior.df <= size - 1:
                raise ModelError(f"priors['cov'] needs df above {size - 1} for {size} responses, not {prior.df:g}.")
