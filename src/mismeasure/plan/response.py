"""The regression equations."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.bind.dataset import Dataset
from mismeasure.describe.description import Description
from mismeasure.describe.laws import Gaussian
from mismeasure.describe.measurement import Replicates
from mismeasure.errors import DataError, ModelError
from mismeasure.plan.correlated import add_correlated_laws, add_inverse_wishart, innovations
from mismeasure.plan.family import add_dispersion, add_family
from mismeasure.plan.features import Features
from mismeasure.plan.forms import Form
from mismeasure.plan.laws import Noise, add_known_law
from mismeasure.plan.layout import Layout
from mismeasure.plan.linked_target import linked_target
from mismeasure.plan.occasions import tie_step
from mismeasure.plan.ordinal import add_ordinal
from mismeasure.plan.predictor import Regressors, Target
from mismeasure.plan.problem import Curve, VariablePlan
from mismeasure.plan.residual import ResidualLaw
from mismeasure.plan.response_spread import ResponseSpread, add_response_spread
from mismeasure.plan.scaling import Scaling, grid_step, rough_sd
from mismeasure.plan.structure import Population
from mismeasure.plan.true_value import Feature, TrueValue
from mismeasure.plan.values import Number
from mismeasure.priors import Fixed, InverseWishart

TIE_SD = 1e-4  # of the residual's sd: far too small to see, while a row's precision matrix stays well conditioned
AddSpread = Callable[[str, Floats], Form | None]  # to a response, given rough residuals


@dataclass(eq=False)
class Regression:
    equations: range = range(0)
    regressors: Regressors | None = None
    # By response; a population is only where there is a residual.
    populations: dict[str, Population] = field(default_factory=dict)
    units: dict[str, float] = field(default_factory=dict)
    spreads: dict[str, ResponseSpread] = field(default_factory=dict)  # of the part of its noise that is its own
    # Under an inverse-Wishart prior:
    scale: Floats | None = None
    loadings: list[list[Number]] = field(default_factory=list)


def add_regression(layout: Layout, model: Description, data: Dataset, features: Features) -> Regression:
    regressors, first = Regressors(data.design, features), len(layout.equations)
    offset = np.zeros(len(data.index)) if data.offset is None else data.offset
    seen = np.ones(len(offset), bool)
    for response in data.responses.values():
        seen &= np.isfinite(response)
    for name in model.measured_responses:
        units = data.readings[name].units
        leads = np.ones(len(seen), bool) if units is None else units.leads
        if (lacking := leads & ~seen).any():
            problem = f"beside the measured response {name!r}, no row can lack another response."
            raise DataError(problem, next(iter(data.responses)), data.index[lacking].tolist())
        seen &= leads
    add = _add_additive if model.link == "identity" else _add_ordinal if model.family == "ordinal" else _add_linked
    latent = {
        response: features.true_values[name].feature(model.measured_terms[response].log_base)
        for name, response in model.measured_responses.items()
    }
    regression = Regression(regressors=regressors, spreads=dict.fromkeys(model.response_names, ResponseSpread()))

    def add_spread(name: str, rough: Floats) -> Form | None:
        regression.spreads[name] = add_response_spread(layout, model, data, regressors, seen, name, rough)
        return regression.spreads[name].form

    add(layout, model, data, latent, regressors, offset, seen, regression, add_spread)
    regression.equations = range(first, len(layout.equations))
    return regression


def _add_additive(
    layout: Layout,
    model: Description,
    data: Dataset,
    latent: dict[str, Feature],
    regressors: Regressors,
    offset: Floats,
    seen: Floats,
    regression: Regression,
    add_spread: AddSpread,
) -> None:
    assert model.residual is not None
    names, is_normal = model.response_names, isinstance(model.residual, Gaussian)
    means, forms, noises, residuals = [], [], [], []
    own_parts: list[Floats] = []  # of the residuals: what those before them do not explain
    for name in names:
        if name in latent:
            feature, centre = latent[name], float(offset.mean())
            scaling = Scaling(feature.scaling.centre - centre, feature.scaling.unit)
            known = (offset - centre) / scaling.unit
            response, outcome = feature.form, feature.proxy - known
        else:
            scaling, known = Scaling.of((data.responses[name] - offset)[seen]), np.zeros(len(seen))
            outcome = np.where(seen, scaling.apply(data.responses[name] - offset), 0)
            response = Form.of(column=outcome)
        label = f"{name} ~ " if len(names) > 1 else ""
        mean, rough = regressors.add_predictor(layout, Target(scaling, outcome, seen), label)
        means.append(mean + Form.of(column=known) if known.any() else mean)
        forms.append(means[-1] - response)
        step = _tie_step(model, data, regressors.features, name) / scaling.unit
        # Limits that many rows share are no sign of rounding.
        is_value = data.readings[model.measured_terms[name].variable].limit[seen] == 0 if name in latent else True
        residuals.append(rough[seen])
        own_parts.append(_unexplained(rough, own_parts, seen))
        # A normal law is sized by the whole residual, and any other by its own part.
        sizing = (rough if is_normal else own_parts[-1])[seen]
        noises.append(_residual_noise(model, name, scaling.unit, outcome[seen], sizing, step, is_value))
    if len(names) > 1 and any(layout.prior_of(noise.name("sd")) == Fixed(0) for noise in noises):
        raise ModelError(
            "With several responses no residual sd can be fixed at 0: its correlations would mean nothing."
        )
    if isinstance(prior := model.priors.get("cov"), InverseWishart):
        blends, regression.scale, regression.loadings = add_inverse_wishart(layout, prior, noises, np.array(residuals))
    else:
        blends = add_correlated_laws(layout, [model.residual] * len(names), noises, data.residual_on)
    spreads = list(map(add_spread, names, own_parts))
    for (law, form), spread in zip(innovations(forms, blends), spreads, strict=True):
        layout.add_additive(form, law, seen, spread=spread)
    for k, (name, mean, blend, noise) in enumerate(zip(names, means, blends, noises, strict=True)):
        earlier = tuple(filter(None, spreads[:k]))
        regression.populations[name] = Population(mean, blend, regressors, spread=spreads[k], earlier_spreads=earlier)
        regression.units[name] = noise.unit


def _unexplained(residuals: Floats, others: list[Floats], seen: Floats) -> Floats:
    if not others:
        return residuals
    return residuals - np.linalg.lstsq(np.transpose(others)[seen], residuals[seen], rcond=None)[0] @ np.array(others)


def _tie_step(model: Description, data: Dataset, features: Features, name: str) -> float:
    """Of a response's replicates, if they are on its own scale."""
    if not isinstance(model.measured.get(name), Replicates):
        return 0.0
    true_value = features.true_values[name]
    readings, exact = map(true_value.scaling.apply, (data.readings[name].values.T, true_value.exact))
    return true_value.scaling.unit * tie_step(readings, true_value.first, exact)


