"""The one pass that fills in what the user left at None."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

from mismeasure.describe.description import Description
from mismeasure.describe.families import FAMILIES
from mismeasure.describe.laws import DP, Gaussian, Law, WeightedDP
from mismeasure.describe.measurement import Known, Latent, Measurement, Proxy, Replicates
from mismeasure.priors import Normal

Described = TypeVar("Described", bound=Description)


def resolve(description: Described) -> Described:
    """The same model with its link, dispersion, laws and spreads stated, and its variables in structural order."""
    link = description.link or FAMILIES[description.family].links[0]
    law = _default_law(description, link)
    correlated = {name for group in description.error_groups if not group.learned for name in group.names}
    has_ratio = description.variance_ratio is not None
    measured: dict[str, Measurement] = {}
    latent: dict[str, Latent | Normal] = {}
    for name in description.measured_names:
        measured[name] = _with_error(description.measured[name], Gaussian() if name in correlated or has_ratio else law)
        if population := description.population(name):
            transform = "log" if description.is_logged(name) else None
            latent[name] = replace(population, law=population.law or law, transform=transform)
        elif isinstance(prior := description.latent.get(name), Normal):
            latent[name] = prior
    residual = description.residual or (Gaussian() if "cov" in description.priors or has_ratio else law)
    has_residual = description.family == "gaussian"
    populations = [each.law for each in latent.values() if isinstance(each, Latent)]
    laws = [residual] if has_residual else [*populations, *(each.error for each in measured.values())]
    spread = "spline" if any(_spread(each) == "spline" for each in laws if each) else "constant"
    if spread == "spline" and not description.measured_covariates:
        # Groups' populations differ in more than their means.
        has_groups = has_residual and _is_deconvolution(description) and any(description.parsed.right_side.terms)
        spread = "linear" if has_groups else "constant"
    return replace(
        description,
        link=link,
        dispersion=description.is_dispersed,
        measured=measured,
        latent=latent,
        residual=residual if has_residual else None if description.residual == Gaussian() else description.residual,
        spread=description.spread or (spread if has_residual or description.is_dispersed else None),
    )


def _with_error(measurement: Measurement, law: Law) -> Measurement:
    if isinstance(measurement, Replicates):
        error = measurement.error or law
        return replace(measurement, error=error, variance=measurement.variance or _spread(error))
    return replace(measurement, error=measurement.error or law) if isinstance(measurement, Proxy) else measurement


def _spread(law: Law | WeightedDP) -> str:
    """The true values would absorb a spread that grows with them, and pass it off as slope or curvature."""
    return "constant" if isinstance(law, Gaussian) else "spline"


def _default_law(description: Description, link: str) -> Law:
    """Gaussian where the slopes need only second moments.

    Elsewhere every part is flexible: beside a flexible part, the true values absorb a rigid part's misfit.
    """
    if not description.measured or (len(description.response_names) > 1 and "cov" in description.priors):
        return Gaussian()
    measurements = description.measured.values()
    named = [
        description.residual,
        *(measurement.error for measurement in measurements),
        *(population.law for population in description.latent.values() if isinstance(population, Latent)),
    ]
    is_gaussian = link == "identity" and all(isinstance(law, Gaussian | None) for law in named)
    spreads = [description.spread, *(each.variance for each in measurements if isinstance(each, Replicates))]
    has_limits = any(isinstance(measurement, Known) and measurement.has_limits for measurement in measurements)
    needs_shapes = has_limits or _is_deconvolution(description) or "spline" in spreads
    return Gaussian() if is_gaussian and _is_linear(description) and not needs_shapes else DP()


def _is_deconvolution(description: Description) -> bool:
    """Whether the response's true values are what is asked for: it alone is measured, on no terms or by replicates."""
    if description.measured_covariates or not description.measured:
        return False
    is_replicated = all(isinstance(each, Replicates) for each in description.measured.values())
    return is_replicated or not any(description.parsed.right_side.terms)


def _is_linear(description: Description) -> bool:
    """Whether each term is linear in one variable, on the scale of both its population and its error."""
    responses = map(description.expression, description.parsed.responses)
    return all(
        description.is_logged(name) == (description.measured[name].error_scale == "log")
        and expression.is_linear(name, in_log=description.is_logged(name))
        for expression in (*description.measured_expressions.values(), *responses)
        for name in expression.variables
    )
