"""Exact draws of (parameters, true values, data) from the model that a problem states, written apart from the engine.

A move that leaves the posterior invariant turns such a draw into another with the same distribution. The draws are
independent, so the mean change in any statistic has a plain standard error.
"""

import itertools
from dataclasses import dataclass, field, replace
from functools import lru_cache
from unittest import mock

import numpy as np
from scenarios import INVERSE_LINKS
from scipy import special, stats
from scipy.interpolate import BSpline

from mismeasure.bind.binding import bind
from mismeasure.describe.defaults import resolve
from mismeasure.plan.parameters import Correlation, Sd, States
from mismeasure.plan.planning import make_plan
from mismeasure.prediction.prior import prior_states
from mismeasure.run.engine import engine

REPLICATES = 3_000
LIMIT = 4.5  # standard errors; a thousand statistics pass together with probability 0.99
LARGEST = 1e6  # of a simulated outcome


def plan_of(model, data):
    return make_plan(resolve(model), bind(resolve(model), data))


def mixture_parts(law, own, size):
    weights, locations = np.exp(own[:, law.log_weights]), own[:, law.locations]
    means = size * (locations - (weights * locations).sum(1, keepdims=True))
    return weights, means, np.sqrt(law.floor + (size * np.exp(own[:, law.log_widths])) ** 2)


def draw_from_urn(law, own, size, rng, shape):
    def of(part, index):
        return np.take_along_axis(own[:, part], index, 1)

    gates = own[:, law.log_heights, None] - np.exp(own[:, law.log_bandwidths, None]) * law.distances(law.points)
    candidates = (gates + rng.gumbel(size=gates.shape)).argmax(1)
    logs = np.where(own[:, None, law.owners] == candidates[..., None], own[:, None, law.log_weights], -np.inf)
    clusters = (logs + rng.gumbel(size=logs.shape)).argmax(2)
    shares = of(law.shares, clusters) if law.sides == 2 else 1
    is_second = rng.random(shape) > shares
    means = size * (1 - shares - is_second) * of(law.locations, law.sides * clusters)
    widths = size * np.exp(of(law.log_widths, law.sides * clusters + is_second))
    return rng.normal(means, np.sqrt(law.floor + widths**2))


def draw_noise(law, own, size, rng, shape):
    if law.kind == "urn":
        return draw_from_urn(law, own, size, rng, shape)
    if law.kind == "spline":
        labels = (rng.random((*shape, 1)) > own[:, None, law.weights].cumsum(2)[..., :-1]).sum(2)
        splines = law.centres[labels] + law.step * (rng.random((3, *shape)).sum(0) - 1.5)
        return np.where(rng.random(shape) < law.trace, rng.normal(0, law.trace_sd, shape), splines)
    if law.kind == "student_t":
        df = own[:, law.df]
        return np.sqrt((law.floor + size**2) * (1 - 2 / df)) * rng.standard_t(df, shape)
    if law.kind == "mixture":
        weights, means, sds = mixture_parts(law, own, size)
        labels = (rng.random((*shape, 1)) > weights.cumsum(1)[:, None, :-1]).sum(2)
        return rng.normal(np.take_along_axis(means, labels, 1), np.take_along_axis(sds, labels, 1))
    return np.sqrt(law.floor + size**2) * rng.normal(size=shape)


def noise_log_density(law, own, size, residuals):
    if law.kind == "spline":
        spline = BSpline.basis_element(np.arange(-1.5, 2) * law.step, extrapolate=False)
        heights = np.nan_to_num(spline(residuals[..., None] - law.centres)) * own[:, None, law.weights] / law.step
        with np.errstate(divide="ignore"):
            inside = np.log((1 - law.trace) * heights.sum(2))
        return np.logaddexp(inside, np.log(law.trace) + stats.norm.logpdf(residuals, 0, law.trace_sd))
    if law.kind == "student_t":
        df = own[:, law.df]
        return stats.t.logpdf(residuals, df, scale=size * np.sqrt(1 - 2 / df))
    if law.kind == "mixture":
        _, means, sds = mixture_parts(law, own, size)
        terms = own[:, None, law.log_weights] + stats.norm.logpdf(residuals[..., None], means[:, None], sds[:, None])
        return np.logaddexp.reduce(terms, 2)
    return stats.norm.logpdf(residuals, scale=size)  # for an urn, only a summary


