"""The numbers that a model needs, taken from a table and checked. All are in the user's units."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from mismeasure.arrays import Floats
from mismeasure.bind.matrices import Coder, MatrixBuilder
from mismeasure.describe.formula import Term


@dataclass(frozen=True)
class Design:
    """The right-hand side of one equation. Its columns are linearly independent."""

    names: tuple[str, ...]  # every coefficient, measured variables included, in formulaic's order
    measured: tuple[str, ...]  # the names that are measured variables
    exact: Floats  # (row, column): the other names' columns, in their order
    terms: Sequence[Term]

    def rebuilt(self, builder: MatrixBuilder) -> Design:
        """For other values of the covariates."""
        matrix = builder.build(self.terms)
        exact = [matrix.names.index(name) for name in self.names if name not in self.measured]
        return replace(self, exact=matrix.values[:, exact])


@dataclass(frozen=True)
class Readings:
    """One measured variable."""

    columns: tuple[str, ...]
    values: Floats  # (row, occasion); NaN is a reading not taken
    structure: Design  # what the mean of the true value depends on


@dataclass(frozen=True)
class Dataset:
    """The rows in use."""

    index: pd.Index  # the rows' labels in the user's table
    response: Floats
    trials: Floats | None  # binomial only
    offset: Floats | None
    event: str | None  # the level coded 1, where a binary response was not numeric
    design: Design
    readings: dict[str, Readings]  # a variable's structure depends only on those before it
    dropped: int  # incomplete rows removed by missing="drop"
    coder: Coder
