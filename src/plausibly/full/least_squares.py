"""Penalised least squares, solved with the penalty as further rows of the design."""

import numpy as np

from plausibly.full.ties import solver_tolerance


def whiten(
    design: np.ndarray, pulls: np.ndarray, remedy: str
) -> tuple[np.ndarray, np.ndarray, float]:
    """Factor the design over ``diag(pulls)`` as QR; return Q, R^-1 and a tolerance.

    A pull is the root of a coefficient's penalty. Unlike the normal equations, this loses nothing
    to features of very different sizes. ``remedy`` is the advice if the fit is not determined.
    """
    orthogonal, triangle = np.linalg.qr(np.vstack([design, np.diag(pulls)]))
    norms = np.linalg.norm(triangle, axis=0)
    condition = np.linalg.cond(triangle / norms) if norms.all() else np.inf
    tolerance = solver_tolerance(condition, remedy)
    return orthogonal, np.linalg.inv(triangle), tolerance


def residuals_and_complements(
    orthogonal: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's residual, and one minus its leverage, from the Q of `whiten`."""
    n = len(targets)
    residuals = -orthogonal @ (targets @ orthogonal[:n])
    residuals[:n] += targets
    complements = 1 - np.vecdot(orthogonal[:n], orthogonal[:n])
    # Near a leverage of 1 both differences cancel, and the row's own projection is more accurate.
    rows = np.flatnonzero(complements < 1e-2)
    projections = -orthogonal[rows] @ orthogonal.T
    projections[np.arange(len(rows)), rows] += 1
    projections[np.vecdot(projections, projections) < 1e-26] = 0
    complements[rows], residuals[rows] = (
        np.vecdot(projections, projections),
        projections @ residuals,
    )
    return residuals[:n], complements
