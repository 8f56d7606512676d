"""Units: the engine sees every quantity centred and scaled."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mismeasure.arrays import Floats

WILD = 10  # robust sds from the median
SAMPLE = 20_000  # values, evenly spaced, are enough for a rough spread


@dataclass(frozen=True)
class Scaling:
    centre: float = 0.0
    unit: float = 1.0

    @staticmethod
    def of(values: Floats) -> Scaling:
        centre = float(values.mean())
        deviations = values - centre
        # Dividing first keeps the squares in range whatever the units.
        largest = float(np.abs(deviations).max())
        if largest <= 1e-14 * abs(centre):
            return Scaling(centre, abs(centre) or 1.0)
        deviations /= largest
        return Scaling(centre, largest * float(np.sqrt(deviations @ deviations / len(values))))

    def apply(self, values: Floats) -> Floats:
        return (values - self.centre) / self.unit

    def undo(self, scaled: Floats) -> Floats:
        return self.centre + self.unit * scaled


def tame(values: Floats) -> Floats:
    """Pull in wild values, which would otherwise set the units and with them the default priors."""
    sample = np.sort(values[:: 1 + len(values) // SAMPLE])
    low, median, high = sample[[len(sample) // 10, len(sample) // 2, -1 - len(sample) // 10]]
    reach = WILD * (high - low) / 2.563  # the distance between a normal's outer deciles
    return np.clip(values, median - reach, median + reach) if reach > 0 else values


def rough_sd(deviations: Floats) -> float:
    return float(np.sqrt(np.mean(tame(deviations) ** 2)))


def grid_step(values: Floats) -> float:
    """The step that values were rounded to, or 0. It is the typical gap beside a tie, so uneven grids count too."""
    distinct, repeats = np.unique(values, return_counts=True)
    tied = repeats > 1
    if len(distinct) < 2 or repeats[tied].sum() < 0.1 * len(values):
        return 0.0
    gaps = np.diff(distinct)
    nearest = np.minimum(np.r_[np.inf, gaps], np.r_[gaps, np.inf])
    return float(np.median(np.repeat(nearest[tied], repeats[tied])))
