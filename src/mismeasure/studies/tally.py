"""A study's estimates in arrays, so that a replicate costs only its numbers."""

from __future__ import annotations

import sys

import numpy as np

from mismeasure.errors import ModelError
from mismeasure.run.options import MOST_STORED
from mismeasure.studies.replicate import QUANTITIES, Record


class Tally:
    """Axes are replicate, method, whether it is the naive fit, parameter and quantity."""

    def __init__(self, identity: Record, replications: int) -> None:
        self.labels, self.truth, self.seed = list(identity["methods"]), identity["truth"], identity["seed"]
        shape = (replications, len(self.labels), 2, len(self.truth), len(QUANTITIES))
        if np.prod(shape, dtype=float) > MOST_STORED:
            raise ModelError(
                f"{replications:,} replications of {len(self.labels)} methods and {len(self.truth)} parameters are "
                f"too many to store: the limit is {MOST_STORED:,} numbers."
            )
        self.values = np.full(shape, np.nan)
        self.unconverged = np.zeros(shape[:3], bool)
        self.errors = np.full(shape[:3], None)
        self.done = np.zeros(replications, bool)

    def add(self, record: Record) -> None:
        number = record["replicate"]
        if number >= len(self.done) or self.done[number]:
            return
        self.done[number] = True
        for method, label in enumerate(self.labels):
            own = record["results"][label]
            for is_naive, outcome in enumerate([own, own["naive"]] if "naive" in own else [own]):
                place = number, method, is_naive
                if "error" in outcome:
                    self.errors[place] = sys.intern(outcome["error"])
                    continue
                self.unconverged[place] = not outcome["converged"]
                self.values[place] = [outcome["estimates"].get(name, [np.nan] * len(QUANTITIES)) for name in self.truth]

    def unreported(self) -> list[str]:
        """The names in `truth` that no method estimates; none while some method has only failed."""
        if self.errors[self.done, :, 0].astype(bool).all(0).any():
            return []
        unseen = np.isnan(self.values[self.done, :, 0, :, 0]).all((0, 1))
        return [name for name, each in zip(self.truth, unseen, strict=True) if each]
