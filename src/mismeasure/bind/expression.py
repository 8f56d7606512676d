"""A column that is a function of true values, as a tree that the engine can evaluate."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mismeasure.arrays import Floats


@dataclass(frozen=True, eq=False)
class Node:
    """One of: variable (its name is `value`), constant (a number), column (an array by row); add and multiply, of two
    operands; exp, log, and power (to the number `value`), of one.
    """

    operation: str
    operands: tuple[Node, ...] = ()
    value: Any = None

    @property
    def variables(self) -> frozenset[str]:
        own = [self.value] if self.operation == "variable" else []
        return frozenset(own).union(*(operand.variables for operand in self.operands))

    def evaluate(self, true_values: Mapping[str, Floats]) -> Floats:
        """NaN outside its domain. Arrays broadcast, with rows on their last axis."""
        if not self.operands:
            return np.asarray(true_values[self.value] if self.operation == "variable" else self.value)
        operands = [operand.evaluate(true_values) for operand in self.operands]
        with np.errstate(all="ignore"):
            return getattr(np, self.operation)(*operands, *([self.value] if self.operation == "power" else []))