def log_gamma_parts(dispersion, power):
    """log(y) - eta is log(a standard gamma variate) / power + shift. Returns its shape, the power and the shift."""
    power = np.maximum(np.copysign(np.maximum(np.abs(power), 1e-3), power), -0.4 / dispersion)
    shape = 1 / (power**2 * dispersion)
    return shape, power, special.gammaln(shape) - special.gammaln(shape + 1 / power)


def response_law(equation, eta, dispersion):
    if equation.link != "log":
        p, trials = (
            np.clip(INVERSE_LINKS[equation.link](np.minimum(eta, 50)), 1e-15, 1 - 1e-15),
            equation.trials.astype(int),
        )
        if equation.family == "binomial":
            return stats.binom(trials, p)
        return stats.betabinom(trials, p / dispersion, (1 - p) / dispersion)
    mean = np.exp(np.clip(eta, -200, 25))  # far beyond LARGEST
    if equation.family == "poisson":
        return stats.poisson(mean)
    return stats.nbinom(1 / dispersion, 1 / (1 + dispersion * mean))


@dataclass
class Draws:
    """By replicate."""

    plan: object
    states: np.ndarray
    true_values: np.ndarray
    outcomes: list
    sides: dict = field(default_factory=dict)  # by variable: which side of its limits it fell

    def __post_init__(self):
        self.view = States(self.plan.problem, self.states)

    def predictor(self, equation):
        values = self.view.values
        eta = values[:, [equation.constant]] + values[:, list(equation.column_slots)] @ equation.columns
        for term in equation.terms:
            x = self.true_values[:, term.variable]
            if term.curve:
                inside = term.curve.origin + term.curve.rate * x
                x = np.exp(inside) if term.curve.kind == "exp" else np.log(np.maximum(inside, 1e-300))
            eta = eta + values[:, [term.slot]] * x * (1 if term.column is None else term.column)
        return eta + self.total(equation.functions) + (0 if equation.offset is None else equation.offset)

    def total(self, functions):
        return sum(self.function(each) for each in functions)

    def function(self, plan):
        stack = []
        for step in plan.steps:
            if step.kind in ("variable", "column"):
                value = self.true_values[:, step.variable] if step.column is None else step.column
            elif step.kind in ("add", "multiply"):
                value = getattr(np, step.kind)(stack.pop(), stack.pop())
            else:
                value = stack.pop() ** step.exponent if step.kind == "power" else getattr(np, step.kind)(stack.pop())
            stack.append(step.shift + step.factor * value)
        coefficients = self.view.values[:, list(plan.slots)]
        if plan.basis is None:
            return coefficients * stack[0]
        return np.einsum("rk,kri->ri", coefficients, plan.basis.at(stack[0])) * (
            1 if plan.multiplier is None else plan.multiplier
        )

    def size(self, equation):
        return np.exp(self.view.values[:, [equation.scale]])

    def dispersion(self, equation):
        return (self.size(equation) * np.exp(self.total(equation.spread))) ** 2

    def gamma_parts(self, equation):
        power = self.view.values[:, [equation.power_slot]] if equation.power_slot >= 0 else 1
        return log_gamma_parts(self.dispersion(equation), power)

    def law(self, equation):
        return self.plan.problem.laws[equation.law], self.view.own, self.size(equation)

    def log_likelihoods(self):
        """Of each equation, by replicate and row."""
        for equation, outcome in zip(self.plan.problem.equations, self.outcomes, strict=True):
            eta = self.predictor(equation)
            if equation.cut_slots:  # of the ordinal model with standard logistic noise, as a summary
                ends = np.pad(
                    self.view.values[:, list(equation.cut_slots)], ((0, 0), (1, 1)), constant_values=(-1e9, 1e9)
                )
                lower, upper = (np.take_along_axis(ends, outcome.astype(int) + k, 1) - eta for k in (0, 1))
                terms = np.log(special.expit(upper) - special.expit(lower) + 1e-9)
            elif equation.family == "two_piece":
                terms = -0.5 * ((eta - outcome) / np.where(eta < outcome, *equation.bars)) ** 2
            elif is_gamma(equation):
                shape, power, shift = self.gamma_parts(equation)
                terms = stats.loggamma.logpdf(power * (np.log(outcome) - eta - shift), shape)
                terms = terms + np.log(np.abs(power) / outcome)
            elif equation.law < 0:
                terms = response_law(equation, eta, self.dispersion(equation)).logpmf(outcome)
            else:
                residuals = (outcome - (np.exp(eta) if equation.link == "log" else eta)) * np.sqrt(equation.weight)
                log_spread = self.total(equation.spread)
                terms = noise_log_density(*self.law(equation), residuals * np.exp(-log_spread)) - log_spread
            yield terms * (equation.weight > 0)

    def statistics(self):
        """Bounded, so that their means are nearly normal."""
        self.view, columns = States(self.plan.problem, self.states), {}
        # An urn keeps its clusters in an order of its own, and its sd is that of the rows in them.
        urns, is_compared = [law for law in self.plan.problem.laws if law.kind == "urn"], np.ones(self.plan.state_size)
        for law in urns:
            for part in ("log_weights", "locations", "log_widths", "owners", "shares", "sizes", "log_rests"):
                is_compared[self.plan.problem.dimension :][getattr(law, part)] = 0
        for j in np.flatnonzero(is_compared):
            columns |= {f"state {j}": self.states[:, j], f"state {j} squared": self.states[:, j] ** 2}
        for parameter in self.plan.parameters:
            if not (urns and isinstance(parameter, Sd | Correlation)):
                columns[parameter.name] = parameter.read(self.view)
        for j, values in enumerate(self.true_values.transpose(1, 0, 2)):
            columns |= {f"true {j}": values.mean(1), f"true {j} squared": (values**2).mean(1)}
        for j, sides in self.sides.items():
            room = sides * (self.plan.problem.variables[j].limits - self.true_values[:, j])
            assert (room >= 0).all()
            columns[f"room {j}"] = np.tanh(2 * room).mean(1)
        for j, terms in enumerate(self.log_likelihoods()):
            columns[f"likelihood {j}"] = np.tanh(terms / 4).mean(1)
        return {name: np.tanh(column / 3) for name, column in columns.items()}


