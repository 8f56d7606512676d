"""Each row's true value, drawn on demand from the parameters' draws, so that draws times rows are never stored."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from mismeasure.arrays import Floats
from mismeasure.plan.moves import row_moves
from mismeasure.plan.problem import Problem
from mismeasure.results.estimate import Estimate
from mismeasure.results.intervals import tails
from mismeasure.run.engine import engine
from mismeasure.run.sampling import TRUE_VALUES
from mismeasure.run.worker import available_threads

DRAWS = 1_000
BLOCKS = 2  # at a time
WARMUP = 100
SWEEPS = 2  # at each state, for the rows to settle to it
BENT_SWEEPS = 6  # a bend can give a true value a far mode, which takes longer


def true_values(estimate: Estimate, name: str, prob: float) -> pd.DataFrame:
    true_value, levels = estimate.measured(name).true_value, tails(prob)
    parts = []
    for draws in draws_by_rows(estimate):
        values = true_value.unscaled(np.ascontiguousarray(draws[:, true_value.number].T))
        # Weibull's positions make the interval between sample quantiles cover `prob` on average.
        parts.append([values.mean(1), values.std(1, ddof=1), *np.quantile(values, levels, axis=1, method="weibull")])
    exact = true_value.exact
    table = np.where(np.isfinite(exact), [exact, 0 * exact, exact, exact], np.hstack(parts)).T
    if estimate.plan.order is not None:
        table = table[np.argsort(estimate.plan.order)]
    index = estimate.data.index
    if (units := estimate.data.readings[name].units) is not None:
        table, index = table[units.firsts], units.labels
    return pd.DataFrame(table, index, ["mean", "sd", "lower", "upper"])


def draw_by_row(estimate: Estimate, names: Sequence[str]) -> dict[str, Floats]:
    """One joint draw of these variables' true values, the same each time, in the table's order."""
    values = np.hstack([draws[-1] for draws in draws_by_rows(estimate, 1)])
    if estimate.plan.order is not None:
        values = values[:, np.argsort(estimate.plan.order)]
    true_values = {name: estimate.measured(name).true_value for name in names}
    return {name: each.unscaled(values[each.number]) for name, each in true_values.items()}


def draws_by_rows(estimate: Estimate, count: int = DRAWS, problem: Problem | None = None) -> Iterator[Floats]:
    """Arrays (draw, variable, row) for successive rows. Given the parameters, blocks are independent."""
    problem, stop = problem or estimate.plan.problem, np.zeros(1, np.intc)
    states = estimate.thinned(count)
    states = np.repeat(states, count // len(states), axis=0)

    def draw(first_block: int) -> Floats:
        part, seed = problem.take(first_block, BLOCKS), estimate.options.stream(TRUE_VALUES, first_block)
        values = part.starting_values()
        out = np.empty((len(states), *values.shape))
        engine.Chain(part, row_moves(part), states[0].copy(), values, seed, 1, stop).replay(
            states, WARMUP, BENT_SWEEPS if part.bent else SWEEPS, out
        )
        return out

    threads = estimate.options.threads or available_threads()
    starts = range(0, len(problem.cuts) - 1, BLOCKS)
    with ThreadPoolExecutor(threads) as pool:
        try:
            for first in range(0, len(starts), threads):
                yield from pool.map(draw, starts[first : first + threads])
        finally:
            stop[0] = 1
