"""The one pass that fills in what the user left at None."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

from mismeasure.describe.description import Description
from mismeasure.describe.families import FAMILIES
from mismeasure.describe.laws import DP, Gaussian, Law
from mismeasure.describe.measurement import Latent, Replicates

Described = TypeVar("Described", bound=Description)


def resolve(description: Described) -> Described:
    """The same model with its link, dispersion, laws and spreads stated, and its variables in formula order."""
    family = FAMILIES[description.family]
    link = description.link or family.links[0]
    law = _default_law(description, link)
    dispersion = family.dispersion if description.dispersion is None else description.dispersion
    measured, latent = {}, {}
    for name in description.measured_names:
        readings, population = description.measured[name], description.latent.get(name, Latent())
        measured[name] = Replicates(
            *readings.columns,
            error=readings.error or law,
            variance=readings.variance or "constant",
            shift=readings.shift,
        )
        latent[name] = replace(population, law=population.law or law)
    has_residual = description.family == "gaussian"
    return replace(
        description,
        link=link,
        # Without a dispersion of its own, the true values would absorb the counts' and inflate the slope.
        dispersion=bool(measured) if dispersion is None else dispersion,
        measured=measured,
        latent=latent,
        residual=(description.residual or law) if has_residual else None,
        spread=(description.spread or "constant") if has_residual else None,
    )


def _default_law(description: Description, link: str) -> Law:
    """Gaussian where the slopes need only second moments.

    Elsewhere every part is flexible: beside a flexible part, the true values absorb a rigid part's misfit.
    """
    named = [
        description.residual,
        *(readings.error for readings in description.measured.values()),
        *(population.law for population in description.latent.values()),
    ]
    is_linear_gaussian = link == "identity" and all(isinstance(law, Gaussian | None) for law in named)
    return Gaussian() if is_linear_gaussian or not description.measured else DP()
