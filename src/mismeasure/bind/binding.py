"""A model meets a table."""

from __future__ import annotations

from typing import Any

import numpy as np

from mismeasure.bind.dataset import Dataset, Readings
from mismeasure.bind.designs import regression_design, structural_design
from mismeasure.bind.evaluation import Memory
from mismeasure.bind.matrices import Coder
from mismeasure.bind.replicates import bind_replicates, mean_reading
from mismeasure.bind.response import bind_response, bind_trials
from mismeasure.bind.table import Table, load_table
from mismeasure.describe.description import Description
from mismeasure.describe.factors import Factor, column_factor
from mismeasure.errors import ModelError


def bind(description: Description, data: Any, missing: str = "raise") -> Dataset:
    """Take from `data` the numbers that the model needs, or raise a DataError that says what is wrong and where.

    `data` is a pandas or polars frame, an Arrow or astropy table, or a dict of arrays. A row that lacks anything but
    readings is an error, or is left out and counted if `missing="drop"`.
    """
    if missing not in ("raise", "drop"):
        raise ModelError(f"missing must be 'raise' or 'drop', not {missing!r}.")
    factors = list(dict.fromkeys(factor for side in description.right_sides for factor in side.factors))
    table = _load(description, factors, data, drop_incomplete=missing == "drop")
    response, event = bind_response(description, table)
    trials = bind_trials(description, table, response)
    readings = {name: bind_replicates(name, description.measured[name], table) for name in description.measured_names}
    means = {name: mean_reading(values) for name, values in readings.items()}

    coder = Coder(
        table,
        {factor: Memory() for factor in factors if factor.name not in means},
        {column_factor(name): np.where(np.isnan(mean), np.nanmean(mean), mean) for name, mean in means.items()},
    )
    builder = coder.builder(table)
    offsets = [builder.values[offset] for offset in description.parsed.right_side.offsets]
    return Dataset(
        index=table.index,
        response=response,
        trials=trials,
        offset=np.sum(offsets, axis=0) if offsets else None,
        event=event,
        design=regression_design(description, builder),
        readings={
            name: Readings(
                description.measured[name].columns, readings[name], structural_design(description, builder, name, mean)
            )
            for name, mean in means.items()
        },
        dropped=table.dropped,
        coder=coder,
    )


def _load(description: Description, factors: list[Factor], data: Any, drop_incomplete: bool) -> Table:
    exact = [description.parsed.response, *(factor for factor in factors if factor.name not in description.measured)]
    required = [column for factor in exact for column in factor.columns]
    if description.trials is not None:
        required.append(description.trials)
    readings = [column for measurement in description.measured.values() for column in measurement.columns]
    return load_table(data, required, readings, drop_incomplete)
