"""How a term depends on the true values, as far as that is known without data."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from typing import Any

from mismeasure.describe.factors import Factor


@dataclass(frozen=True)
class Expression:
    """A tree whose leaves are a measured variable (its name is `value`), a constant, or exact (an error-free factor).

    add and multiply have two operands. exp, log, power (to the number `value`) and smooth have one, and so do scale
    and poly, whose `value` holds the other arguments of formulaic's functions.
    """

    operation: str
    operands: tuple[Expression, ...] = ()
    value: Any = None

    @property
    def variables(self) -> tuple[str, ...]:
        return self._leaves("variable")

    @property
    def exact_factors(self) -> tuple[Factor, ...]:
        return self._leaves("exact")

    def needs_positive(self, name: str) -> bool:
        """Whether it takes a log, a root or a reciprocal of the variable itself."""
        return any(
            part.operands[0]._is_positive_multiple(name)
            for part in self._parts()
            if part.operation == "log" or (part.operation == "power" and (part.value < 0 or part.value % 1))
        )

    def multipliers(self, name: str) -> list[Factor]:
        """The exact factors that are in a product with the variable."""
        products = (part for part in self._parts() if part.operation == "multiply")
        pairs = (pair for product in products for pair in permutations(product.operands))
        return [factor for one, other in pairs if name in one.variables for factor in other.exact_factors]

    def is_linear(self, name: str, in_log: bool) -> bool:
        """Whether it is a constant times this variable or its log, plus something exact."""
        if not self.variables:
            return True
        is_scaled = self.operation == "multiply" and any(each.operation == "constant" for each in self.operands)
        if is_scaled or self.operation in ("add", "scale") or (self.operation == "poly" and self.value[0] == 1):
            return all(operand.is_linear(name, in_log) for operand in self.operands)
        if in_log:
            return self.operation == "log" and self.operands[0]._is_positive_multiple(name)
        return self._is_positive_multiple(name)

    def _is_positive_multiple(self, name: str) -> bool:
        if self.operation != "multiply":
            return self.operation == "variable" and self.value == name
        return any(
            one.operation == "constant" and one.value > 0 and other._is_positive_multiple(name)
            for one, other in permutations(self.operands)
        )

    def _leaves(self, operation: str) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(part.value for part in self._parts() if part.operation == operation))

    def _parts(self) -> Iterator[Expression]:
        yield self
        for operand in self.operands:
            yield from operand._parts()
