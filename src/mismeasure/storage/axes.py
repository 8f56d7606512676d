"""Carry states over to a plan whose axes are turned.

A position's coordinates are standard normal under the prior, so any rotation of them is the same model. Which one a
plan has depends on the signs that LAPACK gives to eigenvectors, and those differ between machines.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.plan.planning import Plan
from mismeasure.plan.problem import SplineDensityPlan
from mismeasure.plan.smooths import Smooth
from mismeasure.plan.values import Value
from mismeasure.storage.layout import TOLERANCE


class Mismatch(ValueError):
    """Saved states do not mean to a new plan what they meant to their own."""


def direct_basis(plan: Plan) -> Floats:
    """From a position to the values that it sets directly, less their origin."""
    return plan.problem.basis.take(plan.problem.direct_slots, axis=1)


def splines(plan: Plan) -> list[dict[str, Any]]:
    """For each spline: which direct values are its coefficients, its knots, and its functions' heights at those."""
    spreads = plan.regression.spreads.values()
    smooths: list[Smooth | None] = [smooth for each in spreads for smooth in each.splines.values()]
    smooths += [each.error_spread for each in plan.measured.values()]
    smooths += [smooth for each in spreads if each.exact for smooth in each.exact.splines.values()]
    owners = [plan.regression.regressors, *(each.regressors for each in plan.populations.values())]
    for regressors in dict.fromkeys(owners):
        smooths += regressors.smooths.values() if regressors else []
    found = [
        (
            tuple(each.slot for each in smooth.coefficients if isinstance(each, Value)),
            smooth.scaling.undo(smooth.basis.knots),
            smooth.basis.at(smooth.basis.knots),
        )
        for smooth in (each.source or each for each in smooths if each)
    ]
    found += [(law.slots, law.centres, law.basis) for law in plan.problem.laws if isinstance(law, SplineDensityPlan)]
    places = {slot: place for place, slot in enumerate(plan.problem.direct_slots)}
    # Most coefficients are a direct value times an sd.
    places |= {target: places[left] for _, target, left, _ in plan.problem.program if left in places}
    return [
        {"values": [places[slot] for slot in slots], "knots": knots.tolist(), "heights": heights.tolist()}
        for slots, knots, heights in found
    ]


def carried_over(states: Floats, basis: Floats, saved: list[dict[str, Any]], plan: Plan) -> Floats:
    """`basis` and `saved` are the old plan's. Where nothing has turned, not a bit of the states changes."""
    now, new_basis, problem = splines(plan), direct_basis(plan), plan.problem
    if saved == now and np.array_equal(basis, new_basis):
        return states
    if [each["values"] for each in saved] != [each["values"] for each in now]:
        raise Mismatch("the splines have other coefficients")
    if basis.shape != new_basis.shape:
        raise Mismatch(f"the basis has shape {basis.shape} in the file, but {new_basis.shape} here")
    basis, states = basis.copy(), states.copy()
    for old, new in zip(saved, now, strict=True):
        turn = _rotation(
            np.array(old["heights"]), np.array(new["heights"]), "a spline has other knots or another prior"
        )
        basis[:, old["values"]] = basis[:, old["values"]] @ turn
    turn = _rotation(basis, new_basis, "the coefficients have another prior")
    states[..., : problem.dimension] = states[..., : problem.dimension] @ turn
    return states


def _rotation(old: Floats, new: Floats, otherwise: str) -> Floats:
    """The orthogonal matrix that gives `old` when it multiplies `new`."""
    turn = old @ np.linalg.pinv(new)
    is_orthogonal = np.abs(turn @ turn.T - np.eye(len(turn))).max() <= TOLERANCE
    if not (is_orthogonal and np.abs(turn @ new - old).max() <= TOLERANCE * np.abs(old).max()):
        raise Mismatch(otherwise)
    return turn
