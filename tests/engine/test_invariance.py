"""Joint-distribution tests: every move, alone and in the whole sweep, leaves the posterior invariant."""

from dataclasses import replace

import numpy as np
import pytest
from joint import LIMIT, REPLICATES, Draws, assert_invariant, chain_at, plan_of
from scipy import stats
from small_models import MODELS, small_plan, small_table

import mismeasure as mm
from mismeasure.bind.binding import bind
from mismeasure.describe.defaults import resolve
from mismeasure.plan.brown import brown_moves
from mismeasure.plan.moves import assign_moves
from mismeasure.plan.parameters import States
from mismeasure.run.engine import engine

ALONE = [
    ("jump", "linear, all DP"),
    ("jump", "Student t"),
    ("jump", "Poisson"),
    ("jump", "log link"),
    ("swap_atoms", "linear, all DP"),
    ("shape", "DP residual, no intercept"),
    ("shape", "finite mixtures"),
    ("tail_weight", "Student t"),
    ("atoms", "linear, all DP"),
    ("atoms", "rounded"),
    ("true_values", "logit"),
    ("true_values", "gamma"),
    ("true_values", "log link"),
    ("sticks", "linear, all DP"),
    ("sticks", "finite mixtures"),
    ("sticks", "DP errors, intercept"),
    ("sticks", "DP errors, no intercept"),
    ("sticks", "DP residual, no intercept"),
    ("jump", "units"),
    ("jump", "limits"),
    ("jump", "power law"),
    ("true_values", "limits"),
    ("true_values", "limits on a tight line"),
    ("true_values", "units"),
    ("true_values", "power law"),
    ("jump", "spline spreads"),
    ("nudge", "cubic, DP"),
    ("nudge", "curve by units, with limits"),
    ("nudge", "curve with linked limits"),
    ("jump", "curve with linked limits"),
    ("jump", "units with limits"),
    ("true_values", "quadratic"),
    ("fit_lattice", "quadratic"),
    ("fit_lattice", "curve by units, with limits"),
    ("jump", "spline density"),
    ("hamiltonian", "linear"),
    ("hamiltonian", "restrained"),
    ("hamiltonian", "smooths"),
    ("hamiltonian", "spline density"),
    ("hamiltonian", "cubic, DP"),
    ("hamiltonian", "quadratic"),
    ("hamiltonian", "limits"),
    ("hamiltonian", "units"),
    ("hamiltonian", "overdispersed Poisson"),
]


QUICK = {"linear, all DP", "logit", "limits", "quadratic", "ordinal DP"}  # .ci/run has the rest too


@pytest.mark.parametrize(
    "model", [pytest.param(each, marks=[pytest.mark.long] * (each not in QUICK)) for each in MODELS]
)
def test_whole_sweep(model, effort):
    plan = small_plan(model)
    assert_invariant(plan, assign_moves(plan), REPLICATES * effort // 2, sweeps=8)


def _quick_if_first(kind, model):
    """Each kind of move is tested alone in the test command, on its first model."""
    return pytest.param(kind, model, marks=() if model == next(m for k, m in ALONE if k == kind) else pytest.mark.long)


@pytest.mark.parametrize(("kind", "model"), [_quick_if_first(*each) for each in ALONE])
def test_move_alone(kind, model, effort):
    """But for the hidden states, which every move either needs or leaves stale."""
    plan = small_plan(model)
    moves = [move for move in assign_moves(plan) if move.kind in (kind, "hidden", "anchors", "record_spread")]
    moves = [replace(move, kind="lattice") if move.kind == "fit_lattice" else move for move in moves]  # to draw too
    assert_invariant(plan, moves, REPLICATES * effort, sweeps=20)


@pytest.mark.parametrize("model", ["Brown 1", "Brown 2"])
def test_browns_sampler(model, effort):
    description, plan = resolve(MODELS[model]()), small_plan(model)
    assert_invariant(plan, brown_moves(description, bind(description, small_table()), plan), REPLICATES * effort, 4)


@pytest.mark.parametrize(
    "model", [pytest.param("summed mixture", marks=pytest.mark.long), "summed mixture, replicates"]
)
def test_summed_moves(model, effort):
    plan = small_plan(model)
    moves = assign_moves(plan)[:3]
    assert [move.kind for move in moves] == ["summed_hamiltonian", "summed_labels", "true_values"]
    assert_invariant(plan, moves, REPLICATES * effort, sweeps=20)


def test_kept_momentum_leaves_a_skewed_posterior_invariant():
    """One long chain with some rejections: in a few sweeps, mishandling the momentum would hardly show."""
    model = mm.Model("y ~ 1", family="poisson", priors={"Intercept": mm.priors.Normal(0, 3)})
    plan = plan_of(model, {"y": np.array([0, 1, 0, 0])})
    (move,), states = assign_moves(plan), np.empty((1, 400_000, plan.state_size))
    draws = Draws(
        plan, plan.laplace.centre[None].copy(), np.zeros((1, 0, 4)), [plan.problem.equations[0].outcome[None]]
    )
    engine.advance([chain_at(draws, 0, [replace(move, axes=2 * move.axes)])], 0, states, 1)
    found, grid = plan.parameters[0].read(States(plan.problem, states))[0], np.linspace(-15, 5, 2_001)
    assert np.mean(np.diff(found) == 0) > 0.02
    weights = np.exp(grid - 4 * np.exp(grid) - grid**2 / 18)
    for power in (1, 2):
        batches = (found**power).reshape(200, -1).mean(1)
        assert abs(batches.mean() - np.average(grid**power, weights=weights)) < LIMIT * stats.sem(batches)


def test_every_kind_of_move_is_tested_alone():
    used = {move.kind for model in MODELS for move in assign_moves(small_plan(model))}
    assert used - {kind for kind, _ in ALONE} == {
        "hidden",
        "anchors",
        "record_spread",
        "latent_responses",
        "summed_hamiltonian",
        "summed_labels",
        "urn",  # these two need each other; tests/comparison checks them against enumeration
        "gates",
    }


def test_a_sampler_of_a_slightly_different_posterior_fails():
    plan = small_plan("linear, all DP")
    laws = [replace(law, location_sd=1.15 * law.location_sd) for law in plan.problem.laws]
    with pytest.raises(AssertionError, match="state"):
        assert_invariant(plan, assign_moves(plan), REPLICATES, 8, replace(plan.problem, laws=tuple(laws)))
