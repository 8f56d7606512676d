"""The numbers that a model needs, taken from a table and checked. All are in the user's units."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from mismeasure.arrays import Floats


@dataclass(frozen=True)
class Design:
    """The right-hand side of one equation. Its columns are linearly independent."""

    names: tuple[str, ...]  # every coefficient, measured variables included, in formulaic's order
    measured: tuple[str, ...]  # the names that are measured variables
    exact: Floats  # (row, column): the other names' columns, in their order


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