def _residual_noise(
    model: Description,
    name: str,
    unit: float,
    outcome: Floats,
    residuals: Floats,
    step: float = 0.0,
    is_value: Any = True,
) -> Noise:
    guess = rough_sd(residuals)
    if guess < 1e-10 and not model.measured:
        raise DataError("the covariates give the response exactly, so it has no residual.", name)
    guess = max(guess, 1e-3 if name in model.measured_responses.values() else 1e-8)
    least_sd = min(max(grid_step(outcome[is_value]) / math.sqrt(12), step / 2), 0.7 * guess)
    return Noise(
        name, "", unit, len(outcome), guess, len(outcome) / 2, 1, least_sd, bool(model.measured), rough=residuals
    )


def _add_ordinal(
    layout: Layout,
    model: Description,
    data: Dataset,
    latent: dict[str, Feature],
    regressors: Regressors,
    offset: Floats,
    seen: Floats,
    regression: Regression,
    add_spread: AddSpread,
) -> None:
    ((name, categories),), residual = data.responses.items(), ResidualLaw(model.residual, data.residual_on, True)
    spread = partial(add_spread, name, np.ones(len(seen)))
    form, law = add_ordinal(layout, model, residual, data.levels, categories, regressors, offset, seen, spread)
    regression.populations[name], regression.units[name] = Population(form, {law: 1.0}), 1.0


