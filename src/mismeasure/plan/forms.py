"""Expressions by row that are linear in their coefficients. Every equation is one."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.plan.problem import Curve, EquationPlan, FunctionPlan, SplineBasis, Step, TermPlan
from mismeasure.plan.values import Number, Value, Values


@dataclass(frozen=True, eq=False)
class Function:
    """An expression in true values, or a spline of one with these coefficients."""

    steps: tuple[Step, ...]
    basis: SplineBasis | None = None
    coefficients: tuple[Number, ...] = (1.0,)


@dataclass(frozen=True, eq=False)
class Piece:
    """A coefficient, times a column if there is one, times a true value, a curve or a function if there is one."""

    coefficient: Number = 1.0
    column: Floats | None = None
    variable: int = -1
    curve: Curve | None = None
    function: Function | None = None

    def as_function(self, values: Values) -> FunctionPlan:
        function = self.function or Function((Step("column", column=self.column),))
        slots = tuple(values.slot(self.coefficient * each) for each in function.coefficients)
        if function.basis or not self.function or self.column is None:
            return FunctionPlan(slots, function.steps, function.basis, self.column if function.basis else None)
        return FunctionPlan(slots, (*function.steps, Step("column", column=self.column), Step("multiply")))


class Form:
    """A sum of pieces. Those that differ only in their coefficient are merged."""

    def __init__(self, pieces: Iterable[Piece] = ()) -> None:
        merged: dict[object, Piece] = {}
        for piece in pieces:
            twin = merged.get(key := (id(piece.column), piece.variable, piece.curve, piece.function))
            merged[key] = piece if twin is None else replace(twin, coefficient=twin.coefficient + piece.coefficient)
        self.pieces = tuple(piece for piece in merged.values() if piece.coefficient != 0)

    @staticmethod
    def of(
        coefficient: Number = 1.0, column: Floats | None = None, variable: int = -1, curve: Curve | None = None
    ) -> Form:
        return Form([Piece(coefficient, column, variable, curve)])

    def __add__(self, other: Form) -> Form:
        return Form(self.pieces + other.pieces)

    def __sub__(self, other: Form) -> Form:
        return self + other.times(-1.0)

    def times(self, number: Number = 1.0, column: Floats | None = None) -> Form:
        def scaled(own: Floats | None) -> Floats | None:
            return own if column is None else column if own is None else own * column

        return Form(replace(p, coefficient=p.coefficient * number, column=scaled(p.column)) for p in self.pieces)

    def equation(
        self,
        values: Values,
        weight: Floats,
        scale: int,
        outcome: Floats | None = None,
        spread: Form | None = None,
        **details: Any,
    ) -> EquationPlan:
        """With this as the predictor of `outcome`. Without one, the form plus noise is zero."""
        constant: Number = 0.0
        known, columns, terms, functions = np.zeros(len(weight)), [], [], []
        for piece in self.pieces:
            if piece.function:
                functions.append(piece.as_function(values))
            elif piece.variable >= 0:
                terms.append(TermPlan(values.slot(piece.coefficient), piece.variable, piece.column, piece.curve))
            elif piece.column is None:
                constant = piece.coefficient
            elif isinstance(piece.coefficient, Value):
                columns.append(piece)
            else:
                known += piece.coefficient * piece.column
        return EquationPlan(
            outcome=-known if outcome is None else outcome,
            offset=known if outcome is not None and known.any() else None,
            weight=np.asarray(weight, dtype=float),
            constant=values.slot(constant),
            columns=np.array([piece.column for piece in columns]).reshape(len(columns), len(weight)),
            column_slots=tuple(values.slot(piece.coefficient) for piece in columns),
            terms=tuple(sorted(terms, key=lambda term: term.variable)),
            scale=scale,
            functions=tuple(functions),
            spread=tuple(piece.as_function(values) for piece in (spread or Form()).pieces),
            **details,
        )