def definitions(problem):
    """Yield (equation, row, variable, slope), in an order in which each true value can be solved for from its noise.

    Any choice will do whose slopes are fixed: the other equations' outcomes are then drawn as data.
    """
    known = np.zeros((len(problem.variables), problem.rows), bool)
    equations = [(j, each) for j, each in enumerate(problem.equations) if each.link == "identity" or is_gamma(each)]
    equations.sort(key=lambda pair: (pair[1].law < 0, pair[1].outcome.any()))
    while not known.all():
        for (number, equation), row in itertools.product(equations, range(problem.rows)):
            if not equation.terms or not 0 < equation.weight[row] < 1e10:
                continue
            terms = [t for t in equation.terms if not known[t.variable, row] and (t.column is None or t.column[row])]
            inside = [k for each in equation.functions + equation.spread for k in each.variables]
            if (
                len(terms) == 1
                and known[inside, row].all()
                and not terms[0].curve
                and terms[0].slot not in problem.free_slots
            ):
                term = terms[0]
                known[term.variable, unit_of(problem.variables[term.variable], row)] = True
                yield (
                    number,
                    row,
                    term.variable,
                    problem.origin[term.slot] * (1 if term.column is None else term.column[row]),
                )
                break
        else:
            raise AssertionError("some true value has no equation to be drawn from")


