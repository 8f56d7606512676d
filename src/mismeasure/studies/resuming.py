"""Takes replicates from a checkpoint only if this study would have made them."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import NoReturn

import numpy as np

from mismeasure.describe.description import Description
from mismeasure.errors import ModelError
from mismeasure.studies.checkpoint import Checkpoint
from mismeasure.studies.identity import SOFTWARE, are_alike
from mismeasure.studies.replicate import Record, Replicator

DIFFERENCES = {"methods": "model", "truth": "design", "naive": "naive", "fit_options": "set of fit options"}


def resumed(checkpoint: Checkpoint, identity: Record, replicator: Replicator) -> Iterator[Record]:
    """Functions are known by their results: every data set is made again, and each of the user's methods runs once."""

    def refuse(what: str, evidence: str) -> NoReturn:
        raise ModelError(f"{checkpoint.path} is the checkpoint of another {what}: {evidence}. Name a new file.")

    for key, stored in checkpoint.identity.items():
        if stored != identity[key]:
            refuse(DIFFERENCES.get(key, key), f"it has {key} = {stored}, where this study has {identity[key]}")
    unchecked = {label: method for label, method in replicator.methods.items() if not isinstance(method, Description)}
    others = set()
    for record in checkpoint.records():
        number, results = record["replicate"], record["results"]
        is_ours = record["software"] == SOFTWARE  # or else a function that fits a model would get other draws
        others |= set() if is_ours else {record["software"]}
        due = {label: unchecked.pop(label) for label in list(unchecked) if is_ours and "error" not in results[label]}
        again = replace(replicator, methods=due)(number)
        if not are_alike(record["data"], again["data"]):
            refuse("design", f"simulate now makes other data for replicate {number}. It may draw only from its rng")
        for label, outcome in again["results"].items():
            if not _agree(results[label]["estimates"], outcome.get("estimates", {})):
                problem = f"the method {label!r} now gives other results for replicate {number}"
                refuse("model", f"{problem}. If it draws random numbers, give it an argument named seed")
        yield record
    if others:
        warnings.warn(
            f"{checkpoint.path} holds results of mismeasure {', '.join(sorted(others))}, and this is {SOFTWARE}. They "
            "are kept, though draws and defaults may differ, and your own methods cannot be checked against them.",
            stacklevel=3,
        )


def _agree(stored: Record, found: Record) -> bool:
    return stored.keys() == found.keys() and all(
        np.allclose(row, found[name], rtol=1e-6, atol=0, equal_nan=True) for name, row in stored.items()
    )
