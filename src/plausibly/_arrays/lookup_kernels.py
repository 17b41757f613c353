"""The compiled form of `Lookup`: a table indexed by leading bits, then a very short search."""

import numpy as np

from plausibly._arrays.compiler import kernel

_BUCKETS_PER_KNOT = 8

_SCALE = np.dtype(
    [(name, "f8") for name in ("low", "high", "low_gap", "high_gap")]
    + [(name, "u8") for name in ("origin", "shift", "offset")]
)


class BucketIndex:
    """The distinct knots of each function, and for each bucket the first knot in or after it."""

    def __init__(self, knots: np.ndarray, values: np.ndarray, starts: np.ndarray) -> None:
        distinct = np.ones(len(knots), bool)
        distinct[1:] = knots[1:] != knots[:-1]
        distinct[starts[:-1]] = True
        # A spare knot lets the search read one ahead.
        self.knots, self.values = np.append(knots[distinct], knots[-1:]), values[distinct]
        starts = np.append(0, np.cumsum(distinct)[starts[1:] - 1])
        self.scales = np.zeros(len(starts) - 1, _SCALE)
        self.table = np.zeros((_BUCKETS_PER_KNOT + 2) * len(self.knots), np.uint32)
        _build(self.knots.astype(np.float64), starts, self.scales, self.table)

    def __call__(self, x: np.ndarray, which: np.ndarray | None, out: np.ndarray) -> np.ndarray:
        flat = x.ravel()
        if which is None:
            buckets = _buckets(flat, self.scales)
        else:
            matrix = flat.reshape(-1, x.shape[-1]) if x.size and x.ndim else flat[:, None]
            which = np.broadcast_to(which.astype(np.intp, copy=False), x.shape)
            buckets = _buckets_of_each(matrix, self.scales, which.reshape(matrix.shape)).ravel()
        _search(flat, buckets, self.table, self.knots, self.values, out)
        return out.reshape(x.shape)


@kernel(forceinline=True)
def _key(x: float, low: float, high: float, low_gap: float, high_gap: float) -> np.uint64:
    """Rise with x like a logit, since scores crowd at both ends: a float's bits are its log."""
    x = min(max(np.float64(x), low), high)
    above, below = np.float64(x - low + low_gap), np.float64(high - x + high_gap)
    return above.view(np.uint64) - below.view(np.uint64)


@kernel(forceinline=True)
def _bucket(x: float, scale: np.ndarray) -> np.uint64:
    key = _key(x, scale["low"], scale["high"], scale["low_gap"], scale["high_gap"])
    return ((key - scale["origin"]) >> scale["shift"]) + scale["offset"]


@kernel
def _build(knots: np.ndarray, starts: np.ndarray, scales: np.ndarray, table: np.ndarray) -> None:
    filled = 0
    for function in range(len(scales)):
        start, last = starts[function], starts[function + 1] - 1
        first = start + (knots[start] == -np.inf)
        low, high, low_gap, high_gap = 0.0, 0.0, 1.0, 1.0
        if last - first >= 2:
            low, high = knots[first], knots[last - 1]
            finest = (high - low) * 2.0**-40
            low_gap = max(knots[first + 1] - low, finest)
            high_gap = max(high - knots[last - 2], finest)
        origin = _key(low, low, high, low_gap, high_gap)
        span = _key(high, low, high, low_gap, high_gap) - origin
        shift = np.uint64(0)
        while span >> shift >= _BUCKETS_PER_KNOT * (last + 1 - start):
            shift += np.uint64(1)
        scale = scales[function]
        scale["low"], scale["high"] = low, high
        scale["low_gap"], scale["high_gap"] = low_gap, high_gap
        scale["origin"], scale["shift"], scale["offset"] = origin, shift, filled
        for position in range(start, last + 1):
            # The final infinity also closes the last bucket.
            end = np.int64(_bucket(knots[position], scale)) + 1 + (position == last)
            while filled < end:
                table[filled] = position
                filled += 1


@kernel
def _buckets(x: np.ndarray, scales: np.ndarray) -> np.ndarray:
    buckets, scale = np.empty(len(x), np.uint32), scales[0]
    for cell in range(len(x)):  # With one scale, this loop becomes SIMD code.
        buckets[cell] = _bucket(x[cell], scale)
    return buckets


@kernel
def _buckets_of_each(x: np.ndarray, scales: np.ndarray, which: np.ndarray) -> np.ndarray:
    buckets = np.empty(x.shape, np.uint32)
    for row in range(x.shape[0]):
        for column in range(x.shape[1]):
            buckets[row, column] = _bucket(x[row, column], scales[np.uint64(which[row, column])])
    return buckets


@kernel
def _search(
    x: np.ndarray,
    buckets: np.ndarray,
    table: np.ndarray,
    knots: np.ndarray,
    values: np.ndarray,
    found: np.ndarray,
) -> None:
    one = np.uint64(1)
    for cell in range(len(x)):
        value, position = x[cell], np.uint64(table[buckets[cell]])
        # Few buckets hold two knots, so one step without a branch settles nearly every value.
        first, second = knots[position], knots[position + one]
        position += np.uint64(first < value)
        if max(first, second) < value:
            end = np.uint64(table[buckets[cell] + one])
            while position < end:
                middle = (position + end) >> one
                if knots[middle] < value:
                    position = middle + one
                else:
                    end = middle
        found[cell] = values[position]
