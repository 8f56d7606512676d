"""Fits side by side."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from mismeasure.describe.families import FAMILIES
from mismeasure.describe.formula import Term
from mismeasure.errors import ModelError
from mismeasure.results.estimate import Estimate
from mismeasure.results.fit import Fit


def compare(fits: Mapping[Hashable, Fit], error: float = 0.25) -> pd.DataFrame:
    """A row for each fit, best LOO first, with differences from the best on each measure and their standard errors.

    `error` is the Monte Carlo error to aim for in each log evidence.
    """
    if not isinstance(fits, Mapping) or len(fits) < 2 or not all(isinstance(fit, Fit) for fit in fits.values()):
        raise ModelError("compare takes a dict of two or more fits, such as {'line': fit, 'curve': other}.")
    estimates = {label: fit._estimate for label, fit in fits.items()}
    for label, estimate in estimates.items():
        for other_label, other in estimates.items():
            if difference := _difference(estimate, other):
                raise ModelError(f"{label!r} and {other_label!r} cannot be compared: {difference}.")
    _require_same_structure(fits)
    loos = {label: fit.loo() for label, fit in fits.items()}
    best_loo = max(loos.values(), key=lambda each: each.value)
    if not all(each.pointwise.index.equals(best_loo.pointwise.index) for each in loos.values()):
        raise ModelError("These fits cannot be compared: they group the rows into different units.")
    evidences = {label: fit.log_evidence(error) for label, fit in fits.items()}
    best = max(evidences.values(), key=lambda each: each.value)
    rows = []
    for loo, evidence in zip(loos.values(), evidences.values(), strict=True):
        gaps = loo.pointwise.to_numpy() - best_loo.pointwise.to_numpy()
        rows.append(
            {
                "log_evidence": evidence.value,
                "log_evidence_se": evidence.se,
                "log_bayes_factor": evidence.value - best.value,
                "log_bayes_factor_se": 0.0 if evidence is best else math.hypot(evidence.se, best.se),
                "loo": loo.value,
                "loo_se": loo.se,
                "loo_difference": gaps.sum(),
                "loo_difference_se": gaps.std(ddof=1) * math.sqrt(len(gaps)),
                "high_pareto_k": loo.unreliable,
            }
        )
    return pd.DataFrame(rows, list(fits)).sort_values("loo", ascending=False, kind="stable")


def _written(term: Term) -> str:
    """As it would stand in `on`, which takes no offset."""
    names = (f"`{each}`" if each.is_column and not each.name.isidentifier() else each.name for each in term)
    return ":".join(sorted(names)).replace("offset(", "I(")


def _difference(first: Estimate, second: Estimate) -> str | None:
    a, b = first.data, second.data
    if len(a.index) != len(b.index):
        return f"they use {len(a.index):,} and {len(b.index):,} rows"
    if not np.array_equal(list(a.responses.values()), list(b.responses.values()), equal_nan=True):
        return "their responses differ"
    if np.any((1 if a.trials is None else a.trials) != (1 if b.trials is None else b.trials)):
        return "their numbers of trials differ"
    if FAMILIES[first.model.family].continuous != FAMILIES[second.model.family].continuous:
        return "one gives its response a density, and the other a probability"
    for name in a.readings.keys() & b.readings.keys():
        if not np.array_equal(a.readings[name].values, b.readings[name].values, equal_nan=True):
            return f"their readings of {name!r} differ"
    return None


def _require_same_structure(fits: Mapping[Hashable, Fit]) -> None:
    """A covariate that only helps to predict a true value would otherwise get credit for an effect on the response."""
    terms: dict[str, dict[Hashable, dict[str, None]]] = {}
    for label, fit in fits.items():
        for name, readings in fit._estimate.data.readings.items():
            if readings.structure is not None:
                names = (_written(term) for term in readings.structure.terms if term)
                terms.setdefault(name, {})[label] = dict.fromkeys(names)
    for name, by_fit in terms.items():
        union = {term: None for each in by_fit.values() for term in each}
        if lacking := [label for label, each in by_fit.items() if each.keys() != union.keys()]:
            advice = (f"{label!r} with {_widened(fits[label], name, ' + '.join(union))}" for label in lacking)
            raise ModelError(
                f"These fits cannot be compared: the mean of {name!r} has different terms in them. "
                f"Refit {', and '.join(advice)}."
            )


def _widened(fit: Fit, name: str, terms: str) -> str:
    """The population's description with those terms, and all else as the user wrote it."""
    latent = fit.model.population(name)
    assert latent is not None
    latent = replace(latent, on=terms) if latent.only is None else replace(latent, only=terms)
    return f"latent={{{name!r}: {latent!r}}}"
