"""The compiled forms of the primitives in `rows`."""

from functools import cache

import numpy as np
from numpy.typing import DTypeLike

from plausibly._arrays.compiler import kernel


@kernel(forceinline=True)
def _least(values: np.ndarray, row: int) -> int:
    best, least = 0, values[row, 0]
    for column in range(1, values.shape[1]):
        best = column if values[row, column] < least else best
        least = min(least, values[row, column])
    return best


@kernel
def least_column(values: np.ndarray) -> np.ndarray:
    columns = np.empty(len(values), np.intp)
    for row in range(len(values)):
        columns[row] = _least(values, row)
    return columns


@kernel
def with_least_column(mask: np.ndarray, values: np.ndarray) -> np.ndarray:
    flags = mask.view(np.uint8)
    for row in range(len(values)):
        filled = np.uint8(0)
        for column in range(values.shape[1]):
            filled = np.uint8(filled | flags[row, column])
        if not filled:
            mask[row, _least(values, row)] = True
    return mask


@kernel
def top_two(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    firsts, seconds = np.empty(len(values), values.dtype), np.empty(len(values), values.dtype)
    for row in range(len(values)):
        first = second = values.dtype.type(-np.inf)
        for column in range(values.shape[1]):
            second = max(second, min(first, values[row, column]))
            first = max(first, values[row, column])
        firsts[row], seconds[row] = first, second
    return firsts, seconds


@cache
def _network(width: int) -> np.ndarray:
    """Return the pairs of columns that Batcher's merge exchange compares, in order."""
    pairs = []
    top = 1 << max(0, (width - 1).bit_length() - 1)
    for bit in (top >> step for step in range(top.bit_length())):
        limit, wanted, distance = top, 0, bit
        while distance:
            pairs += [(i, i + distance) for i in range(width - distance) if i & bit == wanted]
            limit, wanted, distance = limit >> 1, bit, limit - bit
    return np.array(pairs, np.uint32).reshape(-1, 2)


def _tile(width: int, dtype: DTypeLike) -> np.ndarray:
    """Return room for some rows, one in each SIMD lane, that stays in the nearest cache."""
    return np.zeros((width, 384 // np.dtype(dtype).itemsize), dtype)


@kernel
def _sort_lanes(tile: np.ndarray, network: np.ndarray, zero: float) -> None:
    """Each comparison is a minimum and a maximum of whole vectors, and nothing branches."""
    for pair in range(len(network)):
        left, right = tile[network[pair, 0]], tile[network[pair, 1]]
        for lane in range(len(left)):
            a, b = left[lane], right[lane]
            # Adding zero stops LLVM from using masked stores, which are several times slower.
            left[lane], right[lane] = min(a, b) + zero, max(a, b) + zero


@kernel
def _transpose(source: np.ndarray, target: np.ndarray) -> None:
    for column in range(source.shape[1]):
        for row in range(source.shape[0]):
            target[column, row] = source[row, column]


def sort_rows(values: np.ndarray) -> np.ndarray:
    tile = _tile(values.shape[1], values.dtype)
    return _sort_by_network(values, _network(len(tile)), tile, tile[0, 0])


@kernel
def _sort_by_network(
    values: np.ndarray, network: np.ndarray, tile: np.ndarray, zero: float
) -> np.ndarray:
    result, lanes = np.empty_like(values), tile.shape[1]
    for start in range(0, len(values), lanes):
        block = values[start : start + lanes]
        _transpose(block, tile)
        _sort_lanes(tile, network, zero)
        _transpose(tile[:, : len(block)], result[start : start + lanes])
    return result


def gap_sum(values: np.ndarray, total: int | None, *, by_network: bool) -> np.ndarray:
    if total is not None:
        # Without a network, NumPy sorts 32 bits faster than 16.
        counts = np.empty(values.shape, np.int16 if by_network and total < 2**15 else np.int32)
        _count(values.ravel(), total, counts.ravel())
        values = counts
    top = total or 1
    if not by_network:
        return _gap_sums(np.sort(values, axis=1), top, 0 if total else 0.0) / float(top**2)
    tile = _tile(values.shape[1], values.dtype)
    return _gap_sums_by_network(values, _network(len(tile)), tile, tile[0, 0], top) / float(top**2)


@kernel
def _count(shares: np.ndarray, total: int, counts: np.ndarray) -> None:
    for cell in range(len(shares)):
        counts[cell] = np.int32(shares[cell] * total + 0.5)


@kernel
def _gap_sums(ascending: np.ndarray, top: int, zero: float) -> np.ndarray:
    """The type of ``zero`` is that of the sum, since only a sum of integers becomes SIMD code."""
    sums, last = np.empty(len(ascending)), ascending.shape[1] - 2
    for row in range(len(ascending)):
        total = zero
        for column in range(last):
            value = ascending[row, column]
            total += (ascending[row, column + 1] - value) * value
        sums[row] = total + (top - ascending[row, last]) * ascending[row, last]
    return sums


@kernel
def _gap_sums_by_network(
    values: np.ndarray, network: np.ndarray, tile: np.ndarray, zero: float, top: int
) -> np.ndarray:
    sums, lanes = np.zeros(len(values)), tile.shape[1]
    for start in range(0, len(values), lanes):
        _transpose(values[start : start + lanes], tile)
        _sort_lanes(tile, network, zero)
        tile[-1], totals = top, sums[start : start + lanes]
        for column in range(len(tile) - 1):
            for lane in range(len(totals)):
                value = np.float64(tile[column, lane])
                totals[lane] += (tile[column + 1, lane] - value) * value
    return sums


@kernel(fastmath={"reassoc"})
def has_unit_sums(values: np.ndarray, tolerance: float, least: float) -> bool:
    valid = True
    for row in range(len(values)):
        total = shortfall = values.dtype.type(0)
        for column in range(values.shape[1]):
            total += values[row, column]
            shortfall += max(least, values[row, column]) - values[row, column]
        valid &= (abs(total - 1) <= tolerance) & (shortfall == 0)
    return valid


@kernel(forceinline=True)
def _tag_mask(width: int) -> np.uint64:
    mask = 1
    while mask < width - 1:
        mask = 2 * mask + 1
    return np.uint64(mask)


@kernel
def tag_with_columns(values: np.ndarray) -> np.ndarray:
    """Write each cell's column into its last bits: sorting values is far faster than argsort."""
    tagged = np.empty(values.shape, np.uint64)
    keep = ~_tag_mask(values.shape[1])
    for row in range(len(values)):
        for column in range(values.shape[1]):
            # The offset keeps a tagged zero from being subnormal, which processors may flush.
            bits = np.float64(-1e-300 - values[row, column]).view(np.uint64)
            tagged[row, column] = bits & keep | np.uint64(column)
    return tagged.view(np.float64)


@kernel
def mass_above(values: np.ndarray, sorted_tags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, width = values.shape
    masses, ranks = np.empty_like(values), np.empty_like(values)
    order, mask = sorted_tags.view(np.uint64), _tag_mask(width)
    for row in range(rows):
        while True:
            total, mass, rank, previous, in_order = 0.0, 0.0, 0, np.inf, True
            for place in range(width):
                column = order[row, place] & mask
                value = values[row, column]
                mass, rank = (total, place) if value < previous else (mass, rank)
                masses[row, column], ranks[row, column] = mass, rank
                in_order &= value <= previous
                total, previous = total + value, value
            if in_order:
                break
            _repair_order(values[row], order[row], mask)
    return masses, ranks


@kernel
def _repair_order(values: np.ndarray, order: np.ndarray, mask: np.uint64) -> None:
    """Put right the cells that differ only in the bits that their tags replaced (Shell sort)."""
    gap = len(order)
    while gap > 1:
        gap = (gap + 1) // 3
        for end in range(gap, len(order)):
            tag, place = order[end], end
            while place >= gap and values[order[place - gap] & mask] < values[tag & mask]:
                order[place] = order[place - gap]
                place -= gap
            order[place] = tag
