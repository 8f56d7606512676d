"""Give a factor's expression its numbers: the exact columns, and the constants of center, scale and poly."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial

from mismeasure.arrays import Floats
from mismeasure.bind.evaluation import Memory, evaluate_numbers
from mismeasure.bind.expression import Node
from mismeasure.bind.table import Table
from mismeasure.describe.expressions import Expression
from mismeasure.describe.factors import FUNCTIONS, Factor
from mismeasure.errors import DataError

Nodes = Node | dict[Any, Node]  # a factor's column, or its several by formulaic's labels


@dataclass(frozen=True)
class NodeBuilder:
    """Builds the nodes of one factor, on one table."""

    factor: Factor
    table: Table
    memories: Mapping[Factor, Memory]  # of the exact factors
    constants: dict[Expression, dict[str, Any]]  # filled from `naive` on the fit's table, and kept for other tables
    naive: Mapping[str, Floats]

    def build(self, expression: Expression) -> Nodes:
        return self._poly(expression) if expression.operation == "poly" else self._node(expression)

    def _node(self, expression: Expression) -> Node:
        operation, value = expression.operation, expression.value
        if operation == "exact":
            return Node("column", value=evaluate_numbers(value, self.table, self.memories[value]))
        operands = [self._node(operand) for operand in expression.operands]
        if operation == "scale":
            return self._scaled(expression, *operands)
        return self._apply(operation, *operands, value=value)

    def _apply(self, operation: str, *operands: Node, value: Any = None) -> Node:
        """What is free of true values is worked out here, where a bad row can be named."""
        node = Node(operation, operands, value)
        if operation == "power" and not np.isfinite(value):
            raise DataError("an exponent is infinite or undefined.", self.factor.name)
        if node.variables:
            return node
        numbers = node.evaluate({})
        is_bad = np.broadcast_to(~np.isfinite(numbers), self.table.index.shape)
        self.table.refuse(is_bad, self.factor.name, "the term is infinite or undefined, whatever the true values.")
        return Node("column", value=numbers) if numbers.ndim else Node("constant", value=float(numbers))

    def _with_number(self, operation: str, node: Node, number: float) -> Node:
        return self._apply(operation, node, self._apply("constant", value=number))

    def _scaled(self, expression: Expression, node: Node) -> Node:
        state = self._state(expression, node, least_distinct=2)
        if state["center"] is not None:
            node = self._with_number("add", node, -state["center"])
        if state["scale"] is not None:
            with np.errstate(divide="ignore"):
                node = self._with_number("multiply", node, 1 / state["scale"])
        return node

    def _poly(self, expression: Expression) -> dict[Any, Node]:
        degree, raw = expression.value
        argument = self._node(*expression.operands)
        if raw:
            return {k: self._apply("power", argument, value=k + 1.0) if k else argument for k in range(degree)}
        state = self._state(expression, argument, least_distinct=degree + 1)
        centres, norms = state["alpha"], state["norms2"]
        # About the mean, the coefficients do not cancel however far the readings are from zero.
        centred = self._with_number("add", argument, -centres[0])
        previous, monic, nodes = Polynomial([0]), Polynomial([1]), {}
        for k in range(degree):  # formulaic's three-term recurrence
            step = Polynomial([centres[0] - centres[k], 1]) * monic
            previous, monic = monic, step - previous * (norms[k] / norms[k - 1]) if k else step
            nodes[str(k + 1)] = self._horner(monic.coef / np.sqrt(norms[k + 1]), centred)
        return nodes

    def _horner(self, coefficients: Floats, argument: Node) -> Node:
        node = self._apply("constant", value=coefficients[-1])
        for coefficient in coefficients[-2::-1]:
            node = self._apply("multiply", node, argument)
            node = self._with_number("add", node, coefficient) if coefficient else node
        return node

    def _state(self, expression: Expression, argument: Node, least_distinct: int) -> dict[str, Any]:
        """What formulaic's function learns from the readings at which its argument is defined."""
        if expression not in self.constants:
            values = argument.evaluate(self.naive)
            values = values[np.isfinite(values)]
            if (distinct := len(np.unique(values))) < least_distinct:
                problem = f"its constants need at least {least_distinct} distinct readings, not {distinct}."
                raise DataError(problem, self.factor.name)
            state = self.constants[expression] = {}
            with np.errstate(all="ignore"):
                FUNCTIONS[expression.operation](values, *expression.value, _state=state)
        return self.constants[expression]
