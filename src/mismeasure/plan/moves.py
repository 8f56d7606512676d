"""The moves of one sweep, assigned from the model."""

from __future__ import annotations

from mismeasure.plan.planning import Plan
from mismeasure.plan.problem import MixturePlan, MovePlan, Problem, StudentTPlan


def assign_moves(plan: Plan) -> list[MovePlan]:
    """Moves that integrate the hidden states out come first; then those are redrawn, and the rest condition on them."""
    problem, variables = plan.problem, range(len(plan.measured))
    moves = _anchors(problem) + _jumps(problem, variables)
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
    owners = {each.error_law: each.variable.number for each in plan.measured.values()}
    owners |= {problem.equations[each.structure].law: each.variable.number for each in plan.measured.values()}
    log_knees = plan.laplace.centre[: len(problem.scale_priors)]
    held_undisturbed = len(variables) == 1 and not problem.has_hidden_states
    for variable in variables or [-1]:
        if variable >= 0:
            moves.append(MovePlan("true_values", every=4 if held_undisturbed else 1, variable=variable))
        # A law of errors must move with its own variable in focus; the residual's can go with any.
        mixtures = tuple(
            number
            for number, law in enumerate(problem.laws)
            if isinstance(law, MixturePlan) and owners.get(number, len(variables) - 1) == variable
        )
        if mixtures:
            moves.append(MovePlan("sticks", variable=variable, laws=mixtures, lifts=plan.laplace.lifts))
        moves.append(MovePlan("hamiltonian", variable=variable, axes=plan.laplace.axes, log_knees=log_knees))
    return moves


def row_moves(problem: Problem, variables: range) -> list[MovePlan]:
    """Those that leave the parameters alone."""
    hidden = [MovePlan("hidden", law=number) for number, law in enumerate(problem.laws) if law.kind != "gaussian"]
    true_values = [MovePlan("true_values", variable=variable) for variable in variables]
    return _anchors(problem) + _jumps(problem, variables) + hidden + true_values


def _anchors(problem: Problem) -> list[MovePlan]:
    linked = any(equation.anchors is not None and equation.variables for equation in problem.equations)
    return [MovePlan("anchors")] if linked else []


def _jumps(problem: Problem, variables: range) -> list[MovePlan]:
    """Often where a law can give a true value several modes; rarely where they only guard the tails."""
    if problem.has_hidden_states:
        return [MovePlan("jump", every=4, variable=variable) for variable in variables]
    return [MovePlan("jump", every=16, variable=variable) for variable in variables] if _anchors(problem) else []
