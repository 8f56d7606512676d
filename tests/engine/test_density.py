"""The engine's density against SciPy's, and its gradient against differences."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from joint import Draws, chain_at, plan_of, simulate
from scipy import special, stats
from small_models import MODELS, small_plan, small_table

import mismeasure as mm
from mismeasure.plan.moves import assign_moves
from mismeasure.plan.problem import MovePlan
from mismeasure.plan.reduction import reduced
from mismeasure.plan.sufficient import compressed
from mismeasure.run.engine import engine


@pytest.mark.parametrize("model", MODELS)
def test_gradient(model):
    plan = small_plan(model)
    draws, moves = simulate(plan, np.random.default_rng(1), 3), assign_moves(plan)
    for replicate, move in itertools.product(range(3), [move for move in moves if "hamiltonian" in move.kind]):
        chain, size = chain_at(draws, replicate, moves), len(move.axes)
        engine.advance([chain], 0, np.empty((1, 1, plan.state_size)), 1)
        # A fourth-order difference. Exact rows need long steps, to rise above their rounding; splines need short ones.
        length = 1e-3 if any(each.weight.max() > 1e10 for each in plan.problem.equations) else 1e-5
        steps = 0.05 + length * np.multiply.outer([-2, -1, 1, 2], np.eye(size))
        values = [[chain.log_density(move, step)[0] for step in each] for each in steps]
        gradient = chain.log_density(move, np.full(size, 0.05))[1]
        np.testing.assert_allclose(gradient, np.array([1, -8, 8, -1]) @ values / (12 * length), rtol=1e-5, atol=1e-4)


def log_likelihood_change(model, table, start, end):
    """The engine's, and the plan; the prior is taken off for coefficients, and scales must not move."""
    plan = plan_of(model, table)
    draws = Draws(
        plan, start(plan)[None], np.zeros((1, 0, plan.problem.rows)), [plan.problem.equations[0].outcome[None]]
    )
    chain, positions = chain_at(draws, 0, []), [start(plan), end(plan)]
    densities = [
        chain.log_density(MovePlan(""), position - positions[0])[0] + position @ position / 2 for position in positions
    ]
    return densities[1] - densities[0], [
        Draws(plan, each[None], draws.true_values, draws.outcomes) for each in positions
    ]


@pytest.mark.parametrize("dispersion", [1e-4, 0.3, 20])
@pytest.mark.parametrize(
    ("response", "family", "link"),
    [("count", "binomial", link) for link in ("logit", "probit", "cloglog")]
    + [("count", "poisson", None), ("y", "gamma", None)],
)
def test_families_match_scipy(response, family, link, dispersion):
    model = mm.Model(
        f"{response} ~ z",
        family=family,
        link=link,
        trials="trials" if family == "binomial" else None,
        dispersion=True,
        priors={f"dispersion({response})": mm.priors.Fixed(dispersion)},
    )
    change, ends = log_likelihood_change(model, small_table(), lambda _: np.zeros(2), lambda _: np.array([0.2, -0.3]))
    expected = [next(each.log_likelihoods()).sum() for each in ends]
    assert change == pytest.approx(expected[1] - expected[0], rel=1e-9)


@pytest.mark.parametrize(
    ("link", "log_p", "log_q"),
    [
        ("logit", special.log_expit, lambda eta: special.log_expit(-eta)),
        ("probit", stats.norm.logcdf, stats.norm.logsf),
        ("cloglog", lambda eta: np.log(-np.expm1(-np.exp(eta))), lambda eta: -np.exp(eta)),
    ],
)
@pytest.mark.parametrize("reach", [0.1, 3, 40])
def test_links_hold_in_the_far_tails(link, log_p, log_q, reach):
    table, model = small_table(), mm.Model("event ~ z", family="bernoulli", link=link)
    change, ends = log_likelihood_change(model, table, lambda _: np.zeros(2), lambda _: np.array([-reach, reach]) / 2.5)
    etas = [each.predictor(each.plan.problem.equations[0]) for each in ends]
    expected = [np.where(table["event"], log_p(eta), log_q(eta)).sum() for eta in etas]
    assert change == pytest.approx(expected[1] - expected[0], rel=1e-11)


