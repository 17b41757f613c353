"""The compiled form of `Lookup`: a table indexed by leading bits, then a very short search."""

import numpy as np

from plausibly._arrays.compiler import kernel

_BUCKETS_PER_KNOT = 4
_BLOCK = 512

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
        self.knots, self.values = knots[distinct], values[distinct]
        starts = np.append(0, np.cumsum(distinct)[starts[1:] - 1])
        self.scales = np.zeros(len(starts) - 1, _SCALE)
        self.table = np.zeros((_BUCKETS_PER_KNOT + 2) * len(self.knots), np.uint32)
        _build(self.knots.astype(np.float64), starts, self.scales, self.table)

    def __call__(self, x: np.ndarray, which: np.ndarray | None) -> np.ndarray:
        result = np.empty(x.shape, self.values.dtype)
        tables = (self.scales, self.table, self.knots, self.values)
        if which is None:
            _look_up(x.ravel(), *tables, result.ravel())
        else:
            which = np.broadcast_to(which, x.shape).astype(np.uint32, order="C")
            _look_up_each(x.ravel(), which.ravel(), *tables, result.ravel())
        return result


@kernel(inline="always")
def _key(x: float, low: float, high: float, low_gap: float, high_gap: float) -> np.uint64:
    """Rise with x like a logit, since scores crowd at both ends: a float's bits are its log."""
    x = min(max(np.float64(x), low), high)
    above, below = np.float64(x - low + low_gap), np.float64(high - x + high_gap)
    return above.view(np.uint64) - below.view(np.uint64)


@kernel(inline="always")
def _bucket(x: float, scale: np.ndarray) -> np.uint64:
    key = _key(x, scale["low"], scale["high"], scale["low_gap"], scale["high_gap"])  # type: ignore[arg-type]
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


@kernel(inline="always")
def _search(x: float, bucket: np.uint64, table: np.ndarray, knots: np.ndarray) -> np.uint64:
    one = np.uint64(1)
    position = np.uint64(table[bucket])
    # Two steps without a branch settle nearly every value.
    position += np.uint64(knots[position] < x)
    position += np.uint64(knots[position] < x)
    if knots[position] < x:
        end = np.uint64(table[bucket + one])
        while position < end:
            middle = (position + end) >> one
            if knots[middle] < x:
                position = middle + one
            else:
                end = middle
    return position


@kernel
def _look_up(
    x: np.ndarray,
    scales: np.ndarray,
    table: np.ndarray,
    knots: np.ndarray,
    values: np.ndarray,
    result: np.ndarray,
) -> None:
    scale = scales[0]
    buckets = np.empty(_BLOCK, np.uint64)
    for start in range(0, len(x), _BLOCK):
        block, found = x[start : start + _BLOCK], result[start : start + _BLOCK]
        for cell in range(len(block)):  # On its own, this loop becomes SIMD code.
            buckets[cell] = _bucket(block[cell], scale)
        for cell in range(len(block)):
            found[cell] = values[_search(block[cell], buckets[cell], table, knots)]


@kernel
def _look_up_each(
    x: np.ndarray,
    which: np.ndarray,
    scales: np.ndarray,
    table: np.ndarray,
    knots: np.ndarray,
    values: np.ndarray,
    result: np.ndarray,
) -> None:
    for cell in range(len(x)):
        bucket = _bucket(x[cell], scales[which[cell]])
        result[cell] = values[_search(x[cell], bucket, table, knots)]
