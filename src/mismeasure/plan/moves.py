"""The moves of one sweep, assigned from the model."""

from __future__ import annotations

import math

import numpy as np
from scipy import linalg

from mismeasure.arrays import Floats
from mismeasure.plan.planning import Plan
from mismeasure.plan.problem import MixturePlan, MovePlan, Problem, StudentTPlan


def assign_moves(plan: Plan) -> list[MovePlan]:
    """Moves that integrate the hidden states out come first; then those are redrawn, and the rest condition on them."""
    problem, focuses, axes = plan.problem, _focuses(plan.problem), plan.laplace.axes
    log_knees = plan.laplace.centre[: len(problem.scale_priors)]
    moves = _summed(problem, axes, log_knees) or _anchors(problem) + _jumps(problem)
    for number, law in enumerate(problem.laws):
        coordinate = problem.coordinate(law.scale)
        if isinstance(law, MixturePlan) and law.is_process:
            moves.append(MovePlan("swap_atoms", law=number))
        if isinstance(law, StudentTPlan) and law.excess_prior.kind != "fixed":
            moves.append(MovePlan("tail_weight", law=number, coordinate=coordinate, prior=law.excess_prior))
        if law.kind != "gaussian":
            moves.append(MovePlan("hidden", law=number))
        if isinstance(law, MixturePlan):
            moves.append(MovePlan("atoms", law=number, coordinate=coordinate))
    is_limited = any(variable.limits is not None for variable in problem.variables)
    held_undisturbed = len(focuses) == 1 and not problem.has_hidden_states and not is_limited
    mixtures = [number for number, law in enumerate(problem.laws) if isinstance(law, MixturePlan)]
    for focus in focuses or [()]:
        if focus:
            moves.append(MovePlan("true_values", every=4 if held_undisturbed else 1, focus=focus))
        # A law's weights move along with the true values in its equations.
        linked = {equation.law for equation in problem.equations if set(focus) & set(equation.variables)}
        if laws := tuple(law for law in mixtures if law in linked or not focus):
            lifts = np.zeros((len(laws), problem.dimension))
            moves.append(MovePlan("sticks", focus=focus, laws=laws, lifts=lifts, axes=axes))
        moves.append(MovePlan("hamiltonian", focus=focus, axes=axes, log_knees=log_knees))
    return moves


def row_moves(problem: Problem) -> list[MovePlan]:
    """Those that leave the parameters alone."""
    hidden = [MovePlan("hidden", law=number) for number, law in enumerate(problem.laws) if law.kind != "gaussian"]
    true_values = [MovePlan("true_values", focus=focus) for focus in _focuses(problem)]
    return _anchors(problem) + _jumps(problem) + hidden + true_values


def _summed(problem: Problem, axes: Floats, log_knees: Floats) -> list[MovePlan]:
    """Where one variable's finite mixture is all that is not linear and normal, its labels can be summed out."""
    flexible = [number for number, law in enumerate(problem.laws) if law.kind != "gaussian"]
    mixed = [equation for equation in problem.equations if equation.law in flexible]
    is_plain = all(each.behind is None and each.limits is None for each in problem.variables) and not _anchors(problem)
    if not (is_plain and len(mixed) == 1 and len(mixed[0].terms) == 1 and mixed[0].weight.all()):
        return []
    (number,), (term,) = flexible, mixed[0].terms
    law = problem.laws[number]
    if not isinstance(law, MixturePlan) or law.is_process or law.width_prior.kind == "fixed":
        return []
    if term.slot in problem.free_slots or problem.origin[term.slot] != -1:
        return []
    focus = (*(k for k in range(len(problem.variables)) if k != term.variable), term.variable)
    axes = linalg.block_diag(axes, np.eye(3 * law.atoms - 1) * math.sqrt(law.atoms / (law.count + law.atoms)))
    return [
        MovePlan("summed_hamiltonian", focus=focus, law=number, axes=axes, log_knees=log_knees),
        MovePlan("summed_labels", focus=focus, law=number),
        MovePlan("true_values", focus=_focuses(problem)[0]),
    ]


def _focuses(problem: Problem) -> list[tuple[int, ...]]:
    """Variables with the same units move together. Those with limits go last, which is to be drawn first."""
    groups: dict[bytes, list[int]] = {}
    for number, variable in enumerate(problem.variables):
        groups.setdefault(b"" if variable.behind is None else variable.behind.tobytes(), []).append(number)
    return [tuple(sorted(group, key=lambda k: problem.variables[k].limits is not None)) for group in groups.values()]


def _anchors(problem: Problem) -> list[MovePlan]:
    return [MovePlan("anchors")] if any(each.terms and not each.is_exact for each in problem.equations) else []


def _jumps(problem: Problem) -> list[MovePlan]:
    """Often where a true value's law can be far from normal; rarely where they only guard the tails."""
    is_curved = any(term.curve for equation in problem.equations for term in equation.terms)
    if not (problem.has_hidden_states or _anchors(problem)):
        return []
    every = 4 if is_curved or problem.has_hidden_states else 16
    return [MovePlan("jump", every, (k,)) for k, variable in enumerate(problem.variables) if not variable.is_reading]