@pytest.mark.parametrize(
    ("response", "family", "link"),
    [("count", "negative_binomial", "log"), ("event", "bernoulli", "cloglog"), ("y", "gamma", "log")],
)
def test_the_likelihood_stays_low_where_exp_saturates(response, family, link):
    priors = {} if family == "bernoulli" else {f"dispersion({response})": mm.priors.Fixed(1)}
    table = small_table() | {"event": np.ones(11)}
    model = mm.Model(f"{response} ~ 1", family=family, link=link, priors=priors)
    change, _ = log_likelihood_change(model, table, lambda _: np.zeros(1), lambda _: np.array([1e4]))
    assert change < 1


@pytest.mark.parametrize("family", ["poisson", "gamma"])
@pytest.mark.parametrize("factor", [0.01, 1e306])
def test_no_jump_goes_where_the_predictor_outgrows_a_saturated_exp(family, factor):
    """A far proposal on the log scale gives such a predictor. A gradient there overflows, but a jump takes none."""
    table = small_table() | {"y": np.arange(1, 12)}
    measured = {"x": mm.Replicates("w1", "w2")}
    plan = plan_of(mm.Model("y ~ x", family=family, dispersion=family == "gamma", measured=measured), table)
    state, true_values = np.full((1, plan.state_size), 0.5), np.zeros((1, 1, 11))
    draws = Draws(plan, state, true_values, [each.outcome[None] for each in plan.problem.equations])
    response, *others = plan.problem.equations
    steep = replace(response, terms=(replace(response.terms[0], column=np.full(11, factor)),))
    chain = chain_at(draws, 0, [MovePlan("jump", 1, (0,))], replace(plan.problem, equations=(steep, *others)))
    engine.advance([chain], 0, np.empty((1, 20, plan.state_size)), 1)
    assert true_values.any() == (factor < 1)


@pytest.mark.parametrize(
    ("formula", "measured"),
    [
        ("y ~ s(z, knots=4)", {}),
        ("y ~ x + z", {"x": mm.Replicates("w0", "w1", "w2", truth="truth")}),
        ("y + u ~ x + z", {"x": mm.Known("w0", "bar"), "y": mm.Known("y", 0.3)}),
        ("y ~ x", {"x": mm.Known("w0", 0.5), "y": mm.Known("y", "bar")}),
    ],
)
def test_sufficient_statistics_give_the_same_density(formula, measured):
    rng, rows = np.random.default_rng(0), 4_000
    x, z = rng.normal(size=(2, rows))
    table = {name: rng.normal(x, 0.7) for name in ("w0", "w1", "w2", "y", "u")} | {
        "z": z,
        "bar": rng.choice([0.3, 0.6], rows),
    }
    table["w2"][::3], table["truth"] = np.nan, np.where(np.arange(rows) % 100, np.nan, x)
    plan = plan_of(mm.Model(formula, measured=measured), table)
    whole, step = reduced(plan.problem), 3 * rng.normal(size=plan.problem.dimension) @ plan.laplace.axes
    few, found = compressed(whole), []
    assert few.rows < rows / 20
    for problem in (whole, few):
        move, stop = MovePlan("", focus=tuple(range(len(problem.variables)))), np.zeros(1, np.intc)
        state, seed = plan.laplace.centre.copy(), np.random.SeedSequence(0)
        chain = engine.Chain(problem, [], state, problem.starting_values(), seed, 1, stop)
        (start, _), (end, gradient) = (chain.log_density(move, each) for each in (0 * step, step))
        found.append([end - start, *gradient])
    np.testing.assert_allclose(*found, rtol=1e-6, atol=1e-4)
