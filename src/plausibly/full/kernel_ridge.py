"""Kernel ridge regression."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from plausibly._arrays.chunks import CHUNK_CELLS, map_rows
from plausibly._arrays.libraries import Array, home_of
from plausibly._inputs.errors import InputError
from plausibly._inputs.parameters import check_choice, check_positive
from plausibly.full.features import FeatureReader, as_doubles, read_targets
from plausibly.full.fitting import ScoredLearner
from plausibly.full.roots import WEIGHTS, ResidualKind, Residuals
from plausibly.full.smoother import SmootherFunctions
from plausibly.full.ties import TOLERANCE, magnitude, solver_tolerance
from plausibly.prediction.real import RealPrediction

Kernel = Callable[[np.ndarray, np.ndarray], np.ndarray]

MOST_ROWS = 20_000
BLOCK = 64
"""New rows meet the n by n matrix in blocks of one shape, so rounding ignores the batch."""

KERNELS = {
    "rbf": lambda a, b, bandwidth: np.exp(cdist(a, b, "sqeuclidean") / (-2 * bandwidth**2)),
    "laplacian": lambda a, b, bandwidth: np.exp(cdist(a, b, "cityblock") / -bandwidth),
}


def _named_kernel(name: str, bandwidth: float, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return KERNELS[name](a, b, bandwidth)


def _own_kernel(kernel: Kernel, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    table = as_doubles(kernel(a, b), "the kernel matrix")
    if table.shape != (len(a), len(b)):
        raise InputError(
            f"The kernel returned shape {table.shape}, not {(len(a), len(b))}. It takes two "
            "matrices of rows and returns a value for each pair."
        )
    return table


def _cholesky(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the upper Cholesky factor, in the place of the matrix, and a tolerance."""
    norm = lapack.dlange("1", matrix.T)
    factor, failed = lapack.dpotrf(matrix.T, overwrite_a=True)
    if failed:
        raise InputError(
            "The kernel matrix plus the penalty is not positive definite. Raise the penalty, or "
            "pass a positive semi-definite kernel."
        )
    condition = 1 / max(lapack.dpocon(factor, norm)[0], 1e-300)
    return factor, solver_tolerance(condition, "Raise the penalty")


def _solve(factor: np.ndarray, values: np.ndarray) -> np.ndarray:
    # Multiplying by an inverse instead would square the condition number in the error of a tie.
    return lapack.dpotrs(factor, values.T)[0].T


@dataclass(frozen=True, eq=False)
class KernelFunctions(SmootherFunctions):
    """Influences are kriging weights, and the inflation is 1 + kriging variance / penalty.

    ``shares`` are the training rows' weights in the intercept, and ``intercept_variance``
    is its variance. Both are 0 where there is none.
    """

    kernel: Kernel
    training: np.ndarray
    factor: np.ndarray
    penalty: float
    shares: np.ndarray
    intercept_variance: float

    @property
    def row_cells(self) -> int:
        return CHUNK_CELLS // (BLOCK * max(1, 512 // self.size))

    def update(self) -> tuple[np.ndarray, np.ndarray]:
        rows = len(self.point)
        influence, variance = np.empty((rows, self.size)), np.empty(rows)
        for start in range(0, rows, BLOCK):
            features, block = self.features[start : start + BLOCK], slice(start, start + BLOCK)
            similarity = self.kernel(features, self.training)
            padded = np.pad(similarity, ((0, BLOCK - len(features)), (0, 0)))
            weights = _solve(self.factor, padded)[: len(features)]
            rest = 1 - weights.sum(axis=1)
            influence[block] = weights + rest[:, None] * self.shares
            own = self.kernel(features, features).diagonal()
            unexplained = own - np.vecdot(weights, similarity)
            variance[block] = unexplained + self.intercept_variance * rest**2
        return influence, 1 + np.maximum(variance, 0) / self.penalty


