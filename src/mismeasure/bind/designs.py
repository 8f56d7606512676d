"""The full-rank designs of the regression and of each measured variable's mean."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mismeasure.arrays import Floats, Integers
from mismeasure.bind.collinearity import dependent_columns
from mismeasure.bind.dataset import Design, Readings, Units
from mismeasure.bind.matrices import Matrix, MatrixBuilder
from mismeasure.bind.table import Mask
from mismeasure.bind.units import averaged, first_rows, is_within
from mismeasure.describe.description import Description
from mismeasure.describe.factors import Factor
from mismeasure.describe.formula import INTERCEPT, Term
from mismeasure.describe.measurement import Latent, is_assigned
from mismeasure.errors import DataError, first_few


def stand_in(factor: Factor, naive: Floats) -> Floats:
    """A measured term's column for the checks of rank."""
    values = naive
    if factor.log_base is not None:
        # Readings of a positive value can be negative; arcsinh bends like a log and is defined for them too.
        values = np.log(naive) if np.nanmin(naive) > 0 else np.arcsinh(naive / (np.nanmean(np.abs(naive)) or 1))
    return np.where(np.isnan(values), np.nanmean(values), values)


def regression_design(description: Description, builder: MatrixBuilder, counted: Mask) -> Design:
    """Only the rows where the response counts say anything about its coefficients."""
    matrix = builder.build(description.parsed.right_side.terms)
    rows, size = np.count_nonzero(counted), len(matrix.names)
    if rows <= size:
        raise DataError(f"{size:,} coefficients need at least {size + 1:,} responses that count, not {rows:,}.")
    return _full_rank(matrix, description.measured_terms, rows=counted if rows < len(counted) else slice(None))


def structural_design(
    description: Description, builder: MatrixBuilder, name: str, readings: Readings, units: Mapping[str, Units]
) -> Design | None:
    """What the mean of the measured variable `name` depends on, if it has a population to learn."""
    latent = description.population(name)
    if latent is None:
        return None
    terms, implied = _structural_terms(description, name, latent, units)
    matrix = builder.build(terms)
    matrix = replace(matrix, values=averaged(readings.units, matrix.values))
    rows = slice(None) if readings.units is None else first_rows(readings.units)
    # An assigned value that varies within these units stands in for its true value, as one more exact column.
    measured = [key for key, term in description.measured_terms.items() if is_within(units[name], units[term.variable])]
    design = _full_rank(matrix, measured, implied, f" in the mean of {name!r}", rows)
    own = stand_in(description.structural_factor(name), readings.naive)
    _require_scatter(name, matrix, np.where(np.isnan(readings.naive), np.nan, own), rows)
    return design


def _structural_terms(
    description: Description, name: str, latent: Latent, units: Mapping[str, Units]
) -> tuple[list[Term], list[Term]]:
    """The terms, and those of them that may be dropped where they are redundant."""
    order = description.measured_names
    earlier = [each for each in order[: order.index(name)] if is_within(units[name], units[each])]
    for column in (column for factor in latent.right_side.factors for column in factor.columns):
        if column in order and column not in earlier:
            by = description.measured[name].by
            raise DataError(f"latent[{name!r}] cannot depend on {column!r}, which varies within these units.", by)
    terms = list(latent.right_side.terms)
    if latent.only is not None:
        return terms, []
    side, measured = description.parsed.right_side, description.measured_terms
    inherited, implied = [INTERCEPT], []
    for term in filter(None, side.terms):
        if term[0].name not in measured:
            inherited.append(term)
            # The user did not ask for it here, so it is no fault if the intercept or other terms make it redundant.
            implied.append(term)
        elif (variable := measured[term[0].name].variable) in order[: order.index(name)]:
            inherited.append((description.structural_factor(variable),))
            if variable not in earlier:
                _require_assigned(description, name, variable, units)
                implied.append(inherited[-1])
    offsets: list[Term] = [(offset,) for offset in side.offsets]
    distinct = {frozenset(term): term for term in reversed(inherited + terms)}  # a:b is b:a
    terms = sorted(dict.fromkeys(distinct[frozenset(term)] for term in inherited + terms), key=len)
    return terms + offsets, implied + offsets


def _require_assigned(description: Description, name: str, earlier: str, units: Mapping[str, Units]) -> None:
    """Leaving the earlier variable out would take the two to be independent, and bias both slopes if they are not."""
    if is_assigned(description.measured[earlier]):
        return
    advice = f"If the two are independent given the rest, list the rest in latent={{{name!r}: Latent(only=...)}}."
    if is_within(units[earlier], units[name]):
        advice = f"Write {name} before {earlier} in the formula."
    raise DataError(
        f"the mean of {name!r} cannot depend on {earlier!r}, which varies within these units. {advice}",
        description.measured[name].by,
    )


def _full_rank(
    matrix: Matrix,
    measured: Collection[str],
    droppable: Sequence[Term] = (),
    where: str = "",
    rows: Integers | Mask | slice = slice(None),
) -> Design:
    kept = list(range(len(matrix.names)))
    for column, partners in dependent_columns(matrix.values[rows]):
        if matrix.terms[column] not in droppable:
            problem = _dependence([matrix.names[i] for i in partners])
            raise DataError(f"the term {problem}, so its coefficient cannot be estimated{where}.", matrix.names[column])
        kept.remove(column)
    names = tuple(matrix.names[i] for i in kept)
    exact = matrix.values.take([i for i in kept if matrix.names[i] not in measured], axis=1)
    return Design(names, tuple(name for name in names if name in measured), exact, matrix.asked)


def _require_scatter(name: str, matrix: Matrix, mean_reading: Floats, rows: Integers | Mask | slice) -> None:
    """The rows with readings must leave the variable some scatter about its mean."""
    joined = np.column_stack([matrix.values, mean_reading])[rows][~np.isnan(mean_reading[rows])]
    # Levels without readings are no fault, and each would cost a factorisation to find.
    present = np.flatnonzero(joined[:, :-1].any(axis=0))
    for column, partners in dependent_columns(joined[:, [*present, -1]]):
        if column == len(present):
            problem = _dependence([matrix.names[present[i]] for i in partners])
            counted = "rows" if isinstance(rows, slice) else "units"
            raise DataError(f"in the {len(joined):,} {counted} with readings, the mean reading {problem}.", name)


def _dependence(partners: list[str]) -> str:
    if not partners:
        return "is zero in every row"
    return "is constant" if partners == ["Intercept"] else f"is collinear with {first_few(partners)}"
