"""Replaces the rows of a linear normal model by a few that have the same sufficient statistics.

With its true values integrated out, a row's log likelihood is quadratic in its outcomes and columns. Rows that agree in
everything else therefore count only through the mean and covariance of those.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from mismeasure.arrays import Floats, Integers
from mismeasure.plan.problem import BLOCK, EquationPlan, Problem

GAIN = 4  # a group of rows is replaced if that leaves this many times fewer


def compressed(problem: Problem) -> Problem:
    """The same posterior of the position, at a cost a sweep that is free of the number of rows."""
    is_plain = all(each.behind is None and each.limits is None for each in problem.variables)
    if problem.is_flexible or not is_plain or any(map(_is_not_quadratic, problem.equations)):
        return problem
    full = [each for each in problem.equations if len(each.outcome) == problem.rows]
    width = sum(1 + len(each.columns) for each in full)
    # Equations that are shorter already hold sufficient statistics, and are read along with the first rows.
    head = max(len(each.outcome) if each not in full else 1 for each in problem.equations)
    groups = [group + head for group in _alike(full, head, GAIN * 2 * width)]
    if not groups:
        return problem
    kept = np.setdiff1d(np.arange(problem.rows), np.concatenate(groups), assume_unique=True)
    rows = np.concatenate([kept, *(group[: 2 * width] for group in groups)])
    cuts = np.append(np.arange(0, len(kept), BLOCK), len(kept) + 2 * width * np.arange(len(groups) + 1))
    few = replace(problem, equations=tuple(full)).of_rows(rows, cuts)
    arrays = [array for each in few.equations for array in (each.outcome, *each.columns)]
    for start, group in zip(cuts[-len(groups) - 1 : -1], groups, strict=True):
        for array, values in zip(arrays, _stand_ins(full, group), strict=True):
            array[start : start + 2 * width] = values
    repeats = np.append(np.ones(len(cuts) - len(groups) - 1), [len(group) / (2 * width) for group in groups])
    replaced = iter(few.equations)
    return replace(few, repeats=repeats, equations=tuple(next(replaced) if e in full else e for e in problem.equations))


def _is_not_quadratic(equation: EquationPlan) -> bool:
    return not equation.is_exact or bool(equation.spread or equation.functions) or equation.offset is not None


def _alike(equations: list[EquationPlan], head: int, least: int) -> list[Integers]:
    """Groups of at least that many rows past the head, which have the same weights, slopes and known variances."""
    keys = [key for e in equations for key in (e.weight, e.variances, *(term.column for term in e.terms))]
    codes = np.zeros(len(equations[0].weight) - head, int)
    for key in (key[head:] for key in keys if key is not None and key.min() < key.max()):
        own, values = pd.factorize(key)
        codes = pd.factorize(codes * len(values) + own)[0]
    sizes = np.bincount(codes)
    order, ends = np.argsort(codes, kind="stable"), np.cumsum(sizes)
    return [order[ends[code] - sizes[code] : ends[code]] for code in np.flatnonzero(sizes >= least)]


def _stand_ins(equations: list[EquationPlan], rows: Integers) -> Floats:
    """Points either side of the mean along each row of a root of the covariance."""
    table = np.array([array[rows] for each in equations for array in (each.outcome, *each.columns)])
    mean = table.mean(1, keepdims=True)
    table -= mean
    root = np.transpose(np.linalg.qr(table.T, mode="r")) * np.sqrt(len(table) / len(rows))
    return mean + np.hstack([root, -root])