@dataclass(eq=False, repr=False)
class KernelRidge(ScoredLearner, RegressorMixin, BaseEstimator):
    """Exact full conformal kernel ridge regression, with the score and the guarantee of `Ridge`.

    `fit` takes n³ steps and holds 2 n² numbers, for at most 20,000 rows. A new row takes n² steps.

    Parameters
    ----------
    penalty, residual, fit_intercept
        As in `Ridge`, but the penalty must be above 0.
    kernel
        "rbf" is ``exp(-|x - x'|² / (2 bandwidth²))``, and "laplacian" ``exp(-|x - x'|₁ /
        bandwidth)``. A function takes two matrices of rows and returns a value for each pair.
    bandwidth
        By default the square root of the number of features, which suits standardised ones.
        Choosing it from the training rows voids the guarantee.

    Examples
    --------
    >>> x = np.linspace(0, 6, 40)
    >>> region = KernelRidge(0.01).fit(x, np.sin(x)).predict_credal([1.5]).region(0.1)
    >>> region.contains(np.sin(1.5)), region.size < 0.1
    (array([ True]), array([ True]))
    """

    penalty: float = 1.0
    _: KW_ONLY
    kernel: Literal["rbf", "laplacian"] | Kernel = "rbf"
    bandwidth: float | None = None
    residual: ResidualKind = "studentized"
    fit_intercept: bool = True

    def _resolve_kernel(self, width: int) -> Kernel:
        if callable(self.kernel):
            return partial(_own_kernel, self.kernel)
        bandwidth = width**0.5 if self.bandwidth is None else self.bandwidth
        name = check_choice(self.kernel, "kernel", KERNELS)
        return partial(_named_kernel, name, check_positive(bandwidth, "bandwidth"))

    def _learn(self, X: Array, y: Array) -> None:
        penalty = check_positive(self.penalty, "penalty")
        kind = check_choice(self.residual, "residual", WEIGHTS)
        reader, training = FeatureReader.fit(X)
        n, kernel = len(training), self._resolve_kernel(reader.width)
        if n > MOST_ROWS:
            raise InputError(
                f"X has {n:,} rows, and KernelRidge takes at most {MOST_ROWS:,}. Use Ridge on "
                "random Fourier features, or split conformal prediction."
            )
        targets = read_targets(y, n)
        matrix = map_rows(lambda rows: kernel(rows, training), training, row_cells=n)
        matrix[np.diag_indices(n)] += penalty
        factor, tolerance = _cholesky(matrix)
        root = lapack.dtrtri(factor)[0]
        diagonal = np.einsum("ij,ij->i", root, root)
        shares, intercept_variance, level = np.zeros(n), 0.0, 0.0
        if self.fit_intercept:
            sums = _solve(factor, np.ones(n))
            shares, intercept_variance = sums / sums.sum(), 1 / sums.sum()
            level = targets.mean() + shares @ (targets - targets.mean())
            diagonal -= shares * sums
        targets -= level
        self.dual_coef_, self.intercept_ = _solve(factor, targets), float(level)
        complements = penalty * np.maximum(diagonal, 0)
        slack = tolerance * magnitude(targets, level)
        residuals = Residuals(kind, penalty * self.dual_coef_, complements, slack, tolerance)
        self._reader, self._kernel, self._training, self._slack = reader, kernel, training, slack
        self.n_features_in_ = reader.width
        self._functions = partial(
            KernelFunctions,
            residuals=residuals,
            size=n,
            base=1,
            kernel=kernel,
            training=training,
            factor=factor,
            shares=shares,
            penalty=penalty,
            intercept_variance=intercept_variance,
        )

    def predict(self, X: ArrayLike) -> Array:
        """Return the kernel ridge prediction, at which p is 1."""
        return self.predict_credal(X).point

    def predict_credal(self, X: ArrayLike) -> RealPrediction:
        """Return the p-value function, regions and credal set of each row."""
        check_is_fitted(self)
        features = self._reader(X)

        def fitted(rows: np.ndarray) -> np.ndarray:
            if len(rows) == 0:
                return np.empty(0)
            return np.vecdot(self._kernel(rows, self._training), self.dual_coef_)

        shift = map_rows(fitted, features, row_cells=len(self._training))
        padding = self._slack + TOLERANCE * np.abs(shift)
        functions = self._functions(self.intercept_ + shift, padding=padding, features=features)
        return RealPrediction(functions, home=home_of(X)).indexed_like(X)
