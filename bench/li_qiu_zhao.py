"""Tables 1 and 2 of Li, Qiu and Zhao (2019), in Markdown: python bench/li_qiu_zhao.py

Ours stand beside the paper's, and beside the floor: the error of posterior modes when x is known exactly.
"""

import argparse
import time
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import mismeasure as mm
from mismeasure.studies import designs
from mismeasure.studies.study import study

V = ["v1", "v2", "v3"]
STRUCTURAL, REGRESSION = [f"x ~ {term}" for term in ("Intercept", *V)], ["x", *V]
SYMBOLS = dict(zip([*STRUCTURAL, *REGRESSION, "sd(x)"], "β₀ β₁ β₂ β₃ ρₓ ρ₁ ρ₂ ρ₃ σ²ₓ".split(), strict=True))  # noqa: SIM905
# As printed: in each row, the absolute bias and the RMS error under priors A, B and C.
PAPER = {
    "normal": [
        (0.0103, 0.0742, 0.0031, 0.0789, 0.0088, 0.0744),
        (0.0172, 0.1918, 0.0055, 0.1872, 0.0026, 0.2181),
        (0.0105, 0.2045, 0.0421, 0.1777, 0.0083, 0.2160),
        (0.2988, 0.3723, 0.0022, 0.2093, 0.0008, 0.1760),
        (0.0164, 0.2744, 0.1194, 0.3725, 0.0738, 0.5163),
        (0.0189, 0.2610, 0.0630, 0.3616, 0.0108, 0.4539),
        (0.0332, 0.2584, 0.1334, 0.3855, 0.0283, 0.5220),
        (0.0009, 0.1658, 0.0512, 0.1774, 0.0582, 0.1907),
        (0.1058, 0.1555, 0.0657, 0.1387, 0.0897, 0.1520),
    ],
    "two_peaked": [
        (0.0065, 0.0738, 0.0075, 0.0698, 0.0025, 0.0637),
        (0.0042, 0.1888, 0.0085, 0.2028, 0.0145, 0.1979),
        (0.0278, 0.2019, 0.0224, 0.1994, 0.0001, 0.1903),
        (0.0336, 0.1900, 0.0050, 0.2052, 0.0251, 0.1705),
        (0.0267, 0.2706, 0.1094, 0.3969, 0.0260, 0.5386),
        (0.0011, 0.2144, 0.0669, 0.4128, 0.0146, 0.4630),
        (0.0119, 0.2398, 0.0636, 0.3576, 0.0339, 0.4945),
        (0.0146, 0.1452, 0.0110, 0.1524, 0.0002, 0.1559),
        (0.0270, 0.0924, 0.0441, 0.1046, 0.0578, 0.1050),
    ],
}
PAPER_LENGTH = {"chains": 1, "warmup": 10_000, "draws": 5_000}


def known_x(model: mm.Model, data: pd.DataFrame) -> dict[str, float]:
    """Posterior modes: ridge regression at the residual variance's estimate, and Newton's method for the logit."""
    x, v, y = data["true(x)"].to_numpy(), data[V].to_numpy(), data["y"].to_numpy()
    centre, precision = (
        np.array([model.priors[name].mean for name in STRUCTURAL + REGRESSION]),
        model.priors["x"].sd ** -2,
    )
    of_x, of_y, ridge = np.c_[np.ones(len(x)), v], np.c_[x, v], precision * np.eye(4)
    rho, variance = np.zeros(4), 1.0
    for _ in range(8):
        beta = np.linalg.solve(of_x.T @ of_x / variance + ridge, of_x.T @ x / variance + precision * centre[:4])
        variance, p = np.mean((x - of_x @ beta) ** 2), expit(of_y @ rho)
        rho += np.linalg.solve(of_y.T * (p * (1 - p)) @ of_y + ridge, of_y.T @ (y - p) - precision * (rho - centre[4:]))
    return dict(zip(SYMBOLS, [*beta, *rho, variance**0.5], strict=True))


def errors_of(estimates: pd.DataFrame, truth: dict[str, float]) -> pd.DataFrame:
    """By prior and parameter. The paper reports the variance, whose posterior mean is mean² + sd² of the sd."""
    true = estimates["parameter"].map(truth)
    squared = estimates["mean"] ** 2 + estimates["sd"].fillna(0) ** 2 - true**2
    error = squared.where(estimates["parameter"] == "sd(x)", estimates["mean"] - true)
    found = pd.DataFrame({"bias": error, "mse": error**2}).groupby([estimates["method"], estimates["parameter"]]).mean()
    return found.assign(rms=found["mse"] ** 0.5)


def main(replications: int, floor_replications: int, threads: int | None, options: dict[str, int]) -> None:
    floor = None
    for number, (errors, printed) in enumerate(PAPER.items(), 1):
        models = {prior: designs.li_qiu_zhao(errors, prior).model for prior in "ABC"}
        _, simulate, truth = designs.li_qiu_zhao(errors)
        run = partial(study, simulate=simulate, truth={name: truth[name] for name in SYMBOLS}, seed=number, naive=False)
        if floor is None:  # it does not depend on the errors
            modes = {prior: partial(known_x, model) for prior, model in models.items()}
            floor = errors_of(run(modes, replications=floor_replications, threads=1).estimates, truth)["rms"]
        wall, cpu = time.perf_counter(), time.process_time()
        result = run(models, replications=replications, threads=threads, **options)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        ours, summary = errors_of(result.estimates, truth), result.summary()

        print(f"\n### Table {number}: {errors.replace('_', '-')} errors\n")
        print("| | " + " | ".join(f"{prior}: bias (paper) | RMS (paper) | floor" for prior in models) + " |")
        print("|---" * 10 + "|")
        for (name, symbol), row in zip(SYMBOLS.items(), printed, strict=True):
            cells = [symbol]
            for prior, bias, rms in zip(models, row[::2], row[1::2], strict=True):
                found = ours.loc[prior, name]
                cells += [f"{abs(found['bias']):.3f} ({bias:.3f})", f"{found['rms']:.3f} ({rms:.3f})"]
                cells.append(f"{floor[prior, name]:.3f}")
            print(f"| {' | '.join(cells)} |")
        failed, unconverged = summary.xs("x", level="parameter")[["failed", "unconverged"]].sum()
        print(
            f"\nOf {3 * replications:,} fits, {failed} failed and {unconverged} did not converge. They took "
            f"{cpu:.0f} s of CPU and {wall:.0f} s in all.\nThe 95% intervals cover {summary['coverage'].mean():.1%}.",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--floor-replications", type=int, default=3_000)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--paper-length", action="store_true", help="one chain of 15,000 sweeps, not until converged")
    asked = parser.parse_args()
    main(asked.replications, asked.floor_replications, asked.threads, PAPER_LENGTH if asked.paper_length else {})
