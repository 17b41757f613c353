"""Penalised least squares, solved with the penalty as further rows of the design."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from plausibly.full.ties import solver_tolerance


@dataclass(frozen=True, eq=False)
class LinearFit:
    """Minimises ``|y - intercept - X b|² + |pulls * b|²``, and measures the leverage of rows.

    A pull is the root of a coefficient's penalty. Unlike the normal equations, QR loses nothing to
    features of very different sizes.

    Attributes
    ----------
    origin, level
        Where the features are centred, and the fitted value there.
    whitening, offset
        The map from centred features to coordinates in which dot products are leverages.
    span
        None, or an orthonormal basis of the rows' penalised features over their pulls.
    """

    origin: np.ndarray
    level: float
    coefficients: np.ndarray
    pulls: np.ndarray
    whitening: np.ndarray
    offset: np.ndarray
    span: np.ndarray | None
    tolerance: float

    @classmethod
    def of(
        cls, X: np.ndarray, y: np.ndarray, pulls: np.ndarray, intercept: bool, remedy: str
    ) -> tuple[Self, np.ndarray]:
        """Return the fit and the Q of its design. ``remedy`` is the advice if there is no fit."""
        origin, level, ones = (X.mean(0), y.mean(), 1) if intercept else (0 * X[0], 0.0, 0)
        design, diagonal, span, pulled = X - origin, pulls, None, pulls > 0
        if np.count_nonzero(pulled) > len(X):
            # With more features than rows, only the span of the rows matters.
            span = np.linalg.qr((design[:, pulled] / pulls[pulled]).T)[0]
            design = np.hstack([design[:, ~pulled], design[:, pulled] / pulls[pulled] @ span])
            diagonal = np.append(pulls[~pulled], np.ones(len(X)))
        design = np.hstack([np.ones((len(X), ones)), design])
        penalties = np.diag(np.pad(diagonal, (ones, 0)))
        orthogonal, triangle = np.linalg.qr(np.vstack([design, penalties]))
        norms = np.linalg.norm(triangle, axis=0)
        condition = np.linalg.cond(triangle / norms) if norms.all() else np.inf
        tolerance = solver_tolerance(condition, remedy)
        inverse = np.linalg.inv(triangle)
        shift, coefficients = np.split(inverse @ ((y - level) @ orthogonal[: len(X)]), [ones])
        if span is not None:
            free, within = np.split(coefficients, [-len(X)])
            coefficients = np.empty(len(pulls))
            coefficients[~pulled], coefficients[pulled] = free, span @ within / pulls[pulled]
        whitening, offset = inverse[ones:].T.copy(), inverse[:ones].sum(axis=0)
        level += shift.sum()
        fit = cls(origin, level, coefficients, pulls, whitening, offset, span, tolerance)
        return fit, orthogonal

    def predict(self, centered: np.ndarray) -> np.ndarray:
        """Return the fitted values of rows from which `origin` was subtracted."""
        # A matrix product would round a row differently from one batch to the next.
        return np.vecdot(centered, self.coefficients) + self.level

    def whiten(self, centered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row in whitened coordinates, and its leverage, in part beyond the span."""
        leverage = 0.0
        if self.span is not None:
            pulled = self.pulls > 0
            scaled = centered.compress(pulled, axis=1) / self.pulls[pulled]
            within = np.vecmat(scaled, self.span)
            beyond = scaled - np.matvec(self.span, within)
            centered = np.hstack([centered.compress(~pulled, axis=1), within])
            leverage = np.vecdot(beyond, beyond)
        whitened = np.matvec(self.whitening, centered) + self.offset
        return whitened, leverage + np.vecdot(whitened, whitened)


def residuals_and_complements(
    orthogonal: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's residual, and one minus its leverage, from the Q of a `LinearFit`."""
    n = len(targets)
    residuals = -orthogonal @ (targets @ orthogonal[:n])
    residuals[:n] += targets
    complements = 1 - np.vecdot(orthogonal[:n], orthogonal[:n])
    # Near a leverage of 1 both differences cancel, and the row's own projection is more accurate.
    rows = np.flatnonzero(complements < 1e-2)
    projections = -orthogonal[rows] @ orthogonal.T
    projections[np.arange(len(rows)), rows] += 1
    projections[np.vecdot(projections, projections) < 1e-26] = 0
    complements[rows] = np.vecdot(projections, projections)
    residuals[rows] = projections @ residuals
    return residuals[:n], complements
