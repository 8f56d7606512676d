"""Translate terms into the few operations that the engine has, and refuse those that need another."""

from __future__ import annotations

import ast
import math
from dataclasses import dataclass
from functools import lru_cache, reduce

import numpy as np

from mismeasure.describe.calls import arguments, column_named, columns_in, literal, parse, unary_function
from mismeasure.describe.expressions import Expression
from mismeasure.describe.factors import LOG_BASES, Factor, inner_factor
from mismeasure.describe.formula import Term
from mismeasure.describe.values import is_number
from mismeasure.errors import ModelError

MAX_DEGREE = 20  # beyond it, a polynomial's coefficients cancel away too many digits


@lru_cache(maxsize=4096)
def translate(term: Term, measured: frozenset[str]) -> Expression:
    """The product of one or more factors. One that is free of measured variables stays whole, unless it is a smooth."""
    return reduce(_times, (_Translator(factor, measured).whole(factor) for factor in term))


@dataclass(frozen=True)
class _Translator:
    blamed: Factor
    measured: frozenset[str]

    def whole(self, factor: Factor) -> Expression:
        if smooth := factor.smooth:
            curve = Expression("smooth", (self.whole(smooth.argument),))
            if smooth.by and not self.measured.isdisjoint(smooth.by.columns):
                raise self._refusal("by must be free of measurement error")
            return _times(curve, self.whole(smooth.by)) if smooth.by else curve
        if self.measured.isdisjoint(factor.columns):
            return Expression("exact", value=factor)
        if factor.is_column or factor.log_base:
            variable = Expression("variable", value=factor.columns[0])
            return _log(variable, factor.log_base) if factor.log_base else variable
        root = parse(factor.name)
        if isinstance(root, ast.Call) and factor.function == "poly" and factor is self.blamed:
            return self._poly(root)
        return self._part(root)

    def _part(self, node: ast.expr) -> Expression:
        columns = columns_in(node)
        is_exact = self.measured.isdisjoint(columns)
        # Arithmetic on numbers alone is worked out, since exponents and signs decide the model.
        result = None if columns and is_exact else self._leaf(node) or self._operator(node) or self._call(node)
        if result is None and not is_exact:
            name = next(column for column in columns if column in self.measured)
            raise self._refusal(
                f"the measured variable {name!r} can stand in + - * / **, log, log10, log2, log1p, exp, sqrt, center "
                f"and scale, or in an outermost poly or s, but not in {ast.unparse(node)}"
            )
        return result or Expression("exact", value=inner_factor(node))

    def _leaf(self, node: ast.expr) -> Expression | None:
        match node:
            case ast.Constant(value=int(number) | float(number)) if is_number(number):
                return _constant(number)
            case ast.Attribute(value=ast.Name(id="np"), attr="pi" | "e" as symbol):
                return _constant(getattr(math, symbol))
        return Expression("variable", value=name) if (name := column_named(node)) else None

    def _operator(self, node: ast.expr) -> Expression | None:
        match node:
            case ast.UnaryOp(op=ast.UAdd() | ast.USub() as sign, operand=operand):
                return _negative(self._part(operand)) if isinstance(sign, ast.USub) else self._part(operand)
            case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult() | ast.Div() | ast.Pow() as operator):
                left, right = self._part(node.left), self._part(node.right)
            case _:
                return None
        if isinstance(operator, ast.Add | ast.Sub):
            return _apply("add", left, right if isinstance(operator, ast.Add) else _negative(right))
        if isinstance(operator, ast.Mult | ast.Div):
            return _times(left, right if isinstance(operator, ast.Mult) else _power(right, -1.0))
        if right.operation == "constant":
            return _power(left, right.value)
        if left.variables:
            raise self._refusal(f"a power of the measured variable {left.variables[0]!r} needs a constant exponent")
        return _apply("exp", _times(_log(left), right))

    def _call(self, node: ast.expr) -> Expression | None:
        match node:
            case ast.Call(func=ast.Name(id="I"), args=[argument], keywords=[]):
                return self._part(argument)
            case ast.Call(func=ast.Name(id="center")):
                return Expression("scale", (self._part(*arguments(node, "data")),), (True, False))
            case ast.Call(func=ast.Name(id="scale")):
                argument, *rest = arguments(node, "data", center=True, scale=True, ddof=1)
                options = tuple(map(literal, rest))
                if not all(isinstance(each, bool) or is_number(each) for each in options):
                    raise self._refusal("the options of scale must be True, False or numbers")
                return Expression("scale", (self._part(argument),), options)
        match unary_function(node):
            case (function, argument) if function in LOG_BASES:
                return _log(self._part(argument), LOG_BASES[function])
            case ("log1p", argument):
                return _log(_apply("add", _constant(1), self._part(argument)))
            case ("exp", argument):
                return _apply("exp", self._part(argument))
            case ("sqrt", argument):
                return _power(self._part(argument), 0.5)
        return None

    def _poly(self, call: ast.Call) -> Expression:
        argument, *rest = arguments(call, "x", degree=1, raw=False)
        degree, raw = map(literal, rest)
        if type(degree) is not int or not 1 <= degree <= MAX_DEGREE or not isinstance(raw, bool):
            raise self._refusal(f"the degree must be an integer from 1 to {MAX_DEGREE}, and raw True or False")
        return Expression("poly", (self._part(argument),), (degree, raw))

    def _refusal(self, reason: str) -> ModelError:
        return ModelError(f"The term {self.blamed} is not supported: {reason}.")


def _constant(number: float) -> Expression:
    return Expression("constant", value=float(number))


def _apply(operation: str, *operands: Expression, exponent: float | None = None) -> Expression:
    if any(operand.operation != "constant" for operand in operands):
        return Expression(operation, operands, exponent)
    numbers = [operand.value for operand in operands] + ([] if exponent is None else [exponent])
    with np.errstate(all="ignore"):  # binding refuses what is not finite
        return _constant(getattr(np, operation)(*numbers))


def _times(left: Expression, right: Expression) -> Expression:
    return _apply("multiply", left, right)


def _negative(operand: Expression) -> Expression:
    return _times(_constant(-1), operand)


def _power(base: Expression, exponent: float) -> Expression:
    return base if exponent == 1 else _apply("power", base, exponent=exponent)


def _log(operand: Expression, base: float = math.e) -> Expression:
    natural = _apply("log", operand)
    return natural if base == math.e else _times(_constant(1 / math.log(base)), natural)
