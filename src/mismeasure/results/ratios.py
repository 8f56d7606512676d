"""Coefficients as the odds, rate, hazard or mean ratios that the link implies."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from mismeasure.bind.columns import ColumnBuilder
from mismeasure.describe.description import Description
from mismeasure.describe.factors import Factor
from mismeasure.describe.formula import Term, term_name
from mismeasure.describe.values import is_number
from mismeasure.errors import ModelError, did_you_mean, first_few
from mismeasure.results.estimate import Estimate
from mismeasure.results.intervals import tails
from mismeasure.results.words import listed


def ratios(estimate: Estimate, per: Mapping[str, float] | None, prob: float) -> pd.DataFrame:
    kind, levels = _kind(estimate.model), tails(prob)
    builder = estimate.data.coder.builder(estimate.data.coder.table)
    terms = _terms(estimate, builder)
    steps = _steps(terms, builder, {} if per is None else per)
    draws = estimate.sample.draws[[estimate.names.index(name) for name in terms]].reshape(len(terms), -1)
    with np.errstate(over="ignore"):  # a step far too large for its units has an infinite ratio
        logs = draws * np.array(steps)[:, None]
        lower, upper, median = np.exp(np.quantile(logs, [*levels, 0.5], axis=1))
        mean = np.exp(logs).mean(1)
    direction = ""
    if estimate.model.family == "ordinal":
        direction = f"Odds of a higher level, towards {estimate.data.levels[-1]!r}. "
    notes = [(direction + _caveat(estimate, builder, term, [*terms.values()])).strip() for term in terms.values()]
    columns = {"kind": kind, "per": steps, "median": median, "mean": mean, "lower": lower, "upper": upper}
    return pd.DataFrame(columns | {"note": notes}, pd.Index(terms, name="term"))


def _kind(model: Description) -> str:
    if model.family == "ordinal" and model.spread not in (None, "constant"):
        raise ModelError(
            "Where the latent error's spread changes, a coefficient is no constant ratio. See fit.predict."
        )
    match model.link:
        case "logit":
            return "cumulative odds ratio" if model.family == "ordinal" else "odds ratio"
        case "cloglog":
            return "hazard ratio"
        case "log":
            return "rate ratio" if model.family in ("poisson", "negative_binomial") else "mean ratio"
        case "identity":
            raise ModelError("With the identity link, coefficients are differences and not ratios: see fit.summary().")
    link = "the probit link" if model.residual is None else "a flexible link"
    raise ModelError(f"With {link}, a coefficient is no constant ratio. Use link='logit', or see fit.curve.")


def _terms(estimate: Estimate, builder: ColumnBuilder) -> dict[str, Term]:
    """By coefficient. Columns that add up to 1 are baselines: the intercept, or the levels that take its place."""
    design = estimate.data.design
    matrix = builder.build(design.terms)
    found: dict[str, Term] = {}
    for term in dict.fromkeys(matrix.terms):
        places = [place for place, each in enumerate(matrix.terms) if each == term]
        if not np.allclose(matrix.values[:, places].sum(1), 1, rtol=0, atol=1e-12):
            found |= {matrix.names[place]: term for place in places if matrix.names[place] in design.names}
    if not found:
        raise ModelError(f"{estimate.model.formula} has only baselines, so there is no ratio.")
    return found


def _steps(terms: Mapping[str, Term], builder: ColumnBuilder, per: Mapping[str, float]) -> list[float]:
    """A factor's step carries into its interactions. A smooth has none."""
    if not isinstance(per, Mapping):
        raise ModelError(f"per must be a dict such as {{'age': 10}}, not {per!r}.")
    factors = (factor for term in terms.values() for factor in term)
    numeric = [*dict.fromkeys(each.name for each in factors if not (each.smooth or _is_categorical(builder, each)))]
    for name, step in per.items():
        if name not in numeric:
            choices = f" It can name {first_few(numeric)}." if numeric else ""
            hint = did_you_mean(str(name), numeric) or choices
            raise ModelError(f"per names {name!r}, which is not a numeric term with a ratio of its own.{hint}")
        if not (is_number(step) and step != 0):
            raise ModelError(f"per[{name!r}] must be a finite number other than 0, not {step!r}.")
    return [
        math.nan if term[0].smooth else math.prod((per.get(factor.name, 1) for factor in term), start=1.0)
        for term in terms.values()
    ]


def _is_categorical(builder: ColumnBuilder, factor: Factor) -> bool:
    return factor in builder.values and factor.smooth is None and builder.is_categorical(factor)


def _caveat(estimate: Estimate, builder: ColumnBuilder, term: Term, terms: list[Term]) -> str:
    """Why this ratio is not the whole effect of its variables, if it is not. `terms` are by coefficient."""
    if smooth := term[0].smooth:
        return f"A smooth has no one ratio: see fit.curve({smooth.argument.columns[0]!r})."
    variables = {column for factor in term for column in factor.columns}
    offsets = [(offset,) for offset in estimate.model.parsed.right_side.offsets]
    others = [
        other
        for other in dict.fromkeys([*terms, *offsets])
        if other != term and any(variables.intersection(factor.columns) for factor in other)
    ]
    reasons = []
    if len(term) > 1:
        is_nested = not any(set(other) < set(term) for other in others)
        reasons.append("it is for a product" if is_nested else "it is an interaction, which multiplies other ratios")
    if terms.count(term) > 1 and not any(_is_categorical(builder, factor) for factor in term):
        reasons.append(f"it is one of {terms.count(term)} columns of {term_name(term)}")
    wider = [other for other in others if set(other) > set(term)]
    if partners := [*dict.fromkeys(factor.name for other in wider for factor in other if factor not in term)]:
        reasons.append(f"it holds only with {listed(partners)} at 0 or the baseline level")
    if rest := [term_name(other) for other in others if other not in wider and not set(other) < set(term)]:
        reasons.append(f"{listed(rest)} must be taken with it")
    return f"Not the whole effect: {'; '.join(reasons)}." if reasons else ""
