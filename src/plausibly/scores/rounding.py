"""What is known of a row's probabilities once half precision has rounded the outputs."""

from typing import NamedTuple

from plausibly._arrays.libraries import Array, namespace
from plausibly._arrays.rows import column_mask, row_sums, top_two


class Rounded(NamedTuple):
    """The least and the greatest probability that each class can have had.

    Attributes
    ----------
    logits
        Whether the outputs were logits.
    normalized
        Whether each row was divided by its sum, so that its probabilities add up to 1 exactly.
    """

    lower: Array
    upper: Array
    logits: bool
    normalized: bool

    @classmethod
    def between(cls, lower: Array, upper: Array, *, logits: bool, normalize: bool) -> "Rounded":
        """Take bounds on the outputs. A class's share is least when all the others are greatest."""
        if logits:
            xp, top = namespace(upper), top_two(upper)[0][:, None]
            # The floor keeps a logarithm finite, and can only make a class more plausible.
            tiny = float(xp.finfo(upper.dtype).smallest_normal)
            lower, upper = (xp.exp(ends - top).clip(tiny, None) for ends in (lower, upper))
        if logits or normalize:
            width = upper - lower
            lower, upper = (
                lower / (row_sums(upper)[:, None] - width),
                upper / (row_sums(lower)[:, None] + width),
            )
        return cls(lower, upper, logits, logits or normalize)

    def corners(self) -> list[Array]:
        """Return the rows at which usual scores are least: all low, all high, flat and sharp."""
        xp = namespace(self.upper)
        top = column_mask(xp.argmax(self.upper, axis=1), self.upper.shape[1])
        flat, sharp = xp.where(top, self.lower, self.upper), xp.where(top, self.upper, self.lower)
        return [self.lower, self.upper, flat, sharp]