def _add_exponential(
    layout: Layout, response: TrueValue, predictor: Form, start: Floats, seen: Floats, residual_sd: float
) -> Form:
    """An equation is linear in its true response, so exp(predictor) is a curve of one more unknown, tied to it."""
    if any(piece.function for piece in predictor.pieces):
        raise ModelError(
            f"Under the log link, the measured response {response.name!r} needs terms that are linear in the measured "
            f"covariates. For a curve, write log({response.name}) as the response, or use the gamma family."
        )
    variable = layout.add_variable(VariablePlan(start[response.first], response.behind, is_predictor=True))
    tie = predictor - Form.of(variable=variable)
    layout.add_additive(tie, add_known_law(layout), seen / (TIE_SD * residual_sd) ** 2)
    return Form.of(variable=variable, curve=Curve("exp", 0.0, 1.0))


def _add_linked(
    layout: Layout,
    model: Description,
    data: Dataset,
    latent: dict[str, Feature],
    regressors: Regressors,
    offset: Floats,
    seen: Floats,
    regression: Regression,
    add_spread: AddSpread,
) -> None:
    (name,) = model.response_names
    feature = latent.get(name)
    y = data.responses[name] if feature is None else feature.scaling.undo(feature.proxy)
    # A continuous response has units, which the log link turns into a constant.
    unit = float(np.abs(y[seen]).mean()) if model.family in ("gaussian", "gamma") else 1.0
    y, trials = np.where(seen, y / unit, 1), np.ones(len(y)) if data.trials is None else np.where(seen, data.trials, 1)
    centred = offset - offset.mean()
    linked, precision, level = linked_target(model, y, trials, centred, seen)
    scaling = Scaling(math.log(unit) - float(offset.mean()))
    form, residuals = regressors.add_predictor(layout, Target(scaling, linked - centred, seen, precision, level))
    form += Form.of(column=centred)
    anchors, regression.units[name] = linked if model.measured else linked - residuals, unit
    if model.residual is not None:
        rough = y - np.exp(linked - residuals)
        noise = _residual_noise(model, name, unit, y[seen], rough[seen])
        law = ResidualLaw(model.residual, data.residual_on).add(layout, noise)
        spread = add_spread(name, rough)
        if feature is None:
            layout.add_additive(form, law, seen, outcome=y, link="log", anchors=anchors, spread=spread)
        else:
            response = (feature.form.times(feature.scaling.unit) + Form.of(feature.scaling.centre)).times(1 / unit)
            true_value = regressors.features.true_values[model.measured_terms[name].variable]
            form = _add_exponential(layout, true_value, form, linked - residuals, seen, noise.guess)
            layout.add_additive(form - response, law, seen, spread=spread)
        regression.populations[name] = Population(form, {law: 1.0}, regressors, spread=spread)
        return
    if feature is not None:
        # The gamma density of log(y) at eta is that of 1 at eta - log(y).
        (piece,) = (each for each in feature.form.pieces if each.curve)
        assert piece.curve is not None
        log_y = Form.of(piece.curve.rate, variable=piece.variable)
        form -= log_y + Form.of(piece.curve.origin + math.log(feature.scaling.unit / unit))
        y, anchors = np.ones(len(y)), np.zeros(len(y))
    log_scale, spread = add_dispersion(layout, model, residuals[seen], trials), None
    if log_scale is not None:  # on the link's scale, residuals say little of how a dispersion changes
        spread = add_spread(name, np.ones(len(y)))
    add_family(layout, model, form, seen, log_scale, outcome=y, trials=trials, anchors=anchors, spread=spread)
