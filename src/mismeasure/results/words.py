"""A fitted model in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from mismeasure.bind.dataset import Readings
from mismeasure.describe.description import Description
from mismeasure.describe.laws import DP, Gaussian, Law, Mixture, SplineDensity, StudentT, WeightedDP
from mismeasure.describe.measurement import Berkson, Known, Measurement, Proxy, Replicates, SpreadPrior
from mismeasure.priors import Normal
from mismeasure.results.estimate import Estimate

SPREADS: dict[str | None, str] = {"constant": "with constant spread", "spline": "with a spread that is a spline in it"}
SHIFTS = {
    True: " Occasions have shifts that sum to zero.",
    "first": " Occasions after the first have shifts.",
    False: "",
}


def model_in_words(estimate: Estimate) -> Iterator[str]:
    model, data = estimate.model, estimate.data
    yield _response(estimate)
    for name, readings in data.readings.items():
        yield " ".join([_readings(name, model.measured[name]), *_special_rows(name, model.measured[name], readings)])
        if name in model.latent:
            yield _population(model, name, readings)
    for group in model.error_groups:
        if group.learned:
            yield f"The errors of {listed(group.names)} on one occasion have learned correlations."
    for pair, link in model.given_links.items():
        kind = "covariance" if link.is_covariance else "correlation"
        yield f"The errors of {' and '.join(pair)} have {kind} {link.value}."
    if len(model.measured) > 1 and [len(group.names) for group in model.error_groups] != [len(model.measured)]:
        yield f"{'Other errors' if model.error_groups else 'The errors'} are taken to be independent of each other."
    dropped = f"; dropped {counted(data.dropped, 'row')} with missing values" if data.dropped else ""
    yield " ".join([f"Data: {counted(len(data.index), 'row')}{dropped}.", *data.notes])


def priors_in_words(estimate: Estimate) -> Iterator[str]:
    names_by_prior: dict[str, list[str]] = {}
    for parameter in estimate.plan.parameters:
        names_by_prior.setdefault(parameter.prior, []).append(parameter.name)
    for prior, names in names_by_prior.items():
        yield f"{listed(names)}: {prior}."


def listed(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _response(estimate: Estimate) -> str:
    model, event = estimate.model, estimate.data.event
    names = model.response_names
    text = f"Response: {names[0]} is {model.family.replace('_', ' ')}, with {model.link} link"
    if model.family == "ordinal":
        link = f"{model.link} link" if model.residual is None else "a flexible link"
        text = f"Response: {names[0]} is ordinal, with levels {listed(estimate.data.levels)} from lowest up and {link}"
    if model.trials is not None:
        text += f", out of {model.trials}"
    has_noise = model.residual is not None or f"dispersion({names[0]})" in estimate.names
    if model.family in ("poisson", "binomial") and has_noise:
        text += ", and may be overdispersed"
    if model.has_power:
        text += ", generalised by a power so that its shape may differ"
    subject = "; its residual"
    if len(names) > 1:
        text = f"Responses: {listed(names)} are gaussian, with correlated residuals"
        subject = "; what each adds to those before it"
    if model.residual is not None:
        text += f"{subject} is {_law(model.residual)}" + f" on {listed(model.residual_on)}" * bool(model.residual_on)
    has_noise |= model.family == "ordinal"
    if (
        has_noise
        and model.spread == "spline"
        and (covariates := model.measured_covariates or list(estimate.data.spread_on))
    ):
        text += f", with a spread that is a spline in {listed(covariates)}"
    elif has_noise and model.has_exact_spread:
        text += ", with a log spread that is linear in the exact terms"
    if model.variance_ratio is not None:
        text += f", plus an error with {model.variance_ratio:g} times the variance of the covariate's"
    return text + ("." if event is None else f". The event is {event!r}.")


def _readings(name: str, measurement: Measurement) -> str:
    columns = listed(measurement.columns)
    name = f"the true {name}"
    if measurement.error_scale:
        columns, name = listed([f"log({column})" for column in measurement.columns]), f"the log of {name}"
    match measurement:
        case Replicates():
            several = len(measurement.columns) > 1
            return (
                f"Readings: {columns} {'are' if several else 'is'} {name} plus an error that is "
                f"{_law(measurement.error)}, {SPREADS[measurement.variance]}.{SHIFTS[several and measurement.shift]}"
            )
        case Proxy():
            return f"Readings: {columns} is a line in {name} plus an error that is {_law(measurement.error)}."
        case Known(reliability=None):
            return f"Readings: {columns} is {name} plus a normal error with {_sd(measurement.sd)}."
        case Known():
            return f"Readings: {columns} is {name} plus a normal error, with reliability {measurement.reliability:g}."
    assert isinstance(measurement, Berkson)
    text = (
        f"Readings: {name} is its assigned value plus a normal Berkson error with {_sd(measurement.sd)}. {columns} is"
    )
    if measurement.classical_sd is None:
        return f"{text} the assigned value."
    return f"{text} the assigned value plus a normal error with {_sd(measurement.classical_sd)}."


def _sd(sd: object) -> str:
    if isinstance(sd, tuple):
        return f"{_sd(sd[0])} below the reading and {_sd(sd[1])} above"
    return "an unknown sd" if isinstance(sd, SpreadPrior) else f"sd {sd}" if isinstance(sd, str) else f"sd {sd or 0:g}"


def _special_rows(name: str, measurement: Measurement, readings: Readings) -> Iterator[str]:
    noun, leads = "row", np.ones(len(readings.naive), bool)
    if readings.units is not None:
        noun, leads = "unit", readings.units.leads
        yield f"Rows with the same {measurement.by} share one true value: {counted(int(leads.sum()), noun)}."
    if isinstance(measurement, Known) and measurement.has_limits:
        upper, lower = (int((readings.limit == side).sum()) for side in (1, -1))
        detections = int((np.isfinite(readings.values[:, 0]) | np.isfinite(readings.exact)).sum()) - upper - lower
        limits = f"{counted(upper, 'upper limit')}, {counted(lower, 'lower limit')}"
        yield f"It has {limits} and {counted(detections, 'detection')}."
    if isinstance(measurement, Known | Berkson) and isinstance(measurement.sd, SpreadPrior):
        yield "Without an instrument the data say little of that sd, and the estimates rest on its prior."
    if exact := int(np.isfinite(readings.exact).sum()):
        yield f"{name} is exact in {counted(exact, 'row')}."
    if unread := int((np.isnan(readings.naive) & leads).sum()):
        yield f"{name} has no reading in {counted(unread, noun)}, where it is imputed."


def _population(model: Description, name: str, readings: Readings) -> str:
    latent = model.latent[name]
    if isinstance(latent, Normal):
        return (
            f"True values: each {name} has the fixed prior {latent}, and no population is learned. "
            "If that prior is wider than the true values' spread, the slope is left uncorrected."
        )
    assert readings.structure is not None
    terms = [each for each in readings.structure.names if each != "Intercept"]
    subject = f"log({name})" if model.is_logged(name) else name
    if isinstance(model.measured[name], Berkson):
        subject = f"the assigned {subject}"
    mean = f"a mean that depends on {listed(terms)}" if terms else "one mean"
    spread = "" if readings.spread is None else f", with a spread that depends on {listed(readings.spread.names)}"
    return f"True values: {subject} is {_law(latent.law)}, about {mean}{spread}."


def _law(law: Law | WeightedDP | None) -> str:
    match law:
        case Gaussian():
            return "normal"
        case StudentT():
            return "Student t" + ("" if law.df is None else f" with {law.df:g} degrees of freedom")
        case Mixture():
            return f"a centred mixture of {law.k} normals"
        case WeightedDP():
            return f"a weighted Dirichlet process with {law.weights} weights"
        case SplineDensity():
            return "a mixture of B-splines"
    assert isinstance(law, DP)
    return "a centred Dirichlet-process mixture"
