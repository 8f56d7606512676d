"""The options of a run."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from mismeasure.errors import ModelError

MOST_STORED = 500_000_000  # numbers, which is 4 GB
LIMITS = {"chains": (1, 1_000), "draws": (1, 10**8), "warmup": (0, 10**8), "threads": (1, 1_024)}


@dataclass(frozen=True)
class Options:
    seed: int | None = None
    chains: int = 4
    draws: int | None = None
    warmup: int | None = None
    threads: int | None = None
    progress: bool | None = None
    sampler: str | None = None

    def __post_init__(self) -> None:
        for name, (least, most) in LIMITS.items():
            value = getattr(self, name)
            if value is not None or name == "chains":
                require_whole(name, value, least, most)
        if self.sampler not in (None, "brown"):
            raise ModelError(f"sampler must be None or 'brown', not {self.sampler!r}.")
        if self.seed is None:
            object.__setattr__(self, "seed", np.random.SeedSequence().entropy)
        elif not (_is_whole(self.seed) and self.seed >= 0):
            raise ModelError(f"seed must be a whole number, 0 or more, not {self.seed!r}.")

    def stream(self, *purpose: int) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.seed, spawn_key=purpose)


def require_whole(name: str, value: Any, least: int, most: int) -> None:
    if not (_is_whole(value) and least <= value <= most):
        raise ModelError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")


def _is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)
