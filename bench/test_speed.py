"""Effective draws a second on one core, beside the peers'. The method is in docs/performance.md."""

import itertools
import json
import math
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from our_models import DEFAULT_MODELS, OUR_MODELS, as_table
from peers.workloads import NUTS_PEERS, WORKLOADS

WARMUP = 500
ROUNDS = 3
SINGLE_SITE = ("jags", "nimble")  # these need longer chains


def draws_for(workload, rows):
    if rows > WORKLOADS[workload].sizes[0]:
        return 500 if workload == "bernoulli_dp" else 1_000
    # Or our whole fit would take only milliseconds, and the check against Ruppert's model would have little power.
    return 10_000 if workload in ("known_errors", "ruppert") else 2_000


def target(workload, rows):
    """Times the best peer. Fixed costs rule the smallest workload, and the other shapes need only not be slower."""
    return 1 if WORKLOADS[workload].peers == NUTS_PEERS else 10 if (workload, rows) == ("known_errors", 200) else 20


def default_speed(workload, table, options):
    start, model, names = time.perf_counter(), DEFAULT_MODELS[workload], list(OUR_MODELS[workload].names.values())
    fits = [model.fit(table, seed=seed, **options) for seed in range(1, ROUNDS + 1)]
    seconds = time.perf_counter() - start
    return sum(fit.summary().loc[names, "ess_bulk"].min() for fit in fits) / seconds


def run_peer(peer, workload, rows, config):
    """Its result, or None if it ran out of time."""
    warmup, draws = (1_000, 5_000) if peer in SINGLE_SITE else (WARMUP, draws_for(workload, rows))
    draws = config.getoption("--peer-draws") or (20_000 if workload == "ruppert" else draws)
    command = [config.getoption("--peer-python"), Path(__file__).parent / "peers" / "run.py", peer, workload, str(rows)]
    command += ["--warmup", str(warmup), "--draws", str(draws), "--seed", str(config.getoption("--data-seed"))]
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
    table = as_table(WORKLOADS[workload].simulate(rows, np.random.default_rng(request.config.getoption("--data-seed"))))
    options = {"chains": 2, "draws": draws_for(workload, rows), "warmup": WARMUP, "threads": 1, "progress": False}
    benchmark.pedantic(lambda: fits.append(ours.model.fit(table, seed=next(seeds), **options)), rounds=ROUNDS)
    summaries = [fit.summary().loc[list(ours.names.values())] for fit in fits]
    speed = sum(summary["ess_bulk"].min() for summary in summaries) / benchmark.stats.stats.total
    row = benchmark.extra_info
    row |= {"workload": workload, "n": f"{rows:,}", "mismeasure": speed}
    row["tail"] = sum(summary["ess_tail"].min() for summary in summaries) / benchmark.stats.stats.total
    if workload in DEFAULT_MODELS:
        row["defaults"] = default_speed(workload, table, options)
    table_rows.append(row)

    peers = [peer for peer in request.config.getoption("--peers").split(",") if peer in WORKLOADS[workload].peers]
    disagreements = []
    for peer in peers:
        result = run_peer(peer, workload, rows, request.config)
        row[peer] = math.nan if result is None else result["ess_per_s"]
        if workload == "ruppert":  # which is here for the check, and for what textbook Gibbs sampling achieves
            assert result is not None and result["r_hat"] <= 1.05, f"{peer} gave no answer to check ours against"
            row[f"{peer} a sweep"] = f"{result['ess_per_sweep']:.4f} ({ours.names[result['slowest']]})"
        if result is None:
            continue
        if result["r_hat"] > 1.05:  # its speed still counts, but its answer cannot check ours
            row[f"{peer} gap"] = f"unchecked: R-hat {result['r_hat']}"
            continue
        gaps = {}  # between the means, in Monte Carlo errors
        for theirs, name in ours.names.items():
            (mean, sd), found = result["mean_sd"][theirs], summaries[0].loc[name]
            gaps[name] = abs(found["mean"] - mean) / math.hypot(found["mcse"], sd / math.sqrt(result["ess"]))
        disagreements += [f"{peer} on {name}" for name, gap in gaps.items() if not gap < 4.5]
        row[f"{peer} gap"] = max(gaps.values())
    if speeds := [row[peer] for peer in peers if not math.isnan(row[peer])]:
        row["ratio"] = speed / max(speeds)
        assert not disagreements
        assert row["ratio"] >= target(workload, rows)
        assert row.get("defaults", math.inf) >= max(speeds)
