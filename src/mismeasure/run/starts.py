"""Dispersed starting states, so that chains which agree have really found the same posterior."""

from __future__ import annotations

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.plan.planning import Plan
from mismeasure.plan.problem import AtomsPlan, MixturePlan, ScalePrior, StudentTPlan, UrnPlan
from mismeasure.plan.scale_priors import fixed_log_scale

SPREAD = 3.0  # rough posterior sds
SCALE_SPREAD = 0.3  # more on each log scale, whose guesses are cruder


def starting_state(plan: Plan, rng: np.random.Generator) -> Floats:
    problem, state = plan.problem, np.zeros(plan.state_size)
    scales = len(problem.scale_priors)
    offsets = rng.normal(size=problem.dimension) @ plan.laplace.axes
    # Where the data say little, three of the prior's own sds would be absurd.
    spreads = np.minimum(SPREAD, 1 / np.linalg.norm(plan.laplace.axes, axis=0))
    state[: problem.dimension] = plan.laplace.centre + spreads * offsets
    state[:scales] = plan.laplace.centre[:scales] + SCALE_SPREAD * rng.normal(size=scales)
    own = state[problem.dimension :]
    for law in problem.laws:
        if isinstance(law, StudentTPlan):
            own[law.df] = 2 + np.exp(_log_start(law.excess_prior, rng.uniform(0, 3)))
        if isinstance(law, MixturePlan):
            weights = rng.uniform(0.2, 1, law.atoms) * (0.5 ** np.arange(law.atoms) if law.is_process else 1)
            own[law.log_weights] = np.log(weights / weights.sum())
        if isinstance(law, UrnPlan):
            own[law.shares] = rng.uniform(0.2, 0.8, law.atoms // law.sides)
            own[law.log_bandwidths] = _log_start(
                law.bandwidth_prior, law.bandwidth_prior.log_unit + rng.normal(0.5, 0.5)
            )
        if isinstance(law, AtomsPlan):
            own[law.locations] = rng.normal(0, 0.7, law.atoms)
            own[law.log_widths] = _log_start(law.width_prior, rng.normal(-0.5, 0.2, law.atoms))
            own[law.log_concentration] = _log_start(law.concentration_prior, 0.0)
    return state


def _log_start(prior: ScalePrior, if_free: float | Floats) -> float | Floats:
    return fixed_log_scale(prior) if prior.kind == "fixed" else if_free
