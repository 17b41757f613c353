"""The order of rows by several keys, such as their series and their time."""

import numpy as np


def order_by(*keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the stable order of rows by their keys, and whether each then differs from the last.

    >>> order_by(np.array([1, 0, 1]), np.array([5, 7, 5]))
    (array([1, 0, 2]), array([ True,  True, False]))
    """
    order = np.lexsort(keys[::-1])
    first = np.zeros(len(order), bool)
    first[:1] = True
    for key in keys:
        ordered = key[order]
        first[1:] |= ordered[1:] != ordered[:-1]
    return order, first


def number_rows(*keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first row with each combination of keys, and the combination of each row."""
    order, first = order_by(*keys)
    codes = np.empty(len(order), np.intp)
    codes[order] = np.cumsum(first) - 1
    return order[first], codes
