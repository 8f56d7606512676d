"""The moves of one sweep, assigned from the model."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from scipy import linalg

from mismeasure.arrays import Floats
from mismeasure.plan.planning import Plan
from mismeasure.plan.problem import AtomsPlan, MixturePlan, MovePlan, Problem, StudentTPlan, UrnPlan

RESHAPE_EVERY = 4  # sweeps; it costs about half of one
STICKS_EVERY = 3  # beside a lattice, which has no other use for their passes
# How far a mixture's log size wanders as its atoms change. Only its log is equally well known wherever it goes.
SIZE_RANGE = 2.0


def assign_moves(plan: Plan) -> list[MovePlan]:
    """Moves that integrate the hidden states out come first; then those are redrawn, and the rest condition on them."""
    problem, focuses, axes = plan.problem, _focuses(plan.problem), plan.laplace.axes
    log_knees = _log_knees(plan)
    moves = _summed(problem, axes, log_knees) or _anchors(problem) + _jumps(problem)
    for number, law in enumerate(problem.laws):
        coordinate = problem.coordinate(law.scale)
        if law.is_hidden and any(each.cut_slots and each.law == number for each in problem.equations):
            moves.append(MovePlan("latent_responses", law=number))
        if isinstance(law, MixturePlan) and law.is_process:
            moves.append(MovePlan("swap_atoms", law=number))
        if isinstance(law, MixturePlan):
            # Beside a lattice it is cheap, and a mixture's shape is what holds the coefficients back.
            every = math.ceil(law.count / problem.rows) if problem.bent else RESHAPE_EVERY
            moves.append(MovePlan("shape", min(max(every, 1), RESHAPE_EVERY), law=number))
        if isinstance(law, StudentTPlan) and law.excess_prior.kind != "fixed":
            moves.append(MovePlan("tail_weight", law=number, coordinate=coordinate, prior=law.excess_prior))
        if isinstance(law, UrnPlan):
            moves += [MovePlan("urn", law=number), MovePlan("gates", law=number)]
        elif law.is_hidden:
            moves.append(MovePlan("hidden", law=number))
        if isinstance(law, AtomsPlan):
            moves.append(MovePlan("atoms", law=number, coordinate=coordinate))
    moves += _true_values(problem, focuses)
    mixtures = [number for number, law in enumerate(problem.laws) if isinstance(law, MixturePlan)]
    stale: tuple[int, ...] = ()
    for focus in focuses or [()]:
        moves += [MovePlan("hidden", law=law) for law in stale]
        # A law's weights move along with the true values in its equations.
        linked = {equation.law for equation in problem.equations if equation.involved.intersection(focus)}
        if laws := tuple(law for law in mixtures if law in linked or not focus):
            lifts = np.zeros((len(laws), problem.dimension))
            every = STICKS_EVERY if problem.bent.intersection(focus) else 1
            moves.append(MovePlan("sticks", every, focus=focus, laws=laws, lifts=lifts, axes=axes))
        stale = tuple(law for law in mixtures if _bends(problem, law, focus))
        if problem.bent.intersection(focus):
            moves.append(MovePlan("fit_lattice", focus=focus, summed=stale))
        moves.append(MovePlan("hamiltonian", focus=focus, summed=stale, axes=axes, log_knees=log_knees))
    return moves + [MovePlan("record_spread", law=law) for law in problem.spread_records]


def _log_knees(plan: Plan) -> Floats:
    """By scale, where its coordinate turns from itself into its log; see moves/chart.pxi."""
    problem, axes = plan.problem, plan.laplace.axes
    log_knees = plan.laplace.centre[: len(problem.scale_priors)].copy()
    for scale in {funnel[1] for funnel in problem.funnels}:  # one that is well clear of zero does better as its log
        log_knees[scale] += min(math.log(2 * axes[:, scale] @ axes[:, scale]), 0)
    for law in problem.laws:
        if isinstance(law, AtomsPlan) and (scale := problem.coordinate(law.scale)) >= 0:
            log_knees[scale] -= SIZE_RANGE
    return log_knees


def row_moves(problem: Problem) -> list[MovePlan]:
    """Those that leave the parameters alone."""
    hidden = [MovePlan("hidden", law=number) for number, law in enumerate(problem.laws) if law.is_hidden]
    ordinal = [each.law for each in problem.equations if each.cut_slots and problem.laws[each.law].is_hidden]
    hidden = [MovePlan("latent_responses", law=law) for law in ordinal] + hidden
    true_values = [replace(move, every=1) for move in _true_values(problem, _focuses(problem))]
    lattices = [MovePlan("lattice", focus=(variable,)) for variable in sorted(problem.bent)]
    # An urn's jumps, and an ordinal response's, condition on labels, which a new state has made stale.
    before = hidden if ordinal or any(isinstance(law, UrnPlan) for law in problem.laws) else []
    return _anchors(problem) + before + _jumps(problem) + hidden + true_values + lattices


def _bends(problem: Problem, law: int, focus: tuple[int, ...]) -> bool:
    """A narrow atom's label would pin such a law's predictor, and make each row's lattice too coarse."""
    under = [equation for equation in problem.equations if equation.law == law]
    if any(equation.cut_slots for equation in under):
        return False
    return all(any(set(each.variables).intersection(focus) for each in equation.functions) for equation in under)


