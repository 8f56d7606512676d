"""Replicate readings, checked to say something about the size of their error."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.bind.table import Mask, Table
from mismeasure.describe.measurement import Replicates
from mismeasure.errors import DataError, first_few

_ROUNDING = 1e-14  # relative; covers text written to 15 digits


def bind_replicates(name: str, replicates: Replicates, table: Table) -> Floats:
    """The readings by row and occasion, NaN where none was taken."""
    columns = replicates.columns
    readings = np.array([table.numbers(column) for column in columns])  # (occasion, row): rows reduce faster so
    taken = ~np.isnan(readings)
    for column, rows in zip(columns, taken, strict=True):
        if not rows.any():
            raise DataError(f"there is no reading of {name!r} in any row.", column)
    subject = f"the replicates of {name!r} ({first_few(columns)})"
    repeated = np.count_nonzero(taken.sum(axis=0) > 1)
    if not repeated:
        raise DataError(f"{subject} never occur together in a row, so their error cannot be estimated.", columns[0])

    rounding = _ROUNDING * np.nanmax(np.abs(readings))
    agreement = f"in every row that has two ({repeated:,} in all), so they show no error to correct for."
    if _widest_gap(readings) <= rounding:
        raise DataError(f"{subject} are identical {agreement}", columns[1])
    for first, second in combinations(range(len(columns)), 2):
        if np.array_equal(readings[first], readings[second], equal_nan=True):
            raise DataError(f"this is a copy of {columns[first]!r}, not another reading of {name!r}.", columns[second])
    if replicates.shift and _widest_gap(readings - _shifts(columns, readings, taken)[:, None]) <= rounding:
        raise DataError(f"{subject} differ only by a constant shift {agreement}", columns[1])
    if np.nanmax(means := mean_reading(readings.T)) - np.nanmin(means) <= rounding:
        raise DataError(f"{subject} have the same mean in every row, so {name!r} does not vary.", columns[0])
    return np.ascontiguousarray(readings.T)


def mean_reading(values: Floats) -> Floats:
    """By row; NaN where there is none."""
    taken = ~np.isnan(values)
    ones = np.ones(values.shape[1])
    with np.errstate(invalid="ignore"):
        return (np.where(taken, values, 0) @ ones) / (taken @ ones)


def _widest_gap(readings: Floats) -> float:
    """The largest difference between two readings of a row."""
    return float(np.nanmax(np.fmax.reduce(readings) - np.fmin.reduce(readings)))


def _shifts(columns: tuple[str, ...], readings: Floats, taken: Mask) -> Floats:
    """Each occasion's offset from the first, through one shared row a link: exact if the readings have no error."""
    shifts = np.zeros(len(columns))
    linked, unlinked = [0], list(range(1, len(columns)))
    for known in linked:
        for other in unlinked.copy():
            if (shared := taken[known] & taken[other]).any():
                row = shared.argmax()
                shifts[other] = shifts[known] + (readings[other, row] - readings[known, row])
                linked.append(other)
                unlinked.remove(other)
    if unlinked:
        raise DataError(
            f"no row links the readings {first_few([columns[i] for i in unlinked])} "
            f"to {first_few([columns[i] for i in linked])}, so the shift between them cannot be estimated. "
            "Pass shift=False if there is none.",
            columns[unlinked[0]],
        )
    return shifts
