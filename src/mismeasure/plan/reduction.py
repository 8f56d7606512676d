"""Takes out of a problem the true values that only add known variance to one normal equation, as a response's do."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from mismeasure.plan.problem import EquationPlan, Problem, Step, TermPlan


def reduced(problem: Problem) -> Problem:
    """The same posterior of the position, with fewer true values to carry."""
    for variable in reversed(range(len(problem.variables))):
        problem = _without(problem, variable) or problem
    return problem


def _without(problem: Problem, variable: int) -> Problem | None:
    linked = [equation for equation in problem.equations if variable in equation.involved]
    readings = [equation for equation in linked if _is_plain_reading(problem, equation)]
    rest = [equation for equation in linked if equation not in readings]
    if (
        len(rest) != 1
        or problem.variables[variable].limits is not None
        or problem.variables[variable].behind is not None
    ):
        return None
    (equation,) = rest
    own = [term for term in equation.terms if term.variable == variable]
    if not (
        len(own) == 1
        and _slope(problem, equation, equation.terms.index(own[0])) == -1
        and equation.anchors is None
        and equation.variances is None
        and not equation.spread
        and variable not in problem.bent
        and (equation.weight == 1).all()
        and problem.laws[equation.law].kind == "gaussian"
        and sum(other.law == equation.law for other in problem.equations) == 1
    ):
        return None
    precision = np.sum([each.weight for each in readings], axis=0) + np.zeros(problem.rows)
    pull = np.sum([each.weight * (each.outcome - problem.origin[each.constant]) for each in readings], axis=0)
    variances = np.divide(1, precision, out=np.zeros(problem.rows), where=precision > 0)
    widened = replace(
        equation,
        outcome=equation.outcome + pull * variances,
        weight=(precision > 0).astype(float),
        variances=variances,
        terms=tuple(term for term in equation.terms if term.variable != variable),
    )
    laws = list(problem.laws)
    laws[equation.law] = replace(laws[equation.law], count=float(widened.weight.sum()))
    equations = [widened if each is equation else each for each in problem.equations if each not in readings]
    return replace(
        problem,
        laws=tuple(laws),
        variables=problem.variables[:variable] + problem.variables[variable + 1 :],
        equations=tuple(_renumbered(each, variable) for each in equations),
    )


def _is_plain_reading(problem: Problem, equation: EquationPlan) -> bool:
    """Whether it says only that its outcome is the true value plus an error of known variance."""
    return (
        equation.is_exact
        and not (equation.functions or equation.spread)
        and len(equation.terms) == 1
        and _slope(problem, equation, 0) == 1
        and not len(equation.columns)
        and problem.free_slots.isdisjoint([equation.constant, equation.scale])
        and problem.laws[equation.law].kind == "gaussian"
        and problem.origin[equation.scale] == 0
    )


def _slope(problem: Problem, equation: EquationPlan, term: int) -> float | None:
    """If it is one fixed number."""
    each = equation.terms[term]
    is_fixed = each.column is None and each.curve is None and each.slot not in problem.free_slots
    return float(problem.origin[each.slot]) if is_fixed else None


def _renumbered(part: Any, removed: int) -> Any:
    if isinstance(part, TermPlan | Step):
        return replace(part, variable=part.variable - (part.variable > removed))
    names = ("terms", "functions", "spread") if isinstance(part, EquationPlan) else ("steps",)
    return replace(part, **{name: tuple(_renumbered(each, removed) for each in getattr(part, name)) for name in names})
