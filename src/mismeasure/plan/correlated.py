"""Noises with learned correlations. Each is a blend of independent laws: those of the noises before it, and its own."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.describe.laws import Gaussian, Law, WeightedDP
from mismeasure.plan.forms import Form
from mismeasure.plan.laws import Noise, add_sd
from mismeasure.plan.layout import Layout
from mismeasure.plan.parameters import Blend, Correlation, Sd
from mismeasure.plan.problem import LawPlan, ScalePrior
from mismeasure.plan.residual import ResidualLaw
from mismeasure.plan.values import Number, exp, log
from mismeasure.priors import InverseWishart

CORRELATION_PRIOR = "symmetric about 0; for a pair, Fisher's z is Normal(0, 1)"


def add_correlated_laws(
    layout: Layout, laws: Sequence[Law | WeightedDP], noises: Sequence[Noise], covariates: Floats | None = None
) -> list[Blend]:
    """In units of the independent laws' sds, noise k is proportional to (sinh(u_1), ..., sinh(u_k-1), 1).

    `covariates` are those of a weighted DP.
    """
    blends: list[Blend] = []
    log_sizes: dict[int, Number] = {}  # of the independent laws; a guess where they are not normal
    are_normal = all(isinstance(law, Gaussian) for law in laws)
    for law, noise in zip(laws, noises, strict=True):
        slopes = {number: _sinh(layout.add_standard_normal(0, noise.count / 2)) for number in log_sizes}
        own: Number = math.log(noise.guess)
        if are_normal:  # then the whole noise's sd is a parameter, and can have a prior
            own = add_sd(layout, noise) + -0.5 * log(sum((slope * slope for slope in slopes.values()), 1.0))
        inherited: Blend = {number: slope * exp(own + -1 * log_sizes[number]) for number, slope in slopes.items()}
        if are_normal:
            number = layout.add_law(LawPlan(layout.values.slot(own), noise.count, noise.floor))
        else:
            number = ResidualLaw(law, covariates).add(layout, replace(noise, inherited=inherited))
        log_sizes[number] = own
        blends.append(inherited | {number: 1.0})
    _report_correlations(layout, noises, blends, CORRELATION_PRIOR)
    return blends


def add_inverse_wishart(
    layout: Layout, prior: InverseWishart, noises: Sequence[Noise], residuals: Floats
) -> tuple[list[Blend], Floats, list[list[Number]]]:
    """Also returns the scale matrix in scaled units, and each residual's loadings on those before it.

    moves/conjugate.pxi has the algebra. `residuals` are rough ones, by response and row.
    """
    size, units, words = len(noises), np.array([noise.unit for noise in noises]), f"from {prior}"
    scale = (np.array(prior.scale) if isinstance(prior.scale, tuple) else prior.scale * np.eye(size)) / np.outer(
        units, units
    )
    root, count = np.linalg.cholesky(scale), residuals.shape[1]
    found = np.linalg.cholesky(scale + residuals @ residuals.T)
    blends: list[Blend] = []
    loadings: list[list[Number]] = []
    for k, noise in enumerate(noises):
        precision = ScalePrior("gamma", (prior.df - size + k + 1) / 2, root[k, k] ** 2 / 2, -2)
        guess = found[k, k] / math.sqrt(prior.df + count)
        log_sd = layout.add_scale(precision, guess, noise.information)
        guesses = (root[:k, :k].T @ np.linalg.solve(found[:k, :k].T, found[k, :k]) - root[k, :k]) / guess
        sides = [
            float(root[k, j]) + exp(log_sd) * layout.add_standard_normal(guesses[j], (found[j, j] / root[j, j]) ** 2)
            for j in range(k)
        ]
        inverse = np.linalg.inv(root[:k, :k].T).tolist()
        loadings.append([sum((a * side for a, side in zip(row, sides, strict=True)), 0.0) for row in inverse])
        blend: Blend = {}
        for loading, earlier in zip(loadings[k], blends, strict=True):
            for number, multiple in earlier.items():
                blend[number] = blend.get(number, 0.0) + loading * multiple
        blends.append(blend | {layout.add_law(LawPlan(layout.values.slot(log_sd), noise.count, 0)): 1.0})
        layout.add_derived(Sd(noise.name("sd"), words, False, blends[k], noise.unit), "priors['cov'] sets it")
    _report_correlations(layout, noises, blends, words)
    return blends, scale, loadings


def innovations(forms: Sequence[Form], blends: Sequence[Blend]) -> Iterator[tuple[int, Form]]:
    """Given the noises' forms, each one's own law and the form of what that law adds."""
    found: dict[int, Form] = {}
    for form, blend in zip(forms, blends, strict=True):
        *earlier, own = blend
        for number in earlier:
            form += found[number].times(-1 * blend[number])
        found[own] = form
        yield own, form


def _sinh(number: Number) -> Number:
    return 0.5 * exp(number) + -0.5 * exp(-1 * number)


def _report_correlations(layout: Layout, noises: Sequence[Noise], blends: Sequence[Blend], words: str) -> None:
    for k, second in enumerate(noises):
        for j, first in enumerate(noises[:k]):
            name = f"{first.role}corr({first.subject}, {second.subject})"
            advice = "give it in error_corr" if first.role else "give priors['cov']"
            layout.add_derived(Correlation(name, words, False, blends[j], blends[k]), advice)
