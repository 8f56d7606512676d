"""What a trend needs of a model of the mean."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mismeasure.arrays import Floats, Integers
from mismeasure.errors import ModelError
from mismeasure.results.estimate import Estimate
from mismeasure.run.options import Options

DRAWS = 4_000  # of a trend, in all chains together
BATCH = 1 << 17  # numbers at a time, so that draws times rows are never stored
WEIGHTS = 100  # what a seed is used for, clear of the engine's purposes


@dataclass(frozen=True, eq=False)
class Profile:
    """Along one covariate."""

    mean: pd.DataFrame
    spread: pd.DataFrame | None
    columns: Floats  # (point, column) of the trend's design
    is_curve: bool  # or separate levels
    rows: tuple[ArrayLike, Floats] | None = None  # the data, where no other covariate moves them off the mean

    def table(self, of: str) -> pd.DataFrame:
        if (table := self.mean if of == "mean" else self.spread) is None:
            raise ModelError("The trend of a fit has no spread of its own.")
        return table


class Mean:
    kind: str
    response: str
    covariates: list[str]
    estimate: Estimate | None = None  # of the chains behind it, unless it is drawn directly

    def in_words(self) -> str:
        raise NotImplementedError

    def along(self, name: str, at: ArrayLike | None, prob: float) -> Profile:
        raise NotImplementedError


def draws_a_chain(options: Options) -> int:
    return options.draws or max(DRAWS // options.chains, 250)


def batches(draws: int, size: int, least: int = 1) -> Iterator[Integers]:
    """The draws' numbers, for draws of `size` numbers each."""
    step = max(BATCH // size, least)
    return (np.arange(first, min(first + step, draws)) for first in range(0, draws, step))