def is_gamma(equation):
    return equation.family in ("gamma", "generalised_gamma")


def unit_of(variable, row):
    first = np.arange(len(variable.start)) - (0 if variable.behind is None else variable.behind)
    return first == first[row]


def draw_additive_noise(draws, equation, rng):
    """None if the equation has none. A gamma's is a quantile, since its law can depend on true values."""
    shape = len(draws.states), len(equation.outcome)
    if is_gamma(equation):
        return rng.random((2, *shape))
    if equation.family == "two_piece":
        below, above = equation.bars
        return np.where(rng.random(shape) < below / (below + above), below, -above) * np.abs(rng.normal(size=shape))
    if equation.law < 0:
        return None
    noise = draw_noise(*draws.law(equation), rng, shape) / np.sqrt(np.maximum(equation.weight, 1e-300))
    if equation.variances is not None:
        noise += rng.normal(0, np.sqrt(equation.variances), shape)
    problem = draws.plan.problem
    if shape[1] < problem.rows:  # its last row stands for all the differences that are left
        seen = sum((each.weight > 0).sum() for each in problem.equations if each.law == equation.law)
        left = problem.laws[equation.law].count - seen + 1
        noise[:, -1] = draws.size(equation)[:, 0] * np.sqrt(rng.chisquare(left, shape[0]))
    return noise


def spread_noise(draws, equation, noise):
    """Given the true values so far. A gamma's adds to the log."""
    if not is_gamma(equation):
        return noise * np.exp(draws.total(equation.spread))
    shape, power, shift = draws.gamma_parts(equation)
    return (np.log(special.gammaincinv(shape + 1, noise[0])) + np.log(noise[1]) / shape) / power + shift


def simulate(plan, rng, count):
    problem = plan.problem
    draws = Draws(
        plan, prior_states(plan.problem, rng, count), np.zeros((count, len(problem.variables), problem.rows)), []
    )
    noises = [draw_additive_noise(draws, each, rng) for each in problem.equations]
    for number, row, variable, slope in definitions(problem):
        equation = problem.equations[number]
        outcome = np.log(equation.outcome) if is_gamma(equation) else equation.outcome
        gap = outcome - draws.predictor(equation) - spread_noise(draws, equation, noises[number])
        draws.true_values[:, variable, unit_of(problem.variables[variable], row)] = gap[:, [row]] / slope
    for equation, noise in zip(problem.equations, noises, strict=True):
        eta = draws.predictor(equation)
        if is_gamma(equation):
            outcome = np.where(equation.weight > 0, np.exp(eta + spread_noise(draws, equation, noise)), 1)
        elif equation.cut_slots:
            noise = rng.logistic(size=eta.shape) if equation.link == "logit" else noise
            latent = eta + spread_noise(draws, equation, noise)
            outcome = (latent[..., None] > draws.view.values[:, None, list(equation.cut_slots)]).sum(2)
        elif noise is None:
            outcome = response_law(equation, eta, draws.dispersion(equation)).rvs(eta.shape, random_state=rng)
        else:
            noise = spread_noise(draws, equation, noise)
            outcome = np.where(equation.weight > 0, (np.exp(eta) if equation.link == "log" else eta) + noise, 0)
        draws.outcomes.append(np.ascontiguousarray(outcome, dtype=float))
    for law, entry in problem.spread_records.items():
        under = [each for each in problem.equations if each.law == law]
        squares = sum(np.exp(2 * draws.total(each.spread)) @ each.weight for each in under)
        draws.view.own[:, entry] = squares / sum(each.weight.sum() for each in under)
    for j, variable in enumerate(problem.variables):
        if variable.limits is not None:
            draws.sides[j] = np.sign(variable.limits - draws.true_values[:, j])
    return draws


