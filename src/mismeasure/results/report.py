"""The printed result: the model in words, corrected estimates beside naive ones, and a verdict."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterator

import numpy as np
import pandas as pd

from mismeasure.describe.laws import DP, Gaussian, Law, Mixture, StudentT
from mismeasure.errors import first_few
from mismeasure.results.estimate import Estimate
from mismeasure.results.intervals import summarise
from mismeasure.results.verdict import verdict

WIDTH = 100
SHIFTS = {
    True: " Occasions have shifts that sum to zero.",
    "first": " Occasions after the first have shifts.",
    False: "",
}


def report(estimate: Estimate, naive: Estimate | None) -> str:
    sections = [
        "\n".join([estimate.model.formula, *map(_item, _model_in_words(estimate))]),
        "\n".join(["Priors", *map(_item, _priors_in_words(estimate))]),
        _table(estimate, naive),
        "\n".join(textwrap.fill(line, WIDTH) for line in _closing(estimate, naive)),
    ]
    return "\n\n".join(sections)


def _item(text: str) -> str:
    return textwrap.fill(text, WIDTH, initial_indent="  ", subsequent_indent="      ", break_on_hyphens=False)


def _model_in_words(estimate: Estimate) -> Iterator[str]:
    model, data = estimate.model, estimate.data
    response = f"Response: {model.response_name} is {model.family.replace('_', ' ')}, with {model.link} link"
    if model.trials is not None:
        response += f", out of {model.trials}"
    if model.family in ("poisson", "binomial") and f"dispersion({model.response_name})" in estimate.names:
        response += ", and may be overdispersed"
    if model.residual is not None:
        response += f"; its residual is {_law_in_words(model.residual)}"
    yield response + ("." if data.event is None else f". The event is {data.event!r}.")
    for name, readings in data.readings.items():
        measurement, terms = model.measured[name], [each for each in readings.structure.names if each != "Intercept"]
        yield (
            f"Readings: {', '.join(readings.columns)} are {name} plus an error that is "
            f"{_law_in_words(measurement.error)}, with constant spread.{SHIFTS[measurement.shift]}"
        )
        mean = f"a mean that depends on {first_few(terms, 8)}".replace("'", "") if terms else "one mean"
        yield f"True values: {name} is {_law_in_words(model.latent[name].law)}, about {mean}."
        if unread := int(np.isnan(readings.values).all(1).sum()):
            yield f"{name} has no reading in {_rows(unread)}, where it is imputed. The naive fit leaves such rows out."
    if len(data.readings) > 1:
        yield "The errors of different variables are taken to be independent."
    yield f"Data: {_rows(len(data.index))}" + (
        f"; dropped {_rows(data.dropped)} with missing values." if data.dropped else "."
    )


def _rows(count: int) -> str:
    return f"{count:,} row{'' if count == 1 else 's'}"


def _law_in_words(law: Law | None) -> str:
    match law:
        case Gaussian():
            return "normal"
        case StudentT():
            return "Student t" + ("" if law.df is None else f" with {law.df:g} degrees of freedom")
        case Mixture():
            return f"a centred mixture of {law.k} normals"
    assert isinstance(law, DP)
    return "a centred Dirichlet-process mixture"


def _priors_in_words(estimate: Estimate) -> Iterator[str]:
    names_by_prior: dict[str, list[str]] = {}
    for parameter in estimate.plan.parameters:
        names_by_prior.setdefault(parameter.prior, []).append(parameter.name)
    for prior, names in names_by_prior.items():
        more = f" and {len(names) - 8:,} more" if len(names) > 8 else ""
        yield f"{', '.join(names[:8])}{more}: {prior}."


def _table(estimate: Estimate, naive: Estimate | None) -> str:
    summary = summarise(estimate, 0.95)
    numbers = summary[["mean", "sd", "lower", "upper"]].rename(columns={"lower": "2.5%", "upper": "97.5%"})
    if naive is not None:
        numbers = numbers.join(summarise(naive, 0.95)[["mean", "sd"]].set_axis(["naive", "naive sd"], axis=1))
    cells = [[_rounded(value, row["sd"]) for value in row] for _, row in numbers.iterrows()]
    return pd.DataFrame(cells, list(numbers.index), numbers.columns).to_string(col_space=9)


def _rounded(value: float, sd: float) -> str:
    """To about the third digit of the posterior sd."""
    if math.isnan(value):
        return ""
    if not sd > 0 or value == 0:
        return f"{value:g}"
    decimals = 2 - math.floor(math.log10(sd))
    if -6 <= decimals <= 7:
        return f"{value:.{max(decimals, 0)}f}"
    return f"{value:.{max(decimals + math.floor(math.log10(abs(value))), 0)}e}"


def _closing(estimate: Estimate, naive: Estimate | None) -> Iterator[str]:
    chains, draws = estimate.sample.states.shape[:2]
    if naive is not None:
        yield "The naive estimates take each row's mean reading as true." + (
            "" if naive.sample.converged else " Their own chains did not converge."
        )
    yield f"{chains} chain{'s' * (chains > 1)} of {draws:,} draws, after {estimate.sample.warmup:,} of warm-up."
    yield verdict(estimate)
