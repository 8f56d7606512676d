"""The sandwich's processor time against the number of rows, with default settings: python bench/sandwich.py"""

import sys
import time

import numpy as np

import mismeasure as mm

ROWS = (1_000, 10_000, 100_000)
MOST_GROWTH = 1.15  # the power of the rows that time may grow as, over the last step
CASES = {
    "continuous": {"formula": "y ~ x"},
    "continuous, fixed": {"formula": "y ~ x", "covariates": "fixed"},
    "mixed, clustered": {"formula": "y ~ x + z + C(dose)", "cluster": "site"},
    "discrete": {"formula": "y ~ dose"},
}


def seconds(rows: int, case: dict[str, str]) -> float:
    rng = np.random.default_rng(rows)
    (x, z), dose = rng.normal(size=(2, rows)), rng.integers(4, size=rows)
    y = rng.normal(x + np.sin(2 * x) + z**2 + dose**2, np.exp(x / 3))
    data = {"y": y, "x": x, "z": z, "dose": dose, "site": np.arange(rows) // 10}
    start = time.process_time()
    assert mm.sandwich(data=data, seed=1, threads=1, progress=False, **case).converged
    return time.process_time() - start


if __name__ == "__main__":
    seconds(100, CASES["continuous"])  # loads what is imported late
    print(f"{'rows':20}{''.join(f'{rows:>10,}' for rows in ROWS)}   growth, target {MOST_GROWTH}")
    powers = []
    for name, case in CASES.items():
        times = [seconds(rows, case) for rows in ROWS]
        powers.append(np.log(times[-1] / times[-2]) / np.log(ROWS[-1] / ROWS[-2]))
        print(f"{name:20}{''.join(f'{each:8.2f} s' for each in times)}   {powers[-1]:.2f}", flush=True)
    sys.exit(int(max(powers) > MOST_GROWTH))