def within_range(draws):
    """The replicates whose data are of a workable size. Choosing by the data alone changes no posterior."""
    kept = np.ones(len(draws.states), bool)
    for equation, outcome in zip(draws.plan.problem.equations, draws.outcomes, strict=True):
        kept &= ((outcome < LARGEST) & (outcome > (LARGEST**-5 if is_gamma(equation) else -LARGEST))).all(1)
    outcomes, sides = [each[kept] for each in draws.outcomes], {j: each[kept] for j, each in draws.sides.items()}
    return Draws(draws.plan, draws.states[kept], draws.true_values[kept], outcomes, sides)


def chain_at(draws, replicate, moves, problem=None):
    """A chain that updates that replicate in place."""
    problem = problem or draws.plan.problem
    equations = [replace(e, outcome=y[replicate]) for e, y in zip(problem.equations, draws.outcomes, strict=True)]
    variables = list(problem.variables)
    for j, sides in draws.sides.items():
        variables[j] = replace(variables[j], sides=sides[replicate])
    return engine.Chain(
        replace(problem, equations=tuple(equations), variables=tuple(variables)),
        moves,
        draws.states[replicate],
        draws.true_values[replicate],
        np.random.SeedSequence(replicate),
        1,
        np.zeros(1, np.intc),
    )


def drift(plan, moves, replicates, sweeps, problem=None):
    """By statistic, the mean change over the sweeps in standard errors; and the share of replicates that changed."""
    with np.errstate(over="ignore", invalid="ignore"):
        draws = within_range(simulate(plan, np.random.default_rng(0), replicates))
    assert len(draws.states) > 0.8 * replicates
    replicates = len(draws.states)
    before, record = draws.statistics(), np.empty((1, sweeps, plan.state_size))
    for replicate in range(replicates):
        engine.advance([chain_at(draws, replicate, moves, problem)], 0, record, 1)
    changes = {name: after - before[name] for name, after in draws.statistics().items()}
    changes = {name: change for name, change in changes.items() if not (np.abs(change) < 1e-9).all()}
    moved = np.mean(np.any([np.abs(change) > 1e-9 for change in changes.values()], axis=0))
    return {name: change.mean() / change.std() * np.sqrt(replicates) for name, change in changes.items()}, moved


def _as_if_tuned(plan, move):
    """Any tuning is valid. Zero lifts would test nothing, and nor would steps too long for the simulated data."""
    if move.lifts is not None:
        lifts = 0.3 * np.random.default_rng(0).normal(size=move.lifts.shape)
        lifts[:, : len(plan.problem.scale_priors)] = 0
        move = replace(move, lifts=lifts)
    return replace(move, every=1, axes=None if move.axes is None else move.axes / 2)


def assert_invariant(plan, moves, replicates, sweeps, problem=None):
    moves = [_as_if_tuned(plan, move) for move in moves]
    # Hidden states start arbitrary. An ordinal response's, and an urn's clusters, are drawn given the old ones: let
    # them settle, once.
    for law in {move.law for move in moves if move.kind in ("latent_responses", "urn")}:
        kinds = ("urn", "gates", "atoms") if plan.problem.laws[law].kind == "urn" else ("hidden",)
        settling = [move for move in moves if move.law == law and move.kind in ("latent_responses", *kinds)]
        moves, sweeps = 40 * settling + sweeps * moves, 1
    # A move that is listed again must be the same one, since an urn's keeps its own counts.
    with mock.patch.dict(engine.MOVES, {kind: lru_cache(16)(make) for kind, make in engine.MOVES.items()}):
        errors, moved = drift(plan, moves, replicates, sweeps, problem)
    assert moved > 0.5
    drifting = {name: round(float(error), 1) for name, error in errors.items() if not abs(error) < LIMIT}
    assert not drifting, drifting
