"""The designs of a measured variable's population: what its mean and its spread depend on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.bind.collinearity import dependent_columns
from mismeasure.bind.columns import ColumnBuilder, Columns
from mismeasure.bind.dataset import Design, Readings, Units
from mismeasure.bind.designs import Selection, dependence, full_rank, with_main_effects
from mismeasure.bind.units import averaged, is_within
from mismeasure.describe.description import Description
from mismeasure.describe.formula import INTERCEPT, Term
from mismeasure.describe.measurement import Latent, is_assigned
from mismeasure.errors import DataError


def with_population(
    description: Description, builder: ColumnBuilder, name: str, readings: Readings, units: Mapping[str, Units]
) -> Readings:
    """The readings with their `structure` and `spread`, if the variable has a population to learn."""
    latent = description.population(name)
    if latent is None:
        return readings
    rows = slice(None) if readings.units is None else readings.units.firsts
    terms, implied = _structural_terms(description, name, latent, units)
    terms, added = with_main_effects(terms, builder)
    columns = unit_columns(builder, terms, readings.units)
    # An assigned value that varies within these units stands in for its true value, as one more exact column.
    measured = {
        key: node
        for key, node in columns.measured.items()
        if all(is_within(units[name], units[variable]) for variable in node.variables)
    }
    structure = full_rank(replace(columns, measured=measured), implied + added, f" in the mean of {name!r}", rows)
    own = builder.stand_in(description.structural_factor(name))
    _require_scatter(name, columns, np.where(np.isnan(readings.naive), np.nan, own), rows)

    spread = None
    if terms := list(description.spread_terms(name)):
        columns = unit_columns(builder, [INTERCEPT, *terms], readings.units)
        design = full_rank(columns, terms if latent.spread_on is None else (), f" in the spread of {name!r}", rows)
        spread = _without_intercept(design)
    return replace(readings, structure=structure, spread=spread)


def unit_columns(builder: ColumnBuilder, terms: Sequence[Term], units: Units | None) -> Columns:
    """A unit's true value depends on its rows' means. Of a smooth, that leaves the straight line."""
    columns = builder.build(terms)
    return columns if units is None else replace(columns, values=averaged(units, columns.values), smooths={})


def _without_intercept(design: Design) -> Design | None:
    """The law has a spread of its own. `terms` keeps the intercept, on which the coding of categories depends."""
    return replace(design, names=design.names[1:], exact=design.exact[:, 1:].copy()) if design.names[1:] else None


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
    side = description.parsed.right_side
    inherited: list[Term] = []
    implied: list[Term] = []
    inner: list[Term] = []
    for term in filter(None, side.terms):
        if (expression := description.measured_expressions.get(term)) is None:
            inherited.append(term)
            # The user did not ask for it here, so it is no fault if the intercept or other terms make it redundant.
            implied.append(term)
            continue
        inner += [(factor,) for factor in expression.exact_factors]
        for variable in expression.variables:
            if variable in order[: order.index(name)]:
                inherited.append((description.structural_factor(variable),))
                if variable not in earlier:
                    _require_assigned(description, name, variable, units)
                    implied.append(inherited[-1])
    # Smooths that were asked for come first, so that s(z) takes the place of an inherited z.
    every = [INTERCEPT, *((smooth,) for smooth in latent.right_side.smooths), *inherited, *terms, *inner]
    distinct = {frozenset(term): term for term in reversed(every)}  # a:b is b:a
    terms = sorted(dict.fromkeys(distinct[frozenset(term)] for term in every), key=len)
    offsets: list[Term] = [(offset,) for offset in side.offsets]
    return terms + offsets, implied + inner + offsets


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


def _require_scatter(name: str, columns: Columns, mean_reading: Floats, rows: Selection) -> None:
    """The rows with readings must leave the variable some scatter about its mean."""
    joined = np.column_stack([columns.values, mean_reading])[rows][~np.isnan(mean_reading[rows])]
    # Levels without readings are no fault, and each would cost a factorisation to find.
    present = np.flatnonzero(joined[:, :-1].any(axis=0))
    for column, partners in dependent_columns(joined[:, [*present, -1]]):
        if column == len(present):
            problem = dependence([columns.names[present[i]] for i in partners])
            counted = "rows" if isinstance(rows, slice) else "units"
            raise DataError(f"in the {len(joined):,} {counted} with readings, the mean reading {problem}.", name)
