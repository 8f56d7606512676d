"""A whole model, checked as far as it can be without data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from mismeasure.describe.families import FAMILIES
from mismeasure.describe.formula import Formula, RightSide, parse_formula, term_name
from mismeasure.describe.laws import A_LAW, Law
from mismeasure.describe.measurement import Latent, Replicates
from mismeasure.describe.values import FrozenMapping, Value
from mismeasure.errors import ModelError, did_you_mean
from mismeasure.priors import Prior


@dataclass(frozen=True, repr=False)
class Description(Value):
    """A regression on true values, some of which are measured with error. It is immutable and holds no data.

    Parameters
    ----------
    formula
        'response ~ terms', in the true values. `offset(...)` is a term with coefficient 1.
    family, link
        gaussian (identity, log); bernoulli or binomial (logit, probit, cloglog); poisson, negative_binomial or
        gamma (log). The first link is the default.
    trials
        The column with a binomial response's number of trials.
    dispersion
        Whether a poisson or binomial response is overdispersed. By default it is when something is measured.
    measured
        How each error-prone variable was read, as in `{"x": Replicates("w1", "w2")}`.
    latent
        The population of a measured variable's true values, as in `{"x": Latent(DP())}`.
    residual, spread
        The law of a gaussian response's residual, and whether its spread is "constant".
    priors
        Priors by parameter name, or by a tuple of names.
    """

    formula: str
    _: KW_ONLY
    family: str = "gaussian"
    link: str | None = None
    trials: str | None = None
    dispersion: bool | None = None
    measured: Mapping[str, Replicates] = field(default_factory=dict)
    latent: Mapping[str, Latent] = field(default_factory=dict)
    residual: Law | None = None
    spread: str | None = None
    priors: Mapping[Any, Prior] = field(default_factory=dict)  # keys are names or tuples of names

    def __post_init__(self) -> None:
        self._require("formula", isinstance(self.formula, str), "a string such as 'y ~ x'")
        self._freeze("measured", Replicates, "Replicates('w1', 'w2')")
        self._freeze("latent", Latent, "Latent(law=DP())")
        self._freeze("priors", Prior, "priors.Normal(0, 1)")
        self._check_family()
        self._check_measured()
        self._check_latent()
        self._check_column_roles()

    @property
    def parsed(self) -> Formula:
        return parse_formula(self.formula)

    @property
    def response_name(self) -> str:
        """formulaic's name for the left side, such as 'y' or 'log(y)'."""
        return self.parsed.response.name

    @property
    def measured_names(self) -> tuple[str, ...]:
        """The measured variables in formula order."""
        return tuple(factor.name for factor in self.parsed.right_side.factors if factor.name in self.measured)

    @property
    def right_sides(self) -> tuple[RightSide, ...]:
        """The formula's right-hand side, then those of `latent`."""
        return (self.parsed.right_side, *(latent.right_side for latent in self.latent.values()))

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

    def _check_measured(self) -> None:
        response = self.parsed.response
        if self.measured.keys() & response.columns:
            raise ModelError(f"A measured response ({response}) is not supported.")
        for side in self.right_sides:
            for term in (*side.terms, *((offset,) for offset in side.offsets)):
                inside = [column for factor in term for column in factor.columns if column in self.measured]
                if inside and not (len(term) == 1 and term[0].is_column):
                    raise ModelError(
                        f"The term {term_name(term)} is not supported: "
                        f"the measured variable {inside[0]!r} can only be a plain linear term."
                    )
        variables = [column for factor in self.parsed.right_side.factors for column in factor.columns]
        for name in self.measured:
            if name not in variables:
                raise ModelError(
                    f"{name!r} is measured but is not in the formula {self.formula!r}.{did_you_mean(name, variables)}"
                )

    def _check_latent(self) -> None:
        order = self.measured_names
        for name, latent in self.latent.items():
            if name not in order:
                raise ModelError(f"latent names {name!r}, which is not measured.{did_you_mean(name, order)}")
            for factor in latent.right_side.factors:
                if factor.name in order[order.index(name) :]:
                    raise ModelError(
                        f"latent[{name!r}] cannot depend on {factor.name!r}: "
                        "a measured variable can depend only on those before it in the formula."
                    )

    def _check_column_roles(self) -> None:
        """A column in two roles would be counted as evidence twice."""
        response = self.parsed.response
        covariates = [factor for side in self.right_sides for factor in side.factors]
        if response in covariates or self.trials == response.name:
            raise ModelError(f"The response {response} cannot also be a covariate or the trials.")
        roles = {
            **{column: "a covariate" for factor in covariates for column in factor.columns},
            **dict.fromkeys(response.columns, "the response"),
            **({self.trials: "the trials"} if self.trials else {}),
        }
        roles = {column: role for column, role in roles.items() if column not in self.measured}
        for name, measurement in self.measured.items():
            for column in measurement.columns:
                if column in roles:
                    raise ModelError(f"Column {column!r} cannot be both a reading of {name!r} and {roles[column]}.")
                roles[column] = f"a reading of {name!r}"
        if self.trials in self.measured:
            raise ModelError(f"A measured number of trials ({self.trials}) is not supported.")
