"""The population of a variable's true values, over the data's rows or units."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import chain, repeat
from typing import Any

import numpy as np

from mismeasure.arrays import Floats, Integers
from mismeasure.bind.holding import held_spread_on, hold
from mismeasure.describe.measurement import Berkson
from mismeasure.errors import ModelError
from mismeasure.plan.forms import Form
from mismeasure.plan.parameters import States
from mismeasure.plan.structure import Population
from mismeasure.results.estimate import Estimate
from mismeasure.results.normals import Normals

MOST_BINS = 100  # across the bulk of the rows' means
SPREAD_BIN = 0.1  # in the log


def populations(estimate: Estimate, name: str, states: list[States], given: Mapping[str, Any]) -> list[Normals]:
    """One for each state, in scaled units.

    Substituting the structural equations into each other leaves each row's mean plus a multiple of each one's noise.
    """
    plan, true_value = estimate.plan, estimate.measured(name).true_value
    if obstacle := _obstacle(estimate, name, given):
        raise ModelError(f"The density of {name!r} is not supported: {obstacle}.")
    held = _held_columns(estimate, given) if given else {}
    result = []
    for state in states:
        multiples: dict[int, float] = defaultdict(float, {true_value.number: 1.0})
        blend: dict[int, float] = defaultdict(float)
        means, variances = np.zeros((2, plan.problem.rows))
        for variable, population in reversed(plan.populations.items()):
            if not (multiple := multiples[variable]):
                continue
            for piece in population.mean.pieces:
                coefficient = multiple * float(state.of(piece.coefficient))
                if piece.variable >= 0:
                    multiples[piece.variable] += coefficient
                else:
                    means += coefficient * (1 if piece.column is None else held.get(id(piece.column), piece.column))
            if population.sds is not None:
                variances += (multiple * population.sds) ** 2
            else:
                for law, each in reversed(population.noise.items()):
                    blend[law] += multiple * float(state.of(each))
        means, variances = means[true_value.leads], variances[true_value.leads]
        # The variable's own noise comes last, and smooths over what merging blurs.
        laws = [Normals.of_law(state, law).times(each) for law, each in reversed(blend.items())]
        parts = []
        for rows, factors in _by_spread(plan.populations[true_value.number], state, held, true_value.leads):
            noise = Normals.total(list(map(Normals.times, laws, chain(factors, repeat(1))))) if laws else None
            smoothing = noise.typical_sd if noise else float(np.sqrt(np.median(variances)))
            part = Normals(np.full(len(rows), 1 / len(means)), means[rows], variances[rows])
            part = part.merged(max(smoothing / 2, 6 * float(means.std()) / MOST_BINS))
            parts.append(part.plus(noise) if noise else part)
        result.append(Normals.pooled(parts))
    return result


def _by_spread(
    population: Population, state: States, held: Mapping[int, Floats], leads: Floats
) -> Iterator[tuple[Integers, Floats]]:
    """Groups of units whose noise is multiplied by nearly the same, and by what: a factor for each spread."""
    forms = [*population.earlier_spreads, population.spread] if population.spread else []
    logs = np.zeros((len(forms), len(leads)))
    for total, form in zip(logs, forms, strict=True):
        for piece in form.pieces:
            assert piece.column is not None
            total += float(state.of(piece.coefficient)) * held.get(id(piece.column), piece.column)
    logs = logs[:, leads]
    bins = reduce(_crossed, np.floor(logs / SPREAD_BIN), np.zeros(logs.shape[1], int))
    for each in range(bins.max() + 1):
        rows = np.flatnonzero(bins == each)
        yield rows, np.sqrt(np.exp(2 * logs[:, rows]).mean(1))


def _crossed(groups: Integers, bins: Floats) -> Integers:
    return np.unique(groups + len(groups) * bins, return_inverse=True)[1]


def _obstacle(estimate: Estimate, name: str, given: Mapping[str, Any]) -> str | None:
    model, plan = estimate.model, estimate.plan
    ancestors = {plan.measured[name].true_value.number}
    if not ancestors <= plan.populations.keys():
        return "it is a gamma response"
    if name in model.measured_responses and model.link == "log":
        return "it is a response with the log link"
    if name in model.measured_responses and model.residual_on:
        return "its residual is a weighted DP, whose own density is of='residual'"
    for variable, population in reversed(plan.populations.items()):
        if variable in ancestors:
            if any(piece.curve for piece in population.mean.pieces):
                return "a covariate enters its mean as x, but has its population on the log scale"
            if any(piece.variable >= 0 and piece.column is not None for piece in population.mean.pieces):
                return "its mean has an interaction with other true values"
            if any(piece.function for form in (population.mean, population.spread or Form()) for piece in form.pieces):
                return "its mean or spread is a curve in other true values"
            if population.spread and (
                len(ancestors) > 1 or any(piece.variable >= 0 for piece in population.mean.pieces)
            ):
                return "it adds up several variables, one of whose spreads changes"
            ancestors |= {piece.variable for piece in population.mean.pieces}
    berkson = {
        each
        for each, measured in plan.measured.items()
        if measured.true_value.number in ancestors and isinstance(model.measured[each], Berkson)
    }
    if any(len(berkson.intersection(group.names)) > 1 for group in model.error_groups):
        return "it depends on Berkson errors that are correlated"
    in_offsets = {column for offset in model.parsed.right_side.offsets for column in offset.columns}
    if name in model.measured_responses and in_offsets.intersection(given):
        return "given cannot hold an offset"
    if (
        name in model.measured_responses
        and given
        and any(node.operands for node in estimate.data.design.measured.values())
    ):
        return "given needs each measured covariate to be a plain term"
    return None


def _held_columns(estimate: Estimate, given: Mapping[str, Any]) -> dict[int, Floats]:
    """The scaled columns under `given`, by the id of the column that each replaces."""
    designs, order = hold(estimate.data, given), estimate.plan.order
    held: dict[int, Floats] = {}
    for population in estimate.plan.populations.values():
        if (regressors := population.regressors) is not None:
            design = designs[population.owner]
            pairs = list(zip(regressors.columns, regressors.scale(design), strict=True))
            pairs += regressors.smooth_columns(design)
            if population.spread_scalings and population.spread and population.owner:
                columns = designs[population.owner, "spread"].exact.T
                scaled = [
                    scaling.apply(each) for scaling, each in zip(population.spread_scalings, columns, strict=True)
                ]
                pairs += zip((piece.column for piece in population.spread.pieces), scaled, strict=True)
            spreads = estimate.plan.regression.spreads.values() if population.owner is None else ()
            for exact in filter(None, (each.exact for each in spreads)):
                scaled = exact.columns(design, held_spread_on(estimate.data, given))
                pairs += zip((piece.column for piece in exact.form.pieces), scaled, strict=True)
            held |= {id(old): new if order is None else new[order] for old, new in pairs}
    return held
