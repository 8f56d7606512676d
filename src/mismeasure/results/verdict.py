"""Whether the chains converged, in words, and the likely cause if not."""

from __future__ import annotations

import numpy as np

from mismeasure.results.estimate import Estimate
from mismeasure.run.sampling import LEAST_ESS, R_HAT_BELOW


def verdict(estimate: Estimate) -> str:
    sample, found = estimate.sample, estimate.sample.diagnostics
    ess = np.minimum(found.ess_bulk, found.ess_tail)
    if sample.converged:
        return f"Converged: the largest R-hat is {np.nanmax(found.r_hat):.4f} and the least ESS {np.nanmin(ess):,.0f}."
    worst = int(sample.shortfall.argmax())
    return (
        f"Not converged: {estimate.names[worst]!r} has R-hat {found.r_hat[worst]:.3f} and ESS {ess[worst]:,.0f}, where "
        f"R-hat < {R_HAT_BELOW} and ESS >= {LEAST_ESS} are needed. {_likely_cause(estimate, found.r_hat[worst])}"
    )


def _likely_cause(estimate: Estimate, r_hat: float) -> str:
    if estimate.options.draws is not None:
        return "The run is probably too short: ask for more draws, or leave draws=None to run until it converges."
    if estimate.options.warmup is not None:
        return "The warm-up may be too short: leave warmup=None."
    if r_hat > 1.1 and any(law.kind == "mixture" for law in estimate.plan.problem.laws):
        return (
            "The chains explain the data with different mixtures, as ties or wild values can cause: check the data, or "
            "try StudentT() laws."
        )
    return "The data probably say little about it: give it a prior, simplify the model, or set a larger draws."
