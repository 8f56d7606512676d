"""What a simulation is made from: the user's parameters, noise and covariates."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from mismeasure.arrays import Floats
from mismeasure.bind.sources import read_columns
from mismeasure.bind.table import Table, load_table
from mismeasure.describe.description import Description
from mismeasure.describe.laws import Gaussian, Law, StudentT, WeightedDP
from mismeasure.describe.values import is_number
from mismeasure.errors import DataError, ModelError, did_you_mean, first_few
from mismeasure.priors import Fixed
from mismeasure.run.options import Options, require_whole

Noise = Callable[[np.random.Generator, int], Floats]

MOST_ROWS = 10**8
_ROW = "(row)"  # a column that is never empty, so that a table has rows without covariates and loses none


def named_numbers(argument: str, given: Any) -> dict[str, float]:
    if not isinstance(given, Mapping | pd.Series):
        raise ModelError(f"{argument} must be a dict such as {{'x': 0.5}}, not {given!r}.")
    for name, value in given.items():
        if not (isinstance(name, str) and is_number(value)):
            raise ModelError(f"{argument} must give finite numbers by name, not {name!r}: {value!r}.")
    return {str(name): float(value) for name, value in given.items()}


def columns_by_name(table: Any) -> dict[str, Any]:
    """Every column, as its library holds it."""
    if not hasattr(table, "keys"):
        try:
            table = nw.from_native(table, eager_only=True).to_dict()
        except TypeError:
            raise DataError(f"Expected a frame, a table or a dict of arrays, not {type(table).__name__}.") from None
    return {str(name): table[name] for name in table.keys()}  # noqa: SIM118, since astropy iterates over rows


class Ingredients:
    """Hands out each on request, so that those which nothing asked for can be refused."""

    def __init__(self, model: Description, parameters: Any, covariates: Any, seed: Any, noise: Any) -> None:
        self.rng = np.random.default_rng(seed if isinstance(seed, np.random.Generator) else Options(seed).stream())
        self._given, self._noise = named_numbers("parameters", parameters), {} if noise is None else noise
        if not (isinstance(self._noise, Mapping) and all(map(callable, self._noise.values()))):
            raise ModelError(f"noise must be a dict of functions of (rng, size), by the name of an sd, not {noise!r}.")
        fixed = {
            name: prior.value
            for key, prior in model.priors.items()
            for name in ((key,) if isinstance(key, str) else key)
            if isinstance(prior, Fixed)
        }
        self._values = fixed | self._given
        self._asked: dict[str, set[str]] = {"parameters": set(), "noise": set()}
        if isinstance(covariates, Integral):
            require_whole("The number of rows", covariates, 1, MOST_ROWS)
            self.covariates = pd.DataFrame(index=range(covariates))
        elif columns := columns_by_name(covariates):
            self.covariates = pd.DataFrame(*read_columns(columns, list(columns)))
        else:
            raise DataError("covariates has no columns. Pass the number of rows instead.")
        self.rows = len(self.covariates)

    def values(self, names: Sequence[str], default: float | None = None) -> Floats:
        self._asked["parameters"].update(names)
        if default is None and (lacking := [name for name in names if name not in self._values]):
            hint = did_you_mean(lacking[0], self._given.keys() - self._asked["parameters"])
            raise ModelError(f"parameters lacks {first_few(lacking, 20)}.{hint.replace('Did you mean', 'Is it')}")
        return np.array([self._values.get(name, default) for name in names], dtype=float)

    def size(self, name: str, default: float | None = None) -> float:
        (value,) = self.values([name], default)
        if value < 0:
            raise ModelError(f"parameters[{name!r}] cannot be negative, but is {value:g}.")
        return float(value)

    def standard(self, law: Law | WeightedDP | None, role: str, subject: str, count: int) -> Floats:
        """Draws with mean 0 and sd 1."""
        name, df_name = f"{role}sd({subject})", f"{role}df({subject})"
        self._asked["noise"].add(name)
        if name in self._noise:
            draws = np.asarray(self._noise[name](self.rng, count), dtype=float)
            if draws.shape != (count,) or not np.isfinite(draws).all():
                raise ModelError(f"noise[{name!r}](rng, {count}) must give {count} finite numbers.")
            return draws
        if isinstance(law, Gaussian | None):
            return self.rng.standard_normal(count)
        if not isinstance(law, StudentT):
            raise ModelError(
                f"simulate cannot draw from {law!r}, whose shape no parameter gives. "
                f"Pass noise={{{name!r}: a function of (rng, size)}}."
            )
        if (df := law.df or self.size(df_name)) <= 2:
            raise ModelError(f"parameters[{df_name!r}] must be above 2, not {df:g}.")
        return self.rng.standard_t(df, count) * math.sqrt(1 - 2 / df)

    def table(self, columns: Iterable[str], labels: Iterable[str] = ()) -> Table:
        return load_table(self.covariates.assign(**{_ROW: 0}), [*columns, _ROW], [], list(labels), False)

    def by_row(self, source: str | float) -> Floats:
        """A column of the covariates, or a number."""
        return self.table([source]).numbers(source) if isinstance(source, str) else np.full(self.rows, source)

    def refuse(self, bad: Floats, column: str, problem: str) -> None:
        if bad.any():
            raise DataError(problem, column, self.covariates.index[bad].tolist())

    def refuse_unused(self) -> None:
        for argument, given in {"parameters": self._given, "noise": self._noise}.items():
            if unused := [name for name in given if name not in self._asked[argument]]:
                hint = did_you_mean(str(unused[0]), self._asked[argument] - given.keys())
                raise ModelError(f"simulate has no use for {first_few(unused)} in {argument}.{hint}")
