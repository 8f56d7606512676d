"""Prediction for each of the small models, which between them have every part."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from joint import Draws
from scenarios import INVERSE_LINKS
from small_models import MODELS, small_table

import mismeasure as mm
from mismeasure.prediction.predicting import predict
from mismeasure.prediction.replicating import posterior_predictive
from mismeasure.results.true_values import replay
from mismeasure.run.diagnostics import diagnose

REPLAYED = 3_000
QUICK = {"limits", "units with limits", "power law", "proxy", "Berkson and classical", "beta-binomial", "smooths"}
QUICK |= {
    "spline spreads",
    "two responses",
    "ordinal weighted DP",
    "reliability",
    "learned correlation",
    "nested units",
}
OTHERS = {
    "weighted DP": lambda: mm.Model("y ~ x + z", measured={"x": mm.Known("full", "bar")}, residual=mm.WeightedDP()),
    "ordinal weighted DP": lambda: mm.Model("grade ~ z", family="ordinal", residual=mm.WeightedDP(candidates=3)),
    "reliability": lambda: mm.Model("y ~ scale(x) + poly(z, 2)", measured={"x": mm.Known("full", reliability=0.7)}),
    "variance ratio": lambda: mm.Model("y ~ x", measured={"x": mm.Known("full", "bar")}, variance_ratio=2),
    "linear spread": lambda: mm.Model("y ~ z + C(half)", spread="linear"),
    "validation": lambda: mm.Model("y ~ x", measured={"x": mm.Replicates("full", truth="truth")}),
    "measured gamma": lambda: mm.Model("y ~ z", family="gamma", measured={"y": mm.Known("y", 0.1)}),
    "linked to the response": lambda: mm.Model(
        "y ~ x", measured={"x": mm.Replicates("w1", "w2"), "y": mm.Replicates("u0", "u1")}
    ),
}


@pytest.fixture(
    scope="module",
    params=[pytest.param(name, marks=[pytest.mark.long] * (name not in QUICK)) for name in MODELS | OTHERS],
)
def fit(request):
    with warnings.catch_warnings(action="ignore", category=mm.ConvergenceWarning):
        return (MODELS | OTHERS)[request.param]().fit(small_table(), seed=1, chains=1, draws=64, warmup=30, threads=1)


def test_a_unit_gets_the_same_answer_alone(fit):
    table = pd.DataFrame(small_table())
    units = {each.by for each in fit.model.measured.values()} - {None}
    groups = table["half" if "half" in units else "unit"] if units else table.index
    together = fit.predict(table.drop(columns=["grade", "count", "event"])[::-1], "response").sort_index()
    assert np.isfinite(together.to_numpy()).all()
    for group in (0, 1, 2 if units else 3):
        alone = fit.predict(table[groups == group][::-1], "response").sort_index()
        np.testing.assert_allclose(alone, together[groups == group], rtol=1e-6, atol=1e-9)


@pytest.fixture(scope="module")
def at_one_state(fit):
    return replace(fit._estimate, sample=replace(fit._estimate.sample, states=fit._estimate.sample.states[:, -1:]))


def with_responses_unseen(estimate):
    """The fit's own problem. A measured response keeps its law, and loses its readings."""
    plan, problem = estimate.plan, estimate.plan.problem
    own = {plan.measured[name].true_value.number for name in estimate.model.measured_responses}
    regressions = [problem.equations[k] for k in plan.regression.equations]
    kept = [each for each in problem.equations if each not in regressions and own.isdisjoint(each.involved)]
    idle = {k for k, each in enumerate(problem.variables) if each.is_reading}
    idle -= {k for each in kept if len(each.involved) > 1 for k in each.involved}
    kept = [replace(each, weight=np.ones(problem.rows)) if idle & each.involved else each for each in kept]
    variables = [replace(v, limits=None, sides=None) if k in own else v for k, v in enumerate(problem.variables)]
    variables = [replace(v, is_reading=False) if k in idle else v for k, v in enumerate(variables)]
    return replace(problem, equations=(*kept, *regressions[: len(own)]), variables=tuple(variables)).take(0, 1), own


def test_the_mean_is_that_of_a_chain_on_the_fitted_rows(at_one_state):
    """The chain has the fit's own equations, and the predictor is the tests' own."""
    model, plan = at_one_state.model, at_one_state.plan
    found = predict(at_one_state, small_table(), "mean", 0.5)
    found = found[model.response_names[0]] if len(model.response_names) > 1 else found
    if model.family == "ordinal":
        assert np.allclose(found.sum(axis=1), 1)
        return
    states, values = at_one_state.sample.states[0].repeat(REPLAYED, 0), np.zeros((REPLAYED, 0, plan.problem.rows))
    unseen, responses = with_responses_unseen(at_one_state)
    if model.measured_covariates:
        values = replay(unseen, states, np.random.SeedSequence(1), np.zeros(1, np.intc), 2)
    regression = plan.problem.equations[plan.regression.equations[0]]
    regression = replace(regression, terms=tuple(each for each in regression.terms if each.variable not in responses))
    eta = Draws(plan, states, values, []).predictor(regression)
    eta = eta if plan.order is None else eta[:, np.argsort(plan.order)]
    expected = (INVERSE_LINKS | {"identity": np.asarray, "log": np.exp})[regression.link](eta)
    line = np.polyfit(expected.mean(0), found["mean"], 1)  # from the engine's units to the user's
    errors = np.nan_to_num(diagnose(np.ascontiguousarray(expected.T[:, None])).mcse)
    slack = 4.5 * line[0] * errors + 0.06 * found["sd"].mean() + 1e-9
    assert (abs(np.polyval(line, expected.mean(0)) - found["mean"]) < slack).all()
    assert line[0] * expected.std(0).mean() == pytest.approx(found["sd"].mean(), rel=0.1, abs=1e-9)


def test_predictive_draws_agree_with_predictions(at_one_state):
    model, count = at_one_state.model, 1_000
    found = predict(at_one_state, None, "response", 0.5)
    for name, draws in posterior_predictive(at_one_state, count).items():
        own = found[name] if len(model.response_names) > 1 else found
        if model.family == "ordinal":
            shares = (draws[..., None] == np.arange(own.shape[1])).mean(0)
            assert (abs(shares - own) < 5 * np.sqrt(own * (1 - own) / count) + 0.01).all(axis=None)
        elif name not in model.measured_responses.values():
            lower, upper = own[["lower", "upper"]].to_numpy().T
            for at, level in ((lower, 0.25), (upper, 0.5 + (draws < lower).mean(0))):
                slack = 6 * np.sqrt(level * (1 - level) / count)
                assert ((draws < at).mean(0) < level + slack).all() and ((draws <= at).mean(0) > level - slack).all()
        else:
            (variable,) = (key for key, each in model.measured_responses.items() if each == name)
            assert (np.isfinite(draws) == np.isfinite(at_one_state.data.readings[variable].naive)).all()


def test_prior_predictive_draws_are_numbers(fit):
    for draws in fit.model.prior_predictive(small_table(), 50, seed=1).values():
        assert draws.shape == (50, 11) and (np.isfinite(draws).all(0) | np.isnan(draws).all(0)).all()
        assert np.nanmax(np.ptp(draws, 0)) > 0
