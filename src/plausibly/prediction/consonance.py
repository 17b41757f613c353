"""Giving raw p-values a maximum of 1, and measuring the imprecision of the result.

Every function takes matrices of (rows, classes). Both repairs only raise p, so both keep coverage.
"""

from plausibly._arrays.libraries import Array, namespace
from plausibly._arrays.rows import column_mask, gap_sum, least_column, top_two


def ratio(part: Array, whole: Array) -> Array:
    """Return ``min(1, part / whole)``, and 1 where nothing is plausible at all."""
    xp = namespace(part)
    below = part < whole
    return xp.where(below, part / xp.where(below, whole, 1.0), 1.0)


def stretch_order(p_values: Array, scores: Array) -> Array:
    """Return values whose first minimum is the class of largest p-value, then of lowest score."""
    xp = namespace(p_values)
    finite = scores.clip(None, float(xp.finfo(scores.dtype).max))
    return xp.where(p_values == top_two(p_values)[0][:, None], finite, xp.inf)


def stretch(p_values: Array, order: Array) -> Array:
    """Raise to 1 the class that comes first in the order.

    >>> stretch(np.array([[0.3, 0.1, 0.05]]), np.array([[0.0, 1.0, 2.0]]))
    array([[1.  , 0.1 , 0.05]])
    """
    top = column_mask(least_column(order), p_values.shape[1])
    return namespace(p_values).where(top, 1.0, p_values)


def rescale(p_values: Array) -> Array:
    """Divide by the largest p-value.

    >>> rescale(np.array([[0.4, 0.1, 0.05]]))
    array([[1.   , 0.25 , 0.125]])
    """
    return ratio(p_values, top_two(p_values)[0][:, None])


def two_largest(p_values: Array) -> tuple[Array, Array]:
    """Return the two largest p-values. With one class, the second is 0."""
    first, second = top_two(p_values)
    return first, (second if p_values.shape[1] > 1 else 0 * first)


def mmi_pi(p_values: Array, denominator: int | None = None) -> Array:
    """Return the sum of ``(pi_k - pi_k+1) pi_k+1`` down the sorted, stretched p-values.

    A ``denominator`` that all the p-values share lets the sum be taken exactly, on their counts.

    >>> mmi_pi(np.array([[0.8, 0.6, 0.3, 0.1]])).round(12)
    array([0.35])
    """
    return gap_sum(p_values, denominator)


def uncertainty(p_values: Array, labels: Array) -> Array:
    """Return ``min(1, largest other p / the label's p)``, for labels given as a column.

    >>> uncertainty(np.array([[0.8, 0.2, 0.1]]), np.array([[0]]))
    array([0.25])
    """
    first, second = two_largest(p_values)
    xp = namespace(p_values)
    own = xp.take_along_axis(p_values, labels, axis=1)[:, 0]
    return ratio(xp.where(own == first, second, first), own)
