"""Each row's true value, drawn on demand from the parameters' draws, so that draws times rows are never stored."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from mismeasure.arrays import Floats
from mismeasure.plan.moves import row_moves
from mismeasure.results.estimate import Estimate
from mismeasure.results.intervals import tails
from mismeasure.run.engine import engine
from mismeasure.run.sampling import TRUE_VALUES
from mismeasure.run.worker import available_threads

DRAWS = 1_000
ROWS = 512  # at a time
WARMUP = 50
SWEEPS = 2  # at each state, for the rows to settle to it


def true_values(estimate: Estimate, name: str, prob: float) -> pd.DataFrame:
    variable, levels = estimate.measured(name).variable, tails(prob)
    parts = []
    for draws in _draws_by_rows(estimate):
        values = np.ascontiguousarray(draws[:, variable.number].T)
        # Weibull's positions make the interval between sample quantiles cover `prob` on average.
        parts.append([values.mean(1), values.std(1, ddof=1), *np.quantile(values, levels, axis=1, method="weibull")])
    mean, sd, lower, upper = np.hstack(parts)
    undo = variable.scaling.undo
    columns = {"mean": undo(mean), "sd": variable.scaling.unit * sd, "lower": undo(lower), "upper": undo(upper)}
    return pd.DataFrame(columns, estimate.data.index)


def _draws_by_rows(estimate: Estimate) -> Iterator[Floats]:
    """Arrays (draw, variable, row) for successive rows. Given the parameters, rows are independent."""
    plan, proxies, stop = estimate.plan, estimate.plan.proxies, np.zeros(1, np.intc)
    states = estimate.thinned(DRAWS)
    states = np.repeat(states, DRAWS // len(states), axis=0)
    moves = row_moves(plan.problem, range(len(proxies)))

    def draw(start: int) -> Floats:
        rows, seed = slice(start, start + ROWS), estimate.options.stream(TRUE_VALUES, start)
        values = proxies[:, rows].copy()
        out = np.empty((len(states), *values.shape))
        chain = engine.Chain(plan.problem.take(rows), moves, states[0].copy(), values, seed, 1, stop)
        chain.replay(states, WARMUP, SWEEPS, out)
        return out

    threads = estimate.options.threads or available_threads()
    starts = range(0, plan.problem.rows, ROWS)
    with ThreadPoolExecutor(threads) as pool:
        try:
            for first in range(0, len(starts), threads):
                yield from pool.map(draw, starts[first : first + threads])
        finally:
            stop[0] = 1
