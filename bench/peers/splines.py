"""The columns of mismeasure's s(x), rebuilt, since the peers' interpreter need not have it."""

from __future__ import annotations

import numpy as np
from scipy.interpolate import CubicSpline

KNOTS = 14
REPORTED = (10, 50, 90)  # percentiles of x


def spline_columns(x: np.ndarray) -> dict[str, np.ndarray]:
    """In the rows and at the reported places. Independent normal coefficients give the smoothing spline's prior.

    They are orthogonal to the lines and to each other, which suits diagonal mass matrices and single-site samplers.
    """
    quantiles = np.quantile(x, np.linspace(0.002, 0.998, KNOTS))
    knots = (quantiles + np.linspace(quantiles[0], quantiles[-1], KNOTS)) / 2
    cardinal, gaps = CubicSpline(knots, np.eye(KNOTS), bc_type="natural"), np.diff(knots)
    penalty = np.diag(gaps[:-1] + gaps[1:]) / 3 + (np.diag(gaps[1:-1], 1) + np.diag(gaps[1:-1], -1)) / 6
    at, n = np.append(x, np.percentile(x, REPORTED)), len(x)
    inside, lines = np.clip(at, knots[0], knots[-1]), np.vander(at, 2)
    z = cardinal(inside) + (at - inside)[:, None] * cardinal(inside, 1)
    z = z @ np.linalg.pinv(np.linalg.cholesky(penalty).T @ cardinal(knots[1:-1], 2))
    z -= lines @ np.linalg.lstsq(lines[:n], z[:n], rcond=None)[0]
    _, sizes, rotation = np.linalg.svd(z[:n] / np.sqrt(n), full_matrices=False)
    z = z @ rotation.T / np.linalg.norm(sizes)
    return {"z": z[:n], "z_at": z[n:]}
