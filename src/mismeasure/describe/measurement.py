"""How a variable was measured, and how its true values are spread in the population."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from mismeasure.describe.formula import RightSide, parse_right_side
from mismeasure.describe.laws import A_LAW, Law
from mismeasure.describe.values import Value
from mismeasure.errors import ModelError


@dataclass(frozen=True, repr=False, init=False)
class Replicates(Value):
    """Repeated readings, one column an occasion: reading = true value + error. An empty cell is a reading not taken.

    `error` is the law of the errors; None leaves it to the model's defaults. `variance="constant"` gives them the
    same spread at every true value. With `shift=True` the occasions have offsets that sum to zero; `"first"` trusts
    the first occasion and lets the others be off; `False` has no offsets.
    """

    columns: tuple[str, ...]
    error: Law | None = None
    variance: str | None = None
    shift: bool | Literal["first"] = True

    def __init__(
        self,
        *columns: str,
        error: Law | None = None,
        variance: str | None = None,
        shift: bool | Literal["first"] = True,
    ) -> None:
        for name, value in {"columns": columns, "error": error, "variance": variance, "shift": shift}.items():
            self._store(name, value)
        are_names = all(isinstance(column, str) for column in columns)
        self._require("columns", are_names, "names given one by one, as in Replicates('w1', 'w2')")
        self._require("columns", len(set(columns)) == len(columns) >= 2, "two or more names, all different")
        self._require("error", isinstance(error, Law | None), A_LAW)
        self._require_constant_spread("variance")
        self._require_choice("shift", (True, False, "first"))

    def _arguments(self) -> list[str]:
        return [*map(repr, self.columns), *super()._arguments()[1:]]


@dataclass(frozen=True, repr=False)
class Latent(Value):
    """The population of a measured variable's true values.

    Their mean depends on every error-free term of the formula and on the measured covariates before this one. `on`
    adds a right-hand side to those, such as an instrument; `only` replaces them. `law` is the scatter about that
    mean; None leaves it to the model's defaults.
    """

    law: Law | None = None
    on: str | None = None
    only: str | None = None

    def __post_init__(self) -> None:
        self._require("law", isinstance(self.law, Law | None), A_LAW)
        for name in ("on", "only"):
            self._require(name, isinstance(getattr(self, name), str | None), "a right-hand side such as 'age + sex'")
        if self.on is not None and self.only is not None:
            raise ModelError("Latent: give on, which adds terms, or only, which replaces them; not both.")
        side = self.right_side
        if side.offsets:
            raise ModelError(f"Latent: {side.offsets[0]} is not supported in on or only; write it as a plain term.")
        if self.on is not None and not side.has_intercept:
            raise ModelError(f"Latent: on={self.on!r} cannot remove the intercept; use only.")

    @property
    def right_side(self) -> RightSide:
        """The terms of `on` or `only`; just an intercept if there is neither."""
        text = self.only if self.on is None else self.on
        return parse_right_side("1" if text is None else text)
