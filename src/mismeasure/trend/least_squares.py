"""Least squares, on orthonormal columns so that units and origins cost no digits."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import linalg

from mismeasure.arrays import Floats, Integers
from mismeasure.bind.dataset import Units
from mismeasure.bind.units import counts
from mismeasure.errors import DataError, first_few

LEAST_CLUSTERS = 4  # with fewer, the posterior has no variance
WHOLE = 1 - 1e-10  # a leverage that leaves no residual


class LeastSquares:
    def __init__(self, columns: Floats, response: Floats, clusters: Units | None = None) -> None:
        self.response, self.clusters = response, clusters
        self.units = np.arange(len(response)) if clusters is None else clusters.codes  # what was sampled, by row
        self.basis, triangle = np.linalg.qr(columns)
        self.to_coefficients = linalg.solve_triangular(triangle, np.eye(len(triangle)))
        self.coordinates = response @ self.basis
        self.residuals = response - self.basis @ self.coordinates
        if clusters is not None:
            self._check(clusters.labels)

    def fitted(self, values: Floats) -> Floats:
        """Of other responses, with rows on the last axis."""
        return values @ self.basis @ self.basis.T

    def table(self, names: tuple[str, ...]) -> pd.DataFrame:
        """The estimates, with classical and HC0 standard errors. With clusters, HC0 sums each one's rows first."""
        (rows, size), influence = self.basis.shape, self.to_coefficients @ self.basis.T
        pulls = influence * self.residuals
        if self.clusters is not None:
            pulls = np.array([counts(self.clusters, each) for each in pulls])
        columns = {
            "OLS": self.to_coefficients @ self.coordinates,
            "classical": np.hypot.reduce(influence, 1) * np.hypot.reduce(self.residuals) / np.sqrt(rows - size),
            "HC0": np.hypot.reduce(pulls, 1),
        }
        return pd.DataFrame(columns, pd.Index(names, name="parameter"))

    def absorbed(self, residuals: Floats) -> Floats:
        """What fitting took from each unit's residuals e: (I - H)^(-1/2) e - e, for its block H of the hat matrix."""
        result = np.zeros(len(residuals))
        for rows, axes, leverages in self._blocks:
            growth = np.where(leverages < WHOLE, 1 - leverages, 1) ** -0.5 - 1
            result[rows] = np.einsum("gij,gj->gi", axes, growth * np.einsum("gij,gi->gj", axes, residuals[rows]))
        return result

    @cached_property
    def _blocks(self) -> list[tuple[Integers, Floats, Floats]]:
        """For the units of each size: their rows, and the eigenvectors and eigenvalues of their blocks."""
        order, blocks = np.argsort(self.units, kind="stable"), []
        sizes = np.bincount(self.units)[self.units[order]]
        for size in np.unique(sizes):
            rows = order[sizes == size].reshape(-1, size)
            axes, roots, _ = np.linalg.svd(self.basis[rows], full_matrices=False)
            blocks.append((rows, axes, roots**2))
        return blocks

    def _check(self, clusters: pd.Index) -> None:
        if len(clusters) < LEAST_CLUSTERS:
            raise DataError(f"at least {LEAST_CLUSTERS} clusters are needed, not {len(clusters)}.", str(clusters.name))
        if alone := [first for rows, _, leverages in self._blocks for first in rows[leverages[:, 0] >= WHOLE, 0]]:
            raise DataError(
                f"a coefficient rests on one cluster alone ({first_few(clusters[self.units[alone]].tolist())}), so no "
                "others can show its error. Merge rare levels; in place of a term for each cluster, centre the columns "
                "within clusters.",
                str(clusters.name),
            )


def weighted_sums(columns: Floats, weights: Floats, values: Floats) -> Floats:
    """By draw, X'WX with X'W values as one more column. `columns` is (row, column), or has those for each draw."""
    weighted = columns.swapaxes(-1, -2) * weights[:, None, :]
    return np.concatenate([weighted @ columns, weighted @ values[:, :, None]], axis=2)


def solved(sums: Floats) -> Floats:
    """By draw, the coefficients that `weighted_sums` imply."""
    return np.linalg.solve(sums[..., :-1], sums[..., -1:])[..., 0]
