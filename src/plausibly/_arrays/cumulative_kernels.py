"""The cells of a row with at most some mass above them, found without sorting the row."""

import numpy as np

from plausibly._arrays.compiler import kernel

_BUCKETS, _BUCKET_SHIFT = 1024, 48
"""Sixteen buckets to a halving, down from the largest weight."""
_MARGIN = 1e-9
"""Far more than another order of adding can move a sum of a million shares."""
_NEARLY = 1 - 1e-12
_BLOCK_CELLS = 2**15


@kernel(forceinline=True)
def _bucket(top: int, bits: int) -> np.uint64:
    return np.uint64(min((top - bits) >> _BUCKET_SHIFT, _BUCKETS - 1))


@kernel(fastmath={"reassoc"})
def _cutoff(weights: np.ndarray, limit: float, normalize: bool, room: np.ndarray) -> float:
    """Return the least weight with at most ``limit`` above it, or NaN if rounding could tell."""
    bits, top, bottom, total = weights.view(np.int64), 0, 0, 0.0
    for column in range(len(bits)):
        top, bottom = max(top, bits[column]), min(bottom, bits[column])
        total += weights[column]
    if bottom < 0 or limit < 0:
        return np.nan
    limit, margin = limit * total if normalize else limit, _MARGIN * total
    if limit > total + margin:
        return 0.0
    masses = np.zeros(_BUCKETS)
    for column in range(len(bits)):
        masses[_bucket(top, bits[column])] += weights[column]
    mass, bucket = 0.0, 0
    while bucket < _BUCKETS - 1 and mass + masses[bucket] <= limit:
        mass, bucket = mass + masses[bucket], bucket + 1
    count, highest = 0, top - (bucket << _BUCKET_SHIFT)
    for column in range(len(bits)):
        if np.uint64(highest - bits[column]) >> np.uint64(_BUCKET_SHIFT) == 0:
            room[count] = weights[column]
            count += 1
    room[:count].sort()
    for place in range(count - 1, -1, -1):
        before, mass = mass, mass + room[place]
        if mass > limit:
            is_clear = mass > limit + margin and (before == 0 or before < limit - margin)
            return room[place] if is_clear else np.nan
    return np.nan


def within_mass(
    negated: np.ndarray, limits: np.ndarray, logits: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return ``mass_above <= limit``, and the rows so near their limit that they need sorting.

    It is given minus the probabilities, or minus the logits, and a limit for each row.
    """
    mask, doubtful = np.empty(negated.shape, bool), np.empty(len(negated), bool)
    step = max(1, _BLOCK_CELLS // negated.shape[1])
    room = np.empty((step, negated.shape[1]))
    for start in range(0, len(negated), step):
        rows = slice(start, start + step)
        block = negated[rows]
        weights = np.negative(block, out=room[: len(block)])
        if logits:
            weights += block.min(axis=1, keepdims=True).astype(np.float64)
            np.exp(weights, out=weights)
        _within_mass(weights, limits[rows], logits, mask[rows], doubtful[rows])
    return mask, doubtful


@kernel
def _within_mass(
    weights: np.ndarray, limits: np.ndarray, normalize: bool, mask: np.ndarray, doubtful: np.ndarray
) -> None:
    room = np.empty(weights.shape[1])
    for row in range(len(weights)):
        cutoff = _cutoff(weights[row], limits[row], normalize, room)
        near = 0
        for column in range(weights.shape[1]):
            weight = weights[row, column]
            mask[row, column] = weight >= cutoff
            near += (weight < cutoff) & (weight > cutoff * _NEARLY)  # A division may tie them.
        doubtful[row] = np.isnan(cutoff) or near > 0
