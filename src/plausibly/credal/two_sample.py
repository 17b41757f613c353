"""The credal two-sample tests of Chau, Schrab, Gretton, Sejdinovic and Muandet (2025).

A credal set is here the hull of a few distributions, each known through a sample of independent
points. Most points fit the mixtures that bring the two sides closest, and the rest are redrawn
from those mixtures and compared by a kernel test. The level holds asymptotically. On the CPU.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from plausibly._arrays.errors import InputError
from plausibly.credal.gaussian import as_points, choose_bandwidth, embedding, gram
from plausibly.credal.kernel_family import features
from plausibly.credal.programs import least_norm

FEWEST_POINTS = 20


@dataclass(frozen=True)
class TwoSampleResult:
    """The outcome of a credal two-sample test.

    Attributes
    ----------
    hypothesis
        The null hypothesis, which a small p-value rejects.
    p_value
        Corrected by Bonferroni's rule where the hypothesis has several parts.
    weights
        The mixture weights fitted over the samples of x and of y, in the least credible part.
    held_out
        How many points of each side that part compared.
    """

    hypothesis: str
    p_value: float
    weights: tuple[tuple[float, ...], tuple[float, ...]]
    held_out: int


@dataclass(frozen=True)
class _Procedure:
    """The settings that the parts of a test share."""

    bandwidth: float | None
    exponent: float
    draws: int
    rng: np.random.Generator

    def __post_init__(self) -> None:
        if not 0 < self.exponent < 1:
            raise InputError(
                f"exponent={self.exponent} must be between 0 and 1. At 1 the split is even, and "
                "the error of the fitted weights makes the test reject too often."
            )
        if not isinstance(self.draws, int | np.integer) or self.draws < 1:
            raise InputError(f"draws={self.draws!r} must be a positive whole number, such as 999.")

    def meet(self, x: list[np.ndarray], y: list[np.ndarray], hypothesis: str) -> TwoSampleResult:
        """Test that some mixture of x's distributions is a mixture of y's."""
        size = held_out_size(min(map(len, x + y)), self.exponent)
        shuffled = [self.rng.permutation(sample) for sample in x + y]
        held, fitted = [part[:size] for part in shuffled], [part[size:] for part in shuffled]
        bandwidth = choose_bandwidth(np.vstack(fitted), self.bandwidth)
        weights = _closest_mixtures(fitted, len(x), bandwidth)
        first = self._redraw(held[: len(x)], weights[0])
        second = self._redraw(held[len(x) :], weights[1])
        p_value = self._wild_bootstrap(first, second, bandwidth)
        shares = tuple(weights[0].tolist()), tuple(weights[1].tolist())
        return TwoSampleResult(hypothesis, p_value, shares, size)

    def inside(self, x: list[np.ndarray], y: list[np.ndarray], hypothesis: str) -> TwoSampleResult:
        """Test that each of x's distributions is a mixture of y's."""
        parts = [self.meet([sample], y, hypothesis) for sample in x]
        worst = int(np.argmin([part.p_value for part in parts]))
        weights = tuple(np.eye(len(x))[worst].tolist()), parts[worst].weights[1]
        return replace(
            parts[worst], p_value=min(1.0, len(x) * parts[worst].p_value), weights=weights
        )

    def _redraw(self, samples: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
        """Draw from a mixture, using no point twice."""
        size = len(samples[0])
        return np.stack(samples)[self.rng.choice(len(samples), size, p=weights), np.arange(size)]

    def _wild_bootstrap(self, x: np.ndarray, y: np.ndarray, bandwidth: float) -> float:
        across = gram(x, y, bandwidth)
        terms = gram(x, x, bandwidth) + gram(y, y, bandwidth) - across - across.T
        np.fill_diagonal(terms, 0)
        signs = self.rng.choice([-1.0, 1.0], (self.draws, len(x)))
        statistics = np.einsum("di,di->d", signs @ terms, signs)
        count = np.sum(statistics >= terms.sum() - 1e-12 * np.abs(terms).sum())
        return (1 + int(count)) / (self.draws + 1)


def held_out_size(size: int, exponent: float) -> int:
    """Return the largest t with ``t <= (size - t) ** exponent``.

    >>> held_out_size(110, 0.5)
    10
    """
    held = np.arange(1, size)
    return int(np.sum(held <= (size - held) ** exponent))


def _closest_mixtures(
    samples: list[np.ndarray], left: int, bandwidth: float
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise the MMD between a mixture of the first samples and a mixture of the others."""
    products = np.empty((len(samples), len(samples)))
    for i, first in enumerate(samples):
        for j, second in enumerate(samples[: i + 1]):
            uniform = np.full(len(second), 1 / len(second))
            products[i, j] = products[j, i] = embedding(first, second, uniform, bandwidth).mean()
    means = features(products)
    # The differences of two hulls are the hull of the differences of their members.
    differences = means[:left, None] - means[None, left:]
    pairs = least_norm(differences.reshape(-1, len(samples)))[0].reshape(left, -1)
    return pairs.sum(axis=1), pairs.sum(axis=0)


