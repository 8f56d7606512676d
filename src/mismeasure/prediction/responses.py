"""A response's law in some rows, given their true values, at each of many states."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from scipy import special

from mismeasure.arrays import Floats
from mismeasure.bind.dataset import Dataset
from mismeasure.describe.description import Description
from mismeasure.plan.ordinal import Cut
from mismeasure.plan.parameters import States
from mismeasure.plan.planning import Plan
from mismeasure.prediction.discrete import binomial_quantiles, poisson_quantiles
from mismeasure.prediction.gamma import LEAST_DISPERSION, UnitGamma
from mismeasure.prediction.points import Uniforms
from mismeasure.prediction.residuals import Residual, log_spread
from mismeasure.results.predictor import Predictor

LARGEST_PREDICTOR = 300  # under a link: far past any real mean, but its square is finite


class Response:
    """Arrays broadcast to (state, row)."""

    def __init__(self, model: Description, plan: Plan, name: str, drawn: Floats) -> None:
        states = self.states = States(plan.problem, drawn)
        self.model, self.plan, self.name = model, plan, name
        self.predictor = Predictor(model, plan, name, drawn)
        self.residual = Residual(model, plan, name, states) if name in plan.regression.populations else None
        read = {parameter.name: parameter.read for parameter in plan.parameters}
        self.dispersion = read[key](states)[:, None] if (key := f"dispersion({name})") in read else None
        self.power = read[f"power({name})"](states)[:, None] if model.has_power else 1.0
        self.cuts = [each.read(states)[:, None] for each in plan.parameters if isinstance(each, Cut)]

    def means(self, rows: Dataset, true: Mapping[str, Floats]) -> Floats:
        """Of a binomial response, its chance; of an ordinal one, its latent response's."""
        eta, inverse_link = self.predictor.at(rows.design, rows.offset, true), self.predictor.inverse_link
        return eta if inverse_link is None else inverse_link(np.minimum(eta, LARGEST_PREDICTOR))

    def draw(self, rows: Dataset, true: Mapping[str, Floats], uniforms: Uniforms) -> tuple[Floats, Floats, Floats]:
        """Responses, and the means and variances of the laws that they are from."""
        means = self.means(rows, true)
        if self.model.family == "ordinal":
            u = uniforms("response")
            places = np.sum([below < u for below in self.chances_below(rows, true, uniforms)], axis=0, dtype=float)
            return places, places, 0 * places
        if self.residual is None:
            return self._from_family(means, rows, true, uniforms)
        normals = self.residual.normals(rows, true, uniforms)
        noise = sum(shift + sd * special.ndtri(uniforms(("noise", law))) for law, (shift, sd) in normals.items())
        return means + noise, means, np.asarray(sum(shift**2 + sd**2 for shift, sd in normals.values()))

    def chances_below(self, rows: Dataset, true: Mapping[str, Floats], uniforms: Uniforms) -> list[Floats]:
        """By cut point of an ordinal response."""
        assert self.residual is not None
        ((shift, sd),) = self.residual.normals(rows, true, uniforms).values()
        centres, below = self.means(rows, true) + shift, special.expit if self.model.link == "logit" else special.ndtr
        return [below((cut - centres) / sd) for cut in self.cuts]

    def _from_family(
        self, means: Floats, rows: Dataset, true: Mapping[str, Floats], uniforms: Uniforms
    ) -> tuple[Floats, Floats, Floats]:
        dispersion, u = self.dispersion, uniforms("response")
        if dispersion is not None:
            growth = np.exp(2 * log_spread(self.plan, self.name, self.states, rows, true))
            dispersion = np.maximum(dispersion * growth, LEAST_DISPERSION)
        if self.model.family in ("bernoulli", "binomial"):
            trials = np.ones(1) if rows.trials is None else rows.trials
            chances, variances = means, trials * means * (1 - means)
            if dispersion is not None:
                shapes = (np.maximum(each / dispersion, 1e-12) for each in (means, 1 - means))
                chances = special.betaincinv(*shapes, uniforms("mixing"))
                variances = variances * (1 + trials * dispersion) / (1 + dispersion)
            return binomial_quantiles(u, trials, chances), trials * means, variances
        if dispersion is None:
            return poisson_quantiles(u, means), means, means
        factor = UnitGamma(dispersion, self.power)
        if self.model.family == "gamma":
            return means * factor.at(u), means, factor.variance * means**2
        return poisson_quantiles(u, means * factor.at(uniforms("mixing"))), means, means + dispersion * means**2