def _summed(problem: Problem, axes: Floats, log_knees: Floats) -> list[MovePlan]:
    """Where one variable's finite mixture is all that is not linear and normal, its labels can be summed out."""
    flexible = [number for number, law in enumerate(problem.laws) if law.kind != "gaussian"]
    mixed = [equation for equation in problem.equations if equation.law in flexible]
    is_plain = all(each.behind is None and each.limits is None for each in problem.variables) and not _anchors(problem)
    if problem.bent or not (is_plain and len(mixed) == 1 and len(mixed[0].terms) == 1 and mixed[0].weight.all()):
        return []
    if any(equation.spread for equation in problem.equations):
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


def _levels(problem: Problem) -> list[tuple[int, ...]]:
    """The variables that nothing bends in, by their units, finest first.

    In each, those with limits go last, which is to be drawn first. A predictor is drawn last: given it, a
    covariate would turn about as its slope passed zero, which no chain can follow.
    """
    groups: dict[bytes, list[int]] = {}
    ranks = [(each.limits is not None) - each.is_predictor for each in problem.variables]
    for number in sorted(set(range(len(ranks))) - problem.bent, key=ranks.__getitem__):
        groups.setdefault(problem.first_rows(number).tobytes(), []).append(number)
    return sorted(
        map(tuple, groups.values()),
        key=lambda level: -np.count_nonzero(problem.first_rows(level[0]) == np.arange(problem.rows)),
    )


def _focuses(problem: Problem) -> list[tuple[int, ...]]:
    """Variables move together where their units nest. Units that cross take turns, and so do lattices."""
    focuses: list[tuple[int, ...]] = []
    for level in reversed(_levels(problem)):
        own = problem.first_rows(level[0])
        around = [j for j, focus in enumerate(focuses) if ((outer := problem.first_rows(focus[0]))[own] == outer).all()]
        for j in around:
            focuses[j] = level + focuses[j]
        if not around:
            focuses.append(level)
    return focuses + [(variable,) for variable in sorted(problem.bent)]


def _true_values(problem: Problem, focuses: list[tuple[int, ...]]) -> list[MovePlan]:
    """One Metropolis step for all the rows of a large unit is seldom accepted, so each level has its own as well."""
    is_limited = any(variable.limits is not None for variable in problem.variables)
    extra = [level for level in _levels(problem) if level not in focuses] if is_limited or _anchors(problem) else []
    held_undisturbed = len(focuses + extra) == 1 and not problem.is_flexible and not is_limited
    every = 4 if held_undisturbed else 1
    return [MovePlan("true_values", every, focus) for focus in extra + focuses]


def _anchors(problem: Problem) -> list[MovePlan]:
    return [MovePlan("anchors")] if any(each.involved and not each.is_exact for each in problem.equations) else []


def _jumps(problem: Problem) -> list[MovePlan]:
    """Often where a true value's law can be far from normal; rarely where they only guard the tails."""
    is_curved = problem.bent or any(term.curve for equation in problem.equations for term in equation.terms)
    # Without a lattice, noisy true values change atoms mostly by jumping.
    every = 2 if problem.is_flexible and not problem.bent else 4 if is_curved else 16
    # A tie refuses every jump but those that mend it after a new state, which can go far astray.
    free = [k for k, variable in enumerate(problem.variables) if not (variable.is_reading or k in problem.tied)]
    is_normal = not (problem.is_flexible or _anchors(problem) or problem.bent)
    moves = [MovePlan("jump", every, (k,)) for k in free if problem.solvable_for(k) and not is_normal]
    for k in free:
        readings = _pinning(problem, k)
        if readings and problem.solvable_for(k, *readings):
            moves.append(MovePlan("jump", 1, (k, *readings)))
        if readings or k in problem.bent:
            moves.append(MovePlan("nudge", 1 if problem.is_flexible or readings else every, (k, *readings)))
    return moves


def _pinning(problem: Problem, variable: int) -> tuple[int, ...]:
    """Its unknown readings, unless the messages can draw them together with it."""
    readings, units = problem.readings_of(variable), problem.first_rows(variable)
    is_plain = variable not in problem.bent and all(
        problem.equations[problem.error_of(k)].is_exact and (problem.first_rows(k) == units).all() for k in readings
    )
    return () if is_plain else readings
