"""Rows that share a true value. Without `by`, each row is a unit of its own."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from mismeasure.arrays import Floats
from mismeasure.bind.collinearity import ROUNDING
from mismeasure.bind.dataset import Units
from mismeasure.bind.table import Mask, Table
from mismeasure.errors import DataError


def find_units(table: Table, by: str | None) -> Units:
    if by is None:
        return Units(table.index, np.arange(len(table.index)))
    try:
        codes, labels = pd.factorize(table.labels[by])
    except TypeError as error:
        raise DataError(f"these values cannot label units ({error}).", by) from None
    return Units(pd.Index(np.asarray(labels), name=by), codes)


def unit_values(units: Units, values: Floats) -> Floats:
    """By unit, the first value that is not NaN."""
    return np.append(values, np.nan)[units.firsts_among(np.flatnonzero(~np.isnan(values)))]


def varying(units: Units, values: Floats) -> Mask:
    """The rows that differ from their unit's first value, empty cells aside."""
    return ~np.isnan(values) & (values != unit_values(units, values)[units.codes])


def in_first_rows(units: Units, table: Table, column: str, values: Floats, subject: str) -> Floats:
    """Values that have to be constant within each unit, kept once: in its first row, with NaN in the others."""
    problem = f"{subject} must be the same in all rows of a unit of {units.labels.name!r}."
    table.refuse(varying(units, values), column, problem)
    kept = np.full(len(values), np.nan)
    kept[units.firsts] = unit_values(units, values)
    return kept


def is_repeated(units: Units, values: Floats) -> bool:
    """Whether the column holds one value a unit, written down more than once."""
    return bool(counts(units, ~np.isnan(values)).max() > 1 and not varying(units, values).any())


def is_within(inner: Units, outer: Units) -> bool:
    """Whether what is constant within `outer` units is constant within `inner` ones."""
    return not varying(inner, outer.codes).any()


def counts(units: Units, amounts: Floats) -> Floats:
    """By unit, the sum over its rows."""
    return np.bincount(units.codes, amounts, len(units.labels))


def unit_means(units: Units, columns: Iterable[Floats]) -> Floats:
    """By unit, the mean of its cells in all the columns; NaN where it has none."""
    cells = np.array(list(columns))
    taken = ~np.isnan(cells)
    with np.errstate(invalid="ignore"):
        return counts(units, np.where(taken, cells, 0).sum(axis=0)) / counts(units, taken.sum(axis=0))


def averaged(units: Units | None, matrix: Floats) -> Floats:
    """Each column's unit means, in all the unit's rows."""
    if units is None:
        return matrix
    result, sizes = np.empty_like(matrix), np.bincount(units.codes)
    for position, column in enumerate(matrix.T):
        sums = counts(units, column)
        # What rounding leaves of a column that is centred in each unit would pass for a covariate.
        sums[np.abs(sums) <= ROUNDING * counts(units, np.abs(column))] = 0
        result[:, position] = (sums / sizes)[units.codes]
    return result
