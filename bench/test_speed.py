"""Effective draws a second on one core, beside the peers'. The method is in docs/performance.md."""

import itertools
import json
import math
import subprocess
from pathlib import Path

import numpy as np
import pytest
from our_models import OUR_MODELS, as_table
from peers.workloads import WORKLOADS

TARGET = 10  # times the best peer
WARMUP = 500
ROUNDS = 3
SINGLE_SITE = ("jags", "nimble")  # these need longer chains


def draws_for(workload, rows):
    if rows > WORKLOADS[workload].sizes[0]:
        return 500 if workload == "bernoulli_dp" else 1_000
    return 10_000 if workload == "known_errors" else 2_000  # or our whole fit would take only milliseconds


def run_peer(peer, workload, rows, config):
    """Its result, or None if it ran out of time."""
    warmup, draws = (1_000, 5_000) if peer in SINGLE_SITE else (WARMUP, draws_for(workload, rows))
    command = [config.getoption("--peer-python"), Path(__file__).parent / "peers" / "run.py", peer, workload, str(rows)]
    command += ["--warmup", str(warmup), "--draws", str(draws)]
    limit = ["timeout", "--signal=KILL", str(config.getoption("--peer-seconds"))]  # ends its children too
    result = subprocess.run([*limit, *command], capture_output=True, text=True)
    if result.returncode in (-9, 137):
        return None
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout.splitlines()[-1])


@pytest.mark.filterwarnings("ignore::mismeasure.ConvergenceWarning")
@pytest.mark.parametrize(("workload", "rows"), [(name, rows) for name in OUR_MODELS for rows in WORKLOADS[name].sizes])
def test_speed(workload, rows, benchmark, request, table_rows):
    ours, seeds, fits = OUR_MODELS[workload], itertools.count(1), []
    table = as_table(WORKLOADS[workload].simulate(rows, np.random.default_rng(0)))
    options = {"chains": 2, "draws": draws_for(workload, rows), "warmup": WARMUP, "threads": 1, "progress": False}
    benchmark.pedantic(lambda: fits.append(ours.model.fit(table, seed=next(seeds), **options)), rounds=ROUNDS)
    summaries = [fit.summary().loc[list(ours.names.values())] for fit in fits]
    speed = sum(summary["ess_bulk"].min() for summary in summaries) / benchmark.stats.stats.total
    row = benchmark.extra_info
    row |= {"workload": workload, "n": f"{rows:,}", "mismeasure": speed}
    table_rows.append(row)

    peers = list(filter(None, request.config.getoption("--peers").split(",")))
    for peer in peers:
        result = run_peer(peer, workload, rows, request.config)
        row[peer] = math.nan if result is None else result["ess_per_s"]
        if result is None or result["r_hat"] > 1.05:  # its speed still counts, but its answer cannot check ours
            continue
        for theirs, name in ours.names.items():
            (mean, sd), found = result["mean_sd"][theirs], summaries[0].loc[name]
            error = math.hypot(found["mcse"], sd / math.sqrt(result["ess"]))
            assert abs(found["mean"] - mean) < 4.5 * error, f"{peer} disagrees on {name}"
    if speeds := [row[peer] for peer in peers if not math.isnan(row[peer])]:
        row["ratio"] = speed / max(speeds)
        assert row["ratio"] >= TARGET
