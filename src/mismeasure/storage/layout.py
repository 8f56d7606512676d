"""What the engine's states mean, as JSON: where each piece is, its prior, and the equations that read it.

States are read by a plan that is made afresh from the model and the data. That plan has to describe itself as the saved
one did, so a changed default or order is an error and never a wrong answer.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.plan.parameters import States
from mismeasure.plan.planning import Plan
from mismeasure.plan.problem import (
    EquationPlan,
    FunctionPlan,
    LawPlan,
    Problem,
    Restraint,
    ScalePrior,
    SplineDensityPlan,
)

TOLERANCE = 1e-5  # for another machine's rounding in a badly conditioned design
NEGLIGIBLE = 1e-8  # the problem's numbers are scaled
STEERING = {"anchors", "behind", "cuts", "funnels", "repeats", "rough_sd", "start"}  # fields that only help a sampler
# How values are numbered and derived. It differs between machines: a centre of 0 saves steps that one of 1e-17 needs.
WIRING = {"basis", "column_slots", "direct_slots", "program"}
SLOTS = {"constant", "cut_slots", "power_slot", "scale", "slot", "slots"}


def describe(plan: Plan, state: Floats) -> dict[str, Any]:
    """Slots and splines are described by their values at this state, since their numbers and axes are arbitrary."""
    values = States(plan.problem, state).values
    scalings = {name: each.true_value.scaling for name, each in plan.measured.items()}
    return _described(plan.problem, values) | {"true_values": _described(scalings, values)}


def _described(part: Any, values: Floats) -> Any:
    if is_dataclass(part):
        return _described(dict(_stated(part, values)) | _overrides(part, values), values)
    if isinstance(part, dict):
        described = {str(key): _described(each, values) for key, each in part.items()}
        return {key: each for key, each in described.items() if each is not None}
    if isinstance(part, tuple | list):
        return [_described(each, values) for each in part]
    if isinstance(part, slice):
        return [part.start, part.stop]
    if isinstance(part, np.ndarray):  # by row, so too long to repeat
        sketch = [float(part.min()), float(part.max()), float(np.abs(part).mean())]
        return sketch if max(map(abs, sketch)) > NEGLIGIBLE else None
    return part.item() if isinstance(part, np.generic) else part


def _stated(part: Any, values: Floats) -> Iterator[tuple[str, Any]]:
    """A field at its default is left out, so that a later release can add more."""
    for each in fields(part):
        value = getattr(part, each.name)
        if each.name not in STEERING | WIRING and (isinstance(value, np.ndarray) or not _agree(value, each.default)):
            yield each.name, values[np.array(value, int)].tolist() if each.name in SLOTS else value


def _overrides(part: Any, values: Floats) -> dict[str, Any]:
    match part:
        case Problem():
            return {"origin": part.origin[list(part.direct_slots)].tolist()}
        case EquationPlan():
            terms = [term for term in part.terms if abs(values[term.slot]) > NEGLIGIBLE]
            return {"columns": values[list(part.column_slots)] @ part.columns, "terms": terms}
        case FunctionPlan(basis=basis) if basis is not None:
            heights = values[list(part.slots)] @ basis.at(basis.knots)
            return {"slots": None, "knots": basis.knots.tolist(), "heights": heights.tolist(), "is_flat": basis.is_flat}
        case SplineDensityPlan():
            heights = values[list(part.slots)] @ part.basis
            return {"kind": part.kind, "slots": None, "centres": part.centres.tolist(), "heights": heights.tolist()}
        case Restraint():
            return {"metric": np.linalg.eigvalsh(part.metric).tolist()}
        case LawPlan():
            return {"kind": part.kind}
    return {}


def saved_prior(saved: dict[str, Any], present: ScalePrior) -> ScalePrior:
    """The present one if they agree, since a description leaves out numbers that are all but zero."""
    return ScalePrior(**saved) if any(differences(saved, _described(present, np.empty(0)), "prior")) else present


def differences(saved: Any, now: Any, place: str) -> Iterator[str]:
    if isinstance(saved, dict) and isinstance(now, dict):
        for key in saved | now:
            yield from differences(saved.get(key), now.get(key), f"{place}.{key}")
    elif isinstance(saved, list) and isinstance(now, list):
        if len(saved) != len(now):
            yield f"{place} has {len(saved)} entries in the file, but {len(now)} here"
        for position, pair in enumerate(zip(saved, now, strict=False)):
            yield from differences(*pair, f"{place}[{position}]")
    elif not _agree(saved, now):
        yield f"{place} is {saved!r:.80} in the file, but {now!r:.80} here"


def _agree(saved: Any, now: Any) -> bool:
    if isinstance(saved, float) and isinstance(now, float):
        return math.isclose(saved, now, rel_tol=TOLERANCE, abs_tol=NEGLIGIBLE)
    return bool(saved == now)
