"""CPU time of a weighted DP's sweep as the rows grow: python bench/urn_scaling.py

A sweep's time is the difference between two fits that differ only in their number of draws, so it leaves out set-up and
warm-up. The same seed makes the shorter chain the start of the longer.
"""

import argparse
import time
import warnings

import numpy as np

import mismeasure as mm

ROWS = (10_000, 100_000)
MOST_GROWTH = 12


def sweep_seconds(rows: int, weights: str, warmup: int, sweeps: int) -> float:
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, rows)
    data = {"x": x, "y": rng.normal(np.sin(2 * x), 0.5 * np.exp(0.8 * x))}
    model, seconds = mm.Model("y ~ s(x)", residual=mm.WeightedDP(weights=weights)), []
    for draws in (1, 10, 10 + sweeps):  # the first fit also pays for imports and fresh memory
        start = time.process_time()
        model.fit(data, seed=1, chains=1, warmup=warmup if draws > 1 else 0, draws=draws, threads=1, progress=False)
        seconds.append(time.process_time() - start)
    return (seconds[2] - seconds[1]) / sweeps


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", default="gamma")
    parser.add_argument("--warmup", type=int, default=100)
    parser.add_argument("--sweeps", type=int, default=200)
    asked, costs = parser.parse_args(), []
    warnings.simplefilter("ignore", mm.ConvergenceWarning)  # the chains are short on purpose
    for rows in ROWS:
        costs.append(sweep_seconds(rows, asked.weights, asked.warmup, asked.sweeps))
        print(f"{rows:,} rows: {1e3 * costs[-1]:.1f} ms a sweep", flush=True)
    print(f"{costs[1] / costs[0]:.1f} times the cost, target at most {MOST_GROWTH}")
