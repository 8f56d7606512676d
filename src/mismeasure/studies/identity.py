"""What makes two studies the same. Checkpoints store all of this, so for given input none of it may ever change."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import MISSING, fields
from importlib.metadata import version
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd

from mismeasure.describe.description import Description
from mismeasure.describe.values import Value
from mismeasure.run.engine import BUILD
from mismeasure.studies.ingredients import columns_by_name

SOFTWARE = f"{version('mismeasure')} {BUILD}"  # recorded beside results, and no part of the identity
ROUNDING = 1e-12  # processors differ in the last bits of exp and of matrix products

Sketch = dict[str, list[float]]


def as_written(part: Any) -> Any:
    """A model as JSON. Arguments at their defaults are left out, so that a later release can add more."""
    if isinstance(part, Value):
        given = {
            each.name: as_written(getattr(part, each.name))
            for each in fields(part)
            if getattr(part, each.name) != (each.default if each.default_factory is MISSING else each.default_factory())
        }
        return {"Model" if isinstance(part, Description) else type(part).__name__: given}
    if isinstance(part, Mapping):  # as pairs, since a key can be a tuple
        return [as_written(pair) for pair in sorted(part.items(), key=lambda pair: np.ravel(pair[0]).tolist())]
    if isinstance(part, tuple):
        return list(map(as_written, part))
    return part.item() if isinstance(part, np.generic) else part


def sketch(data: Any) -> Sketch:
    """A function is known only by what it makes. Unlike a hash, these sums can be compared up to rounding."""
    sums = {}
    for name, column in columns_by_name(data).items():
        cells = np.ravel(np.asarray(column))
        taken = ~(pd.isna(cells) | np.ravel(np.ma.getmask(column) if isinstance(column, np.ndarray) else False))
        cells = pd.Series(cells[taken]).infer_objects().to_numpy()
        numbers = cells if cells.dtype.kind in "iufb" else [crc32(str(cell).encode()) for cell in cells]
        values = np.clip(np.asarray(numbers, dtype=float), -1e290, 1e290)
        sums[name] = [len(values), float(np.abs(values).sum()), float((values * np.cos(np.flatnonzero(taken))).sum())]
    return sums


def are_alike(first: Sketch | None, second: Sketch | None) -> bool:
    if first is None or second is None:
        return first is second
    return first.keys() == second.keys() and all(
        sums[0] == second[name][0] and np.allclose(sums, second[name], rtol=0, atol=ROUNDING * sums[1])
        for name, sums in first.items()
    )
