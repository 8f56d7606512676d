"""The responses and their trials, checked against the family."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from mismeasure.arrays import Floats
from mismeasure.bind.collinearity import dependent_columns
from mismeasure.bind.dataset import Readings
from mismeasure.bind.evaluation import evaluate_numbers
from mismeasure.bind.rows import Rows, exact_responses
from mismeasure.bind.table import Table
from mismeasure.describe.description import Description
from mismeasure.describe.factors import Factor
from mismeasure.describe.families import FAMILIES, is_count
from mismeasure.errors import DataError, first_few

MOST_LEVELS = 200
# (no event, event), in lower case
_OPPOSITES = (
    ("no", "yes"),
    ("n", "y"),
    ("false", "true"),
    ("f", "t"),
    ("0", "1"),
    ("negative", "positive"),
    ("absent", "present"),
    ("failure", "success"),
    ("control", "case"),
)


def bind_responses(description: Description, rows: Rows) -> tuple[dict[str, Floats], str | None]:
    """The exact responses, NaN where they do not count, and the level coded 1 where a binary one was not numeric."""
    responses, event = {}, None
    for factor in exact_responses(description):
        responses[factor.name] = np.full(len(rows.counted), np.nan)
        responses[factor.name][rows.counted], event = _response(description, factor, rows.response_table)
    if len(responses) > 1:
        _require_distinct({name: values[rows.counted] for name, values in responses.items()})
    return responses, event


def bind_ordinal(description: Description, rows: Rows) -> tuple[dict[str, Floats], tuple[str, ...], list[str]]:
    """The response as places among its levels, those levels, and a note of any that no row has."""
    (factor,), table, notes = description.parsed.responses, rows.response_table, []
    column: Any = table.columns[factor.name] if factor.is_column else None
    if isinstance(column, pd.Categorical) and column.ordered:
        ordered: Any = column.remove_unused_categories()
        if empty := column.categories.difference(ordered.categories, sort=False).tolist():
            notes.append(f"No row has {factor} = {first_few(empty)}, so there is no cut point for that.")
    elif column is not None and column.dtype.kind == "O":
        table.refuse_numbers_held_as_text(factor.name)
        raise DataError(
            f"the levels {first_few(pd.unique(column).tolist())} have no order. Code them as whole numbers, or as an "
            "ordered categorical: pd.Categorical(values, categories=[lowest, ..., highest], ordered=True).",
            factor.name,
        )
    else:
        ordered = pd.Categorical(_response(description, factor, table)[0]).rename_categories(int)
    if not 2 <= len(ordered.categories) <= MOST_LEVELS:
        raise DataError(
            f"an ordinal response has 2 to {MOST_LEVELS} levels, not {len(ordered.categories):,}.", factor.name
        )
    places = np.full(len(rows.counted), np.nan)
    places[rows.counted] = ordered.codes
    return {factor.name: places}, tuple(map(str, ordered.categories)), notes


def check_measured_response(name: str, readings: Readings) -> None:
    _require_variation(name, readings.naive[~np.isnan(readings.naive)])


def _response(description: Description, factor: Factor, table: Table) -> tuple[Floats, str | None]:
    family = FAMILIES[description.family]
    if description.family == "bernoulli" and factor.is_column and table.columns[factor.name].dtype.kind in "bO":
        levels = pd.Categorical(table.columns[factor.name]).remove_unused_categories()
        event = _event(factor.name, levels, isinstance(table.columns[factor.name], pd.Categorical))
        return (levels.categories.map(str) == event)[levels.codes].astype(float), event
    response = evaluate_numbers(factor, table)
    outside = ~family.in_range(response)
    found = first_few(pd.unique(response[outside]).tolist(), 3)
    table.refuse(outside, factor.name, f"a {description.family} response must be {family.range}, not {found}.")
    if family.continuous:
        _require_variation(factor.name, response)
    return response, None


def _require_variation(name: str, response: Floats) -> None:
    if len(response) > 1 and np.ptp(response) == 0:
        raise DataError(f"the response is {response[0]:g} in every row, so there is nothing to explain.", name)


def _require_distinct(responses: dict[str, Floats]) -> None:
    """Responses that determine each other have a singular covariance."""
    names, columns = list(responses), list(responses.values())
    for column, partners in dependent_columns(np.column_stack([np.ones_like(columns[0]), *columns])):
        others = first_few([names[i - 1] for i in partners if i])
        raise DataError(f"this response is collinear with {others}, so it adds nothing.", names[column - 1])


def bind_trials(description: Description, table: Table, responses: dict[str, Floats]) -> Floats | None:
    name = description.trials
    if name is None:
        return None
    trials = table.numbers(name)
    table.refuse(~is_count(trials - 1), name, "the number of trials must be a whole number, 1 or more.")
    for response, successes in responses.items():
        table.refuse(successes > trials, response, f"there are more successes than trials ({name!r}).")
    return trials


def _event(name: str, values: pd.Categorical, has_order: bool) -> str:
    levels = [str(level) for level in values.categories]
    if len(levels) > 2:
        raise DataError(f"a bernoulli response has two levels, but there are {len(levels)}: {first_few(levels)}.", name)
    by_word = {level.strip().lower(): level for level in levels}
    for no, yes in _OPPOSITES:
        if by_word.keys() <= {no, yes} and len(by_word) == len(levels):
            return by_word.get(yes, yes)
    if has_order and len(levels) == 2:
        return levels[1]
    raise DataError(
        f"cannot tell which of the levels {first_few(levels)} is the event. "
        "Code it as 1 and the other as 0, or make the column categorical with the event second.",
        name,
    )
