"""The credal two-sample tests of Chau, Schrab, Gretton, Sejdinovic and Muandet (2025).

A credal set is here the hull of a few distributions, each known through a sample of independent
points. Most points fit the mixtures that bring the two sides closest, and the rest are redrawn
from those mixtures and compared by a kernel test. The level holds asymptotically. On the CPU.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from plausibly._inputs.errors import InputError
from plausibly._inputs.parameters import check_count
from plausibly.credal.basics.validation import as_points
from plausibly.credal.distances.kernel_family import choose_bandwidth, embedding, features, gaussian
from plausibly.credal.solvers.programs import least_norm

FEWEST_POINTS = 20

_Part: TypeAlias = tuple[float, np.ndarray]
"""A p-value, and the weight that was fitted to each sample."""


class Options(TypedDict, total=False):
    """The keywords that every test takes, as `specification_test` describes them."""

    bandwidth: float | None
    exponent: float
    draws: int
    rng: int | np.random.Generator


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
        How many points of each side a part compared.
    """

    hypothesis: str
    p_value: float
    weights: tuple[tuple[float, ...], tuple[float, ...]]
    held_out: int


class _Split:
    """Samples divided into points that are held out and points that estimate the kernel means."""

    def __init__(
        self,
        x: Sequence[ArrayLike],
        y: Sequence[ArrayLike],
        *,
        bandwidth: float | None = None,
        exponent: float = 2 / 3,
        draws: int = 999,
        rng: int | np.random.Generator = 0,
    ) -> None:
        if not 0 < exponent < 1:
            raise InputError(
                f"exponent={exponent} must be between 0 and 1. At 1 the split is even, and the "
                "error of the fitted weights makes the test reject too often."
            )
        self.draws, self.rng = check_count(draws, "draws", 1), np.random.default_rng(rng)
        samples = [self.rng.permutation(sample) for sample in _as_samples(x, y)]
        self.x, self.y = np.arange(len(x)), np.arange(len(x), len(samples))
        self.size = held_out_size(min(map(len, samples)), exponent)
        self.held = np.stack([sample[: self.size] for sample in samples])
        fitted = [sample[self.size :] for sample in samples]
        self.bandwidth = choose_bandwidth(np.vstack(fitted), bandwidth)
        self.means = _kernel_means(fitted, self.bandwidth)

    def inclusion(self, inner: np.ndarray, outer: np.ndarray) -> list[_Part]:
        """Test each of the inner samples against the hull of the outer."""
        return [self.meeting(sample[None], outer) for sample in inner]

    def meeting(self, first: np.ndarray, second: np.ndarray) -> _Part:
        """Test that some mixture of the first samples' distributions is one of the second's."""
        # The differences of two hulls are the hull of the differences of their members.
        differences = self.means[first, None] - self.means[second]
        pairs = least_norm(np.vstack(differences))[0].reshape(len(first), len(second))
        weights = np.zeros(len(self.held))
        weights[first], weights[second] = pairs.sum(axis=1), pairs.sum(axis=0)
        # Each place takes its own point from one sample, so no point is used twice.
        x, y = (
            self.held[self.rng.choice(side, self.size, p=weights[side]), np.arange(self.size)]
            for side in (first, second)
        )
        return self._wild_bootstrap(x, y), weights

    def result(self, hypothesis: str, parts: list[_Part]) -> TwoSampleResult:
        """Combine the parts by Bonferroni's rule."""
        p_value, weights = min(parts, key=lambda part: part[0])
        sides = tuple(weights[self.x].tolist()), tuple(weights[self.y].tolist())
        return TwoSampleResult(hypothesis, min(1.0, len(parts) * p_value), sides, self.size)

    def _wild_bootstrap(self, x: np.ndarray, y: np.ndarray) -> float:
        across = gaussian(x, y, self.bandwidth)
        terms = gaussian(x, x, self.bandwidth) + gaussian(y, y, self.bandwidth) - across - across.T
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


def _kernel_means(samples: list[np.ndarray], bandwidth: float) -> np.ndarray:
    """Return a vector for each sample, such that the distance between mixtures is their MMD."""
    products = np.empty((len(samples), len(samples)))
    for i, first in enumerate(samples):
        for j, second in enumerate(samples[: i + 1]):
            uniform = np.full(len(second), 1 / len(second))
            products[i, j] = products[j, i] = embedding(first, second, uniform, bandwidth).mean()
    return features(products)


def _as_samples(x: Sequence[ArrayLike], y: Sequence[ArrayLike]) -> list[np.ndarray]:
    checked = []
    dimensions = None
    for name, samples in ("x", x), ("y", y):
        if not (isinstance(samples, list | tuple) or getattr(samples, "ndim", 0) == 3) or not len(
            samples
        ):
            raise InputError(f"{name} must be a list of samples. For one sample, pass [{name}].")
        for position, sample in enumerate(samples):
            points = as_points(sample, f"sample {position} of {name}", dimensions)
            if len(points) < FEWEST_POINTS:
                raise InputError(
                    f"Sample {position} of {name} has {len(points)} points. The test needs at "
                    f"least {FEWEST_POINTS}, and some hundreds to have power."
                )
            checked.append(points)
            dimensions = points.shape[1]
    return checked


def specification_test(
    x: ArrayLike, y: Sequence[ArrayLike], **options: Unpack[Options]
) -> TwoSampleResult:
    """Test that the distribution of the sample x is a mixture of those of the samples y.

    Parameters
    ----------
    x
        A sample (points,) or (points, dimensions).
    y
        A list of samples, independent of x and of each other.

    Other Parameters
    ----------------
    bandwidth : float
        The Gaussian kernel's; by default the median distance between the points used for fitting.
    exponent : float
        Of n points, ``m`` fit the weights and ``m ** exponent`` are tested; 2/3 by default. A
        larger exponent gives more power, and a level that is reached more slowly.
    draws : int
        The size of the wild bootstrap, 999 by default. The least p-value is ``1 / (draws + 1)``.
    rng : int or numpy.random.Generator
        For the split, the redraw and the bootstrap; the seed 0 by default.

    Examples
    --------
    >>> low, high, far = np.random.default_rng(0).normal([[0], [2], [5]], size=(3, 300))
    >>> specification_test(far, [low, high]).p_value
    0.001
    """
    split = _Split([x], y, **options)
    return split.result("x is in the hull of y", split.inclusion(split.x, split.y))


def inclusion_test(
    x: Sequence[ArrayLike], y: Sequence[ArrayLike], **options: Unpack[Options]
) -> TwoSampleResult:
    """Test that the hull of the samples x lies in that of y.

    This is `specification_test`, with its options, on each sample of x.
    """
    split = _Split(x, y, **options)
    return split.result("the hull of x is in the hull of y", split.inclusion(split.x, split.y))


def equality_test(
    x: Sequence[ArrayLike], y: Sequence[ArrayLike], **options: Unpack[Options]
) -> TwoSampleResult:
    """Test that the hulls of the samples x and y are equal: `inclusion_test` both ways."""
    split = _Split(x, y, **options)
    parts = split.inclusion(split.x, split.y) + split.inclusion(split.y, split.x)
    return split.result("the hulls of x and y are equal", parts)


def plausibility_test(
    x: Sequence[ArrayLike], y: Sequence[ArrayLike], **options: Unpack[Options]
) -> TwoSampleResult:
    """Test that the hulls of the samples x and y meet. The options are `specification_test`'s."""
    split = _Split(x, y, **options)
    return split.result("the hulls of x and y meet", [split.meeting(split.x, split.y)])
