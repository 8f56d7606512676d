"""A response's linear predictor in the user's units, at draws of the parameters."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from mismeasure.arrays import Floats
from mismeasure.bind.dataset import Design
from mismeasure.plan.parameters import States
from mismeasure.results.estimate import Estimate

INVERSE_LINKS = {
    "log": np.exp,
    "logit": special.expit,
    "probit": special.ndtr,
    "cloglog": lambda eta: -np.expm1(-np.exp(eta)),
}


class Predictor:
    """`coefficients` are by draw: of the design's columns, then of its smooths', then 1 for the offset."""

    def __init__(self, estimate: Estimate, response: str, draws: int) -> None:
        model, regression, design = estimate.model, estimate.plan.regression, estimate.data.design
        assert regression.regressors is not None
        label = f"{response} ~ " if len(model.response_names) > 1 else ""
        states, unit = States(estimate.plan.problem, estimate.thinned(draws)), 1.0
        read = {parameter.name: parameter.read for parameter in estimate.plan.parameters}
        self.inverse_link = INVERSE_LINKS.get(str(model.link))
        if model.family == "ordinal":  # its mean is that of the latent response, which has no intercept
            self.inverse_link, read["Intercept"] = None, lambda states: states.of(0.0)
        elif self.inverse_link is None:
            unit = regression.units[response]
        self.smooths = {name: regression.regressors.smooths[label + name] for name in design.smooths}
        self.coefficients = np.column_stack(
            [read[label + name](states) for name in design.names]
            + [unit * smooth.draws(states) for smooth in self.smooths.values()]
            + [states.of(1.0)]
        )

    def columns(self, design: Design, offset: Floats | None, true: Mapping[str, Any]) -> Floats:
        """On a new first axis. True values broadcast against the rows."""
        columns = [*design.columns(true)]
        for name, smooth in self.smooths.items():
            term = design.smooths[name]
            columns += [*smooth.columns(np.atleast_1d(term.argument.evaluate(true)), term.multiplier)]
        return np.array(np.broadcast_arrays(*columns, np.zeros(len(design.exact)) if offset is None else offset))
