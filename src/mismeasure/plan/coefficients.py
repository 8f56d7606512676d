"""Groups of coefficients, in coordinates that are standard normal under their prior."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import linalg

from mismeasure.arrays import Floats
from mismeasure.errors import ModelError
from mismeasure.priors import Fixed, MultivariateNormal, Normal, Prior


@dataclass(frozen=True, eq=False)
class Affine:
    """origin + matrix @ coordinates."""

    origin: Floats
    matrix: Floats

    def after(self, inner: Affine) -> Affine:
        return Affine(self.origin + self.matrix @ inner.origin, self.matrix @ inner.matrix)

    @staticmethod
    def join(parts: Sequence[Affine]) -> Affine:
        """Side by side, each with coordinates of its own."""
        return Affine(np.concatenate([p.origin for p in parts]), linalg.block_diag(*(p.matrix for p in parts)))


@dataclass(frozen=True, eq=False)
class Coefficients:
    """Maps from coordinates that are standard normal under the default prior, and what the data roughly say of them."""

    names: tuple[str, ...]
    default_prior: str
    reported: Affine  # to the named coefficients, in the user's units
    values: Affine  # to the engine's values in `slots`
    information: Floats
    score: Floats  # at zero
    # To what keeps its default prior when another has the user's: each coefficient, but the intercept at the centre of
    # the data. None where the coefficients constrain each other, and so cannot be given priors.
    separable: Floats | None = None
    slots: list[int] = field(default_factory=list)


def apply_priors(groups: Sequence[Coefficients], priors: Mapping[tuple[str, ...], Prior]) -> Affine:
    """The map to all the groups' coordinates from new ones that are standard normal under the user's priors.

    Coefficients that the user gave no prior keep their joint default, and are independent of the rest.
    """
    sizes = [len(group.score) for group in groups]
    if not priors:
        return Affine(np.zeros(sum(sizes)), np.eye(sum(sizes)))
    reported = Affine.join([group.reported for group in groups])
    names = [name for group in groups for name in group.names]
    given = [name for key in priors for name in key]
    chosen = Affine.join([_as_normal(key, prior) for key, prior in priors.items()])
    rows = [names.index(name) for name in given]
    free = linalg.block_diag(*(default_axes(group, given) for group in groups))
    system = np.vstack([reported.matrix[rows], free])
    targets = Affine.join([Affine(chosen.origin - reported.origin[rows], chosen.matrix), _standard(len(free))])
    lengths = np.linalg.norm(system, axis=1)[:, None]
    solved = np.linalg.solve(system / lengths, np.column_stack([targets.origin, targets.matrix]) / lengths)
    return Affine(solved[:, 0], solved[:, 1:])


def default_axes(group: Coefficients, given: Sequence[str]) -> Floats:
    """From its coordinates to those that keep the default prior. The rows are orthonormal, so they stay standard."""
    return np.linalg.qr(_kept_rows(group, given).T)[0].T if given else np.eye(len(group.score))


def _standard(size: int) -> Affine:
    return Affine(np.zeros(size), np.eye(size))


def _kept_rows(group: Coefficients, given: Sequence[str]) -> Floats:
    if group.separable is not None:
        return group.separable[[name not in given for name in group.names]]
    for name in group.names:
        if name in given:
            raise ModelError(f"{name!r} cannot be given a prior: the shifts sum to zero. Use shift='first' or False.")
    return np.eye(len(group.score))


def _as_normal(names: tuple[str, ...], prior: Prior) -> Affine:
    count = len(names)
    match prior:
        case Normal():
            return Affine(np.full(count, prior.mean), prior.sd * np.eye(count))
        case Fixed():
            return Affine(np.full(count, prior.value), np.empty((count, 0)))
        case MultivariateNormal() if len(prior.mean) == count:
            return Affine(np.array(prior.mean), np.linalg.cholesky(prior.cov))
        case MultivariateNormal():
            raise ModelError(f"The prior for {names} has {len(prior.mean)} means, not {count}.")
    raise ModelError(f"{names[0]!r} is a coefficient: its prior is a Normal, MultivariateNormal or Fixed, not {prior}.")
