"""One factor of a formula, such as `x` or `log(x)`: what it may call and which columns it reads."""

from __future__ import annotations

import ast
import keyword
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from formulaic.transforms import TRANSFORMS
from formulaic.utils.code import sanitize_variable_names

from mismeasure.errors import ModelError, did_you_mean

# All that a formula sees besides its columns: nothing comes from the caller's frame.
FUNCTIONS: dict[str, Any] = {
    **{name: function for name, function in TRANSFORMS.items() if name not in ("hashed", "lag")},
    **{name: getattr(np, name) for name in ("abs", "sqrt", "log1p", "expm1", "sin", "cos")},
    "exp10": lambda x: 10.0**x,  # formulaic's computes x ** 10
    "offset": lambda x: x,
}
# Names that mean a module, type or contrast. Other functions' names, such as `exp` or `C`, make good column names.
_NOT_COLUMNS = {"np", "contr", "int", "float", "bool", "str", "Treatment", "Sum", "Helmert", "Diff", "Poly"}
_LOG_BASES = {"log": math.e, "log10": 10, "log2": 2}


@dataclass(frozen=True)
class Factor:
    """A column or a Python expression. Terms are products of these."""

    name: str  # as formulaic writes it in coefficient names
    columns: tuple[str, ...]
    is_column: bool = False
    function: str | None = None  # the outermost call
    log_base: float | None = None  # where it is the logarithm of a bare column

    def __str__(self) -> str:
        return self.name


def column_factor(name: str) -> Factor:
    return Factor(name, (name,), is_column=True)


def log_factor(name: str) -> Factor:
    is_plain = name.isidentifier() and not keyword.iskeyword(name)
    return Factor(f"log({name})" if is_plain else f"log(`{name}`)", (name,), function="log", log_base=math.e)


def expression_factor(expression: str) -> Factor:
    """Check an expression without running it.

    formulaic's own `required_variables` runs parts of it, and overlooks columns that share a function's name.
    """
    quoted: dict[str, str] = {}
    try:
        root = ast.parse(sanitize_variable_names(expression, {}, quoted, template="_quoted_{}"), mode="eval").body
    except SyntaxError:  # formulaic garbles a quoted name that starts with another
        raise ModelError(f"Cannot read {expression}. Write Q('name') in place of `name`.") from None
    nodes = list(ast.walk(root))
    callees = [node.func for node in nodes if isinstance(node, ast.Call)]
    columns = []
    for node in nodes:
        if isinstance(node, ast.BitXor):
            raise ModelError(f"In {expression}, ^ is not a power. Write {expression.replace('^', '**')}.")
        if isinstance(node, ast.Name) and node not in callees and node.id not in _NOT_COLUMNS:
            columns.append(quoted.get(node.id, node.id))
        match node:
            case ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=str(column))]):
                columns.append(column)
            case ast.Call(func=ast.Name(id="offset")) if node is not root or len(node.args) != 1 or node.keywords:
                raise ModelError(f"In {expression}, offset() must be a term of its own, with one argument.")
            case ast.Call(func=ast.Name(id="s")):
                raise ModelError(f"The smooth term {expression} is not supported.")
            case ast.Call(func=ast.Name(id=function)) if function not in FUNCTIONS:
                hint = " Write C(...) for categories." if function == "factor" else did_you_mean(function, FUNCTIONS)
                raise ModelError(f"In {expression}, {function}() is not a function that formulas know.{hint}")
    outermost = root.func.id if isinstance(root, ast.Call) and isinstance(root.func, ast.Name) else None
    return Factor(expression, tuple(dict.fromkeys(columns)), function=outermost, log_base=_log_base(root))


def _log_base(root: ast.expr) -> float | None:
    match root:
        case ast.Call(
            func=ast.Name(id=function) | ast.Attribute(value=ast.Name(id="np"), attr=function),
            args=[ast.Name()],
            keywords=[],
        ):
            return _LOG_BASES.get(function)
    return None
