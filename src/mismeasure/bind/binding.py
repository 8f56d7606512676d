"""A model meets a table."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from mismeasure.bind.correlations import bind_correlations
from mismeasure.bind.dataset import Dataset
from mismeasure.bind.designs import regression_design, stand_in, structural_design
from mismeasure.bind.evaluation import Memory
from mismeasure.bind.identification import check_identified
from mismeasure.bind.matrices import Coder
from mismeasure.bind.readings import bind_readings
from mismeasure.bind.response import bind_responses, bind_trials, check_measured_response
from mismeasure.bind.rows import load_rows
from mismeasure.describe.description import Description
from mismeasure.errors import ModelError


def bind(description: Description, data: Any, missing: str = "raise") -> Dataset:
    """Take from `data` the numbers that the model needs, or raise a DataError that says what is wrong and where.

    `data` is a pandas or polars frame, an Arrow or astropy table, or a dict of arrays. A row that lacks anything but
    readings is an error, or is left out and counted if `missing="drop"`. One that holds a true value may lack the
    response.
    """
    if missing not in ("raise", "drop"):
        raise ModelError(f"missing must be 'raise' or 'drop', not {missing!r}.")
    rows = load_rows(description, data, drop_incomplete=missing == "drop")
    table, notes = rows.table, list(rows.notes)
    responses, event = bind_responses(description, rows)
    trials = bind_trials(description, table, responses)
    readings = {}
    for name in description.measured_names:
        readings[name], more_notes = bind_readings(description, name, table, rows.units[name])
        notes += more_notes
    for name in description.measured_responses:
        check_measured_response(name, readings[name])

    stand_ins = {factor: stand_in(factor, readings[factor.columns[0]].naive) for factor in description.measured_factors}
    factors = (factor for side in description.right_sides for factor in side.factors)
    coder = Coder(table, {factor: Memory() for factor in factors if factor not in stand_ins}, stand_ins)
    builder = coder.builder(table)
    offsets = [builder.values[offset] for offset in description.parsed.right_side.offsets]
    dataset = Dataset(
        index=table.index,
        responses=responses,
        trials=trials,
        offset=np.sum(offsets, axis=0) if offsets else None,
        event=event,
        design=regression_design(description, builder, rows.counted),
        readings={
            name: replace(each, structure=structural_design(description, builder, name, each, rows.units))
            for name, each in readings.items()
        },
        error_corr=bind_correlations(description, table, readings, rows.units),
        dropped=table.dropped,
        notes=tuple(notes),
        coder=coder,
    )
    check_identified(description, dataset)
    return dataset
