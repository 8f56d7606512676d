"""The engine's order of rows, and its blocks: rows that share a true value must be in one block."""

from __future__ import annotations

import numpy as np
from scipy.sparse import coo_array, csgraph

from mismeasure.arrays import Integers
from mismeasure.bind.dataset import Dataset
from mismeasure.plan.problem import BLOCK


def arrange(data: Dataset) -> tuple[Integers | None, Integers]:
    """The table's rows in the engine's order, or None if it is their own; and where its blocks start and end."""
    rows = len(data.index)
    leaders = [each.units.firsts[each.units.codes] for each in data.readings.values() if each.units is not None]
    if not leaders:
        return None, np.append(np.arange(0, rows, BLOCK), rows)
    ends = np.tile(np.arange(rows), len(leaders)), np.concatenate(leaders)
    clusters = csgraph.connected_components(coo_array((np.ones(len(ends[0])), ends), (rows, rows)), directed=False)[1]
    allowed, cuts = np.cumsum(np.bincount(clusters)), [0]
    while cuts[-1] < rows:
        first_past, last_within = np.searchsorted(allowed, [cuts[-1], cuts[-1] + BLOCK], "right") - [0, 1]
        cuts.append(allowed[max(first_past, last_within)])
    return np.argsort(clusters, kind="stable"), np.array(cuts)
