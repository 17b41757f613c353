"""The compiled forms of the primitives in `logits`."""

import numpy as np

from plausibly._arrays.compiler import kernel
from plausibly._arrays.exponential import LARGEST, LEAST_EXPONENT, LOG2_E, POWER_OF_TWO

_NARROW = 128
"""Under this width, SIMD lanes are better spent on many rows than along one."""
_LANES = 64
_MAGNITUDE, _INFINITY, _LOWEST = 0x7FFFFFFF, 0x7F800000, -(2**31)


@kernel
def widened(halves: np.ndarray) -> np.ndarray:
    """Return the float32 values of float16 bit patterns."""
    singles = np.empty(halves.shape, np.int32)
    source, target = halves.ravel(), singles.ravel()
    for cell in range(len(source)):
        size = np.int32(source[cell] & 0x7FFF)
        bits = np.int32((size << 13) + ((224 if size >= 0x7C00 else 112) << 23))
        subnormal = np.float32(np.float32(size) * np.float32(2.0**-24)).view(np.int32)
        target[cell] = (subnormal if size < 0x400 else bits) | (source[cell] & 0x8000) << 16
    return singles.view(np.float32)


@kernel(forceinline=True, fastmath={"nnan", "nsz"})
def _term(gap: np.float32, places: int) -> np.float32:
    """Return ``exp(gap) * 2**places``. A positive gap counts as 0."""
    x = gap * LOG2_E
    x = x if x > LEAST_EXPONENT else LEAST_EXPONENT
    x = np.int32(min(np.float32(x).view(np.int32), np.int32(0))).view(np.float32)
    whole = np.rint(x)
    x -= whole
    a, b, c, d, e, one = POWER_OF_TWO
    scale = np.int32(np.int32(np.int32(whole) + np.int32(127 + places)) << 23).view(np.float32)
    return (((((x * a + b) * x + c) * x + d) * x + e) * x + one) * scale


@kernel(forceinline=True)
def _whole(term: np.float32) -> np.uint64:
    """Round a term below 2**52 to an integer, in a way that every processor can vectorise."""
    return np.float64(term + 2.0**52).view(np.uint64) - np.float64(2.0**52).view(np.uint64)


@kernel(forceinline=True)
def _ordered(bits: np.int32) -> np.int32:
    """Map a float's bits to an integer of the same order, or back: only their maxima vectorise."""
    return np.int32(bits ^ (bits >> 31 & _MAGNITUDE))


@kernel
def _along_rows(
    logits: np.ndarray,
    negated: np.ndarray | None,
    places: int,
    top: np.ndarray,
    second: np.ndarray,
    totals: np.ndarray,
) -> bool:
    bits, widest = logits.view(np.int32), np.int32(0)
    terms = np.empty(logits.shape[1], np.float32)
    for row in range(len(logits)):
        first = rest = np.int32(_LOWEST)
        for column in range(logits.shape[1]):
            first = max(first, _ordered(bits[row, column]))
            widest = max(widest, np.int32(bits[row, column] & _MAGNITUDE))
        leaders = np.int32(0)
        for column in range(logits.shape[1]):
            key = _ordered(bits[row, column])
            leaders = np.int32(leaders + np.int32(key == first))
            rest = max(rest, np.int32(_LOWEST) if key == first else key)
        rest = first if leaders > 1 else rest
        top[row] = np.int32(_ordered(first)).view(np.float32)
        pivot = np.int32(_ordered(rest)).view(np.float32)
        second[row] = pivot = pivot if pivot > -LARGEST else -LARGEST
        for column in range(logits.shape[1]):
            terms[column] = _term(logits[row, column] - pivot, places)
            if negated is not None:
                negated[row, column] = -logits[row, column]
        total = np.uint64(0)
        for column in range(logits.shape[1]):  # A loop of its own, lest it halve the lanes above.
            total += _whole(terms[column])
        totals[row] = total
    return bool(widest <= _INFINITY)


@kernel
def _across_rows(
    logits: np.ndarray,
    negated: np.ndarray | None,
    places: int,
    top: np.ndarray,
    second: np.ndarray,
    totals: np.ndarray,
) -> bool:
    width, valid = logits.shape[1], True
    tile = np.empty((width, _LANES), np.float32)
    for start in range(0, len(logits), _LANES):
        block = slice(start, start + _LANES)
        cells = logits[block].ravel()
        firsts = top[block]
        seconds = second[block]
        sums = totals[block]
        for cell in range(len(cells)):
            valid &= cells[cell] == cells[cell]
        if negated is not None:
            copy = negated[block].ravel()
            for cell in range(len(cells)):
                copy[cell] = -cells[cell]
        firsts[:], seconds[:], sums[:] = -np.inf, -LARGEST, 0
        for column in range(width):
            for lane in range(len(sums)):
                tile[column, lane] = cells[np.uint64(lane * width + column)]
        for column in range(width):
            for lane in range(len(sums)):
                value, first, rest = tile[column, lane], firsts[lane], seconds[lane]
                lesser = value if value < first else first
                # Adding zero stops LLVM from using masked stores, which are several times slower.
                seconds[lane] = (lesser if lesser > rest else rest) + np.float32(0)
                firsts[lane] = (value if value > first else first) + np.float32(0)
        for column in range(width):
            for lane in range(len(sums)):
                tile[column, lane] = _term(tile[column, lane] - seconds[lane], places)
        for column in range(width):
            for lane in range(len(sums)):
                sums[lane] += _whole(tile[column, lane])
    return valid


@kernel
def sums_below_top(
    logits: np.ndarray, negated: np.ndarray | None, places: int
) -> tuple[bool, np.ndarray, np.ndarray, np.ndarray]:
    rows = len(logits)
    top, second = np.empty(rows, np.float32), np.empty(rows, np.float32)
    totals, lead, others = np.empty(rows, np.uint64), np.empty(rows), np.empty(rows)
    if logits.shape[1] < _NARROW:
        valid = _across_rows(logits, negated, places, top, second, totals)
    else:
        valid = _along_rows(logits, negated, places, top, second, totals)
    unit = 1 << places
    for row in range(rows):
        valid &= abs(top[row]) <= LARGEST
        lead[row] = np.float64(second[row]) - top[row]
        others[row] = (np.int64(totals[row]) - unit) * (1 / unit)  # The top class counted as 1.
    return valid, top, lead, others


@kernel
def surprisals_at_most(
    negated: np.ndarray, top: np.ndarray, tail: np.ndarray, thresholds: np.ndarray, or_top: bool
) -> np.ndarray:
    mask = np.empty(negated.shape, np.bool_)
    for row in range(len(negated)):
        largest, least = np.float64(top[row, 0]), tail[row, 0]
        threshold = thresholds[min(row, len(thresholds) - 1)]
        for column in range(negated.shape[1]):
            mask[row, column] = negated[row, column] + largest + least <= threshold
        if or_top and least > threshold:
            first = negated.shape[1]
            for column in range(negated.shape[1]):
                first = min(
                    first, column if negated[row, column] == -top[row, 0] else negated.shape[1]
                )
            mask[row, first] = True
    return mask
