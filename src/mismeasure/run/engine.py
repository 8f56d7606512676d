"""The build of the engine that suits this processor. MISMEASURE_ENGINE=baseline or avx2 overrides the choice."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from mismeasure._cpu import runs_avx2

BUILDS = ("avx2", "baseline") if runs_avx2() and find_spec("mismeasure._engine_avx2") else ("baseline",)
BUILD = os.environ.get("MISMEASURE_ENGINE") or BUILDS[0]
if BUILD not in BUILDS:
    raise ImportError(f"MISMEASURE_ENGINE is {BUILD!r}, but this machine can run only {' or '.join(BUILDS)}.")

if TYPE_CHECKING:
    from mismeasure import _engine_baseline as engine
else:
    engine = import_module(f"mismeasure._engine_{BUILD}")

__all__ = ["BUILD", "engine"]