def _as_samples(x: Any, y: Any) -> tuple[list[np.ndarray], list[np.ndarray]]:
    sides: list[list[np.ndarray]] = []
    dimensions = None
    for name, samples in ("x", x), ("y", y):
        if not (isinstance(samples, list | tuple) or np.ndim(samples) == 3) or not len(samples):
            raise InputError(f"{name} must be a list of samples. For one sample, pass [{name}].")
        sides.append([])
        for position, sample in enumerate(samples):
            points = as_points(sample, f"sample {position} of {name}", dimensions)
            if len(points) < FEWEST_POINTS:
                raise InputError(
                    f"Sample {position} of {name} has {len(points)} points. The test needs at "
                    f"least {FEWEST_POINTS}, and some hundreds to have power."
                )
            sides[-1].append(points)
            dimensions = points.shape[1]
    return sides[0], sides[1]


def specification_test(
    x: Any,
    y: Sequence[Any],
    *,
    bandwidth: float | None = None,
    exponent: float = 2 / 3,
    draws: int = 999,
    rng: Any = 0,
) -> TwoSampleResult:
    """Test that the distribution of the sample x is a mixture of those of the samples y.

    Parameters
    ----------
    x
        A sample (points,) or (points, dimensions).
    y
        A list of samples, independent of x and of each other.
    bandwidth
        The Gaussian kernel's; by default the median distance between the points used for fitting.
    exponent
        Of n points, ``m`` fit the weights and ``m ** exponent`` are tested. A larger exponent
        gives more power, and a level that is reached more slowly.
    draws
        The size of the wild bootstrap; the least p-value is ``1 / (draws + 1)``.
    rng
        A seed or a generator, for the split, the redraw and the bootstrap.

    Examples
    --------
    >>> low, high, far = np.random.default_rng(0).normal([[0], [2], [5]], size=(3, 300))
    >>> specification_test(far, [low, high]).p_value
    0.001
    """
    procedure = _Procedure(bandwidth, exponent, draws, np.random.default_rng(rng))
    return procedure.meet(*_as_samples([x], y), "x is in the hull of y")


def inclusion_test(
    x: Sequence[Any],
    y: Sequence[Any],
    *,
    bandwidth: float | None = None,
    exponent: float = 2 / 3,
    draws: int = 999,
    rng: Any = 0,
) -> TwoSampleResult:
    """Test that the hull of the samples x lies in that of y: `specification_test` on each."""
    procedure = _Procedure(bandwidth, exponent, draws, np.random.default_rng(rng))
    return procedure.inside(*_as_samples(x, y), "the hull of x is in the hull of y")


def equality_test(
    x: Sequence[Any],
    y: Sequence[Any],
    *,
    bandwidth: float | None = None,
    exponent: float = 2 / 3,
    draws: int = 999,
    rng: Any = 0,
) -> TwoSampleResult:
    """Test that the hulls of the samples x and y are equal: `inclusion_test` both ways."""
    procedure = _Procedure(bandwidth, exponent, draws, np.random.default_rng(rng))
    (first, second), hypothesis = _as_samples(x, y), "the hulls of x and y are equal"
    forwards = procedure.inside(first, second, hypothesis)
    backwards = procedure.inside(second, first, hypothesis)
    backwards = replace(backwards, weights=backwards.weights[::-1])
    worst = min(forwards, backwards, key=lambda part: part.p_value)
    return replace(worst, p_value=min(1.0, 2 * worst.p_value))


def plausibility_test(
    x: Sequence[Any],
    y: Sequence[Any],
    *,
    bandwidth: float | None = None,
    exponent: float = 2 / 3,
    draws: int = 999,
    rng: Any = 0,
) -> TwoSampleResult:
    """Test that the hulls of the samples x and y meet. The options are `specification_test`'s."""
    procedure = _Procedure(bandwidth, exponent, draws, np.random.default_rng(rng))
    return procedure.meet(*_as_samples(x, y), "the hulls of x and y meet")
