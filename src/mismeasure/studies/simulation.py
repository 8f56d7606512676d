"""Draws a data set from a model's description, and from parameters named as a fit reports them.

Checkpoints recognise a design by the data that it makes, so the order of the draws must never change.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from mismeasure.arrays import Floats
from mismeasure.bind.coder import Coder
from mismeasure.bind.columns import ColumnBuilder
from mismeasure.bind.dataset import Design, Readings
from mismeasure.bind.designs import full_rank, with_main_effects
from mismeasure.bind.sources import Column
from mismeasure.bind.structure import with_population
from mismeasure.bind.units import find_units, varying
from mismeasure.describe.defaults import resolve
from mismeasure.describe.description import Description
from mismeasure.describe.families import FAMILIES, is_count
from mismeasure.describe.measurement import Berkson, is_assigned
from mismeasure.errors import ModelError
from mismeasure.plan.family import OVERDISPERSED
from mismeasure.prediction.gamma import LEAST_DISPERSION, UnitGamma
from mismeasure.priors import Normal
from mismeasure.results.predictor import INVERSE_LINKS
from mismeasure.studies.categories import categories
from mismeasure.studies.ingredients import Ingredients
from mismeasure.studies.measuring import Measuring, correlated


def simulate(model: Description, parameters: Any, covariates: Any, seed: Any, noise: Any) -> pd.DataFrame:
    for response in model.parsed.responses:
        if not (response.is_column or (response.log_base and FAMILIES[model.family].continuous)):
            raise ModelError(f"simulate cannot solve the response {response} for a column.")
    given = Ingredients(model, parameters, covariates, seed, noise)
    with np.errstate(all="ignore"):
        columns = _Simulation(model, given).columns()
    given.refuse_unused()
    for name, values in columns.items():
        if isinstance(values, np.ndarray):
            given.refuse(np.isinf(values), name, "the parameters make these values overflow.")
    return given.frame(columns)


class _Simulation:
    def __init__(self, model: Description, given: Ingredients) -> None:
        self.model, self.given = model, given
        exact = (column for side in model.right_sides for factor in side.factors for column in factor.columns)
        labels = (each.by for each in model.measured.values() if each.by)
        self.table = given.table((column for column in exact if column not in model.measured), labels)
        self.units = {name: find_units(self.table, each.by) for name, each in model.measured.items()}
        self.measuring = Measuring(model, given, self.units)
        self.true: dict[str, Floats] = {}

    def columns(self) -> dict[str, Column]:
        model, measuring = self.model, self.measuring
        naive = self._assigned_or_arbitrary()
        builder = Coder.of(model, self.table, naive).builder(self.table)
        for name in model.measured_covariates:
            measurement = model.measured[name]
            values = naive[name] if is_assigned(measurement) else self._population(name, builder, naive[name])
            self.true[name] = measuring.berkson(name, values) if isinstance(measurement, Berkson) else values
            if not is_assigned(measurement):
                naive = naive | {name: measuring.read(name, values)}
        # center, scale and poly take their constants from the readings, as they will in a fit.
        responses = self._responses(Coder.of(model, self.table, naive).builder(self.table))
        for name in model.measured_responses:
            self.true[name] = np.asarray(responses.pop(name))
            measuring.read(name, self.true[name])
        return {**responses, **measuring.columns, **{f"true({name})": values for name, values in self.true.items()}}

    def _assigned_or_arbitrary(self) -> dict[str, Floats]:
        """Which columns a population has does not depend on the readings, so any will do that are not collinear."""
        values, rng = {}, np.random.default_rng(0)
        for name in self.model.measured_covariates:
            measurement, units = self.model.measured[name], self.units[name]
            values[name] = rng.uniform(1, 2, len(units.labels))[units.codes]
            if is_assigned(measurement):
                values[name] = self.given.by_row(column := measurement.columns[0])
                self.given.refuse(varying(units, values[name]), column, "a unit must have one assigned value.")
        return values

    def _population(self, name: str, builder: ColumnBuilder, naive: Floats) -> Floats:
        model, given, units = self.model, self.given, self.units[name]
        if isinstance(prior := model.latent.get(name), Normal):
            return given.rng.normal(prior.mean, prior.sd, len(units.labels))[units.codes]
        shared = units if model.measured[name].by else None
        readings = Readings(naive[:, None], naive, np.zeros(given.rows), None, None, shared, naive, None)
        readings, latent = with_population(model, builder, name, readings, self.units), model.population(name)
        assert readings.structure is not None and latent is not None
        subject = f"log({name})" if model.is_logged(name) else name
        mean, sd = self._predictor(readings.structure, f"{subject} ~ "), np.full(1, given.size(f"sd({subject})"))
        if readings.spread is not None:
            sd = sd * self._linear_spread(readings.spread, subject)
        values = mean + sd * given.standard(latent.law, "", subject, units.firsts)[units.codes]
        return np.exp(values) if model.is_logged(name) else values

    def _linear_spread(self, design: Design, subject: str) -> Floats:
        """What multiplies a typical row's sd."""
        exact = [name for name in design.names if name not in design.measured]
        slopes = [
            0 if name == "Intercept" else self.given.values([f"spread({subject}) ~ {name}"], 0)[0] for name in exact
        ]
        logs = design.exact @ np.array(slopes, dtype=float)
        return np.exp(logs - logs.mean())

    def _predictor(self, design: Design, label: str, has_intercept: bool = True) -> Floats:
        """A smooth that is given a number is a straight line."""
        curves = [name for name in design.smooths if self.given.is_curve(label + name)]
        asked = [name for name in design.names if name not in curves and (has_intercept or name != "Intercept")]
        coefficients = dict.fromkeys(design.names, 0.0)
        coefficients.update(zip(asked, self.given.values([label + name for name in asked]), strict=True))
        total = design.exact @ np.array([value for name, value in coefficients.items() if name not in design.measured])
        for name, node in design.measured.items():
            column = node.evaluate(self.true)
            self.given.refuse(~np.isfinite(column), name, "the term is infinite or undefined at the true values drawn.")
            total = total + coefficients[name] * column
        for name in curves:
            smooth = design.smooths[name]
            weights = np.ones(len(total)) if smooth.multiplier is None else smooth.multiplier
            rows = weights != 0  # a group's curve need not be defined in other groups' rows
            total[rows] += weights[rows] * self.given.curve(label + name, smooth.argument.evaluate(self.true)[rows])
        return total

    def _responses(self, builder: ColumnBuilder) -> dict[str, Column]:
        """By column."""
        model, side, names = self.model, self.model.parsed.right_side, self.model.response_names
        terms, added = with_main_effects(side.terms, builder)
        columns, offset = builder.build(terms), sum(builder.values[each] for each in side.offsets)
        design, resolved = full_rank(columns, added) if added else columns.design(columns.names), resolve(model)
        spreads = {name: self._linear_spread(design, name) if resolved.has_exact_spread else 1.0 for name in names}
        if model.family == "ordinal":
            error = spreads[names[0]] * self._latent_error(resolved)
            latent = self._predictor(design, "", has_intercept=False) + offset + error
            return {names[0]: categories(self.given, latent)}
        inverse = np.asarray if resolved.link == "identity" else INVERSE_LINKS[str(resolved.link)]
        etas = {name: self._predictor(design, f"{name} ~ " if len(names) > 1 else "") + offset for name in names}
        means = {name: inverse(eta) for name, eta in etas.items()}
        for name, mean in means.items():
            self.given.refuse(~np.isfinite(mean), name, "the parameters make the mean overflow.")
        if model.family == "gaussian":
            drawn = {name: means[name] + residual for name, residual in self._residuals(spreads).items()}
        else:
            drawn = {name: self._family(resolved, mean, spreads[name]) for name, mean in means.items()}
        for name in model.measured_responses:
            units = self.units[name]
            drawn = {response: values[units.firsts[units.codes]] for response, values in drawn.items()}
        return {
            each.columns[0]: each.log_base ** drawn[each.name] if each.log_base else drawn[each.name]
            for each in model.parsed.responses
        }

    def _latent_error(self, resolved: Description) -> Floats:
        """Of an ordinal response. Only a learned law or a spline spread gives it an sd of its own."""
        (name,), given, law = resolved.response_names, self.given, resolved.residual
        sizes = self._sizes(f"sd({name})", None if law else 1) if law or resolved.spread == "spline" else 1
        return sizes * (
            given.rng.logistic(size=given.rows) if resolved.link == "logit" else given.standard(law, "", name)
        )

    def _residuals(self, spreads: Mapping[str, Floats | float]) -> Mapping[str, Floats]:
        model, given, names = self.model, self.given, self.model.response_names
        correlations = {pair: given.values([f"corr({', '.join(pair)})"]) for pair in combinations(names, 2)}
        own = {name: spreads[name] * given.standard(model.residual, "", name) for name in names}
        standard = correlated(own, correlations)
        residuals = {name: self._sizes(f"sd({name})") * values for name, values in standard.items()}
        if model.variance_ratio is not None:
            if not self.measuring.sds:
                raise ModelError("variance_ratio needs one equal error bar in every row.")
            (sds,) = self.measuring.sds.values()
            residuals[names[0]] += given.rng.normal(0, model.variance_ratio**0.5 * sds)
        return residuals

    def _sizes(self, parameter: str, default: float | None = None) -> Floats:
        """By row: it may be a function of the true covariates."""
        true = [self.true[name] for name in self.model.measured if name in self.model.measured_covariates]
        return self.given.sizes(parameter, *true, default=default)

    def _family(self, model: Description, mean: Floats, spread: Floats | float) -> Floats:
        (name,), rng, default = model.response_names, self.given.rng, 0 if model.family in OVERDISPERSED else None
        dispersion = spread**2 * self._sizes(f"dispersion({name})", default) if model.dispersion else np.zeros(1)
        if model.family in ("bernoulli", "binomial"):
            trials = self.given.by_row(model.trials or 1.0)
            self.given.refuse(~is_count(trials - 1), str(model.trials), "trials must be a whole number, 1 or more.")
            if dispersion.any():  # two trials of a beta-binomial have correlation 1 / (1 + a + b)
                a, b = np.maximum([mean, 1 - mean], np.finfo(float).tiny) / np.maximum(dispersion, LEAST_DISPERSION)
                mean = rng.beta(a, b, len(mean))
            return rng.binomial(trials.astype(np.int64), mean)
        if dispersion.any():
            factor = UnitGamma(dispersion, self.given.values([f"power({name})"], 1) if model.has_power else 1)
            mean = mean * factor.of(rng.gamma(factor.shape))
        if model.family == "gamma":
            return mean
        self.given.refuse(mean > 1e18, name, "the parameters make the mean overflow.")
        return rng.poisson(mean)
