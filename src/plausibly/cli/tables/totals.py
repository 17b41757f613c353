"""Noticing a spreadsheet's rows of totals, which would otherwise pass for observations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from plausibly._inputs.errors import InputError
from plausibly.cli.tables.table import Rows

CAPTION = r"(?i)^\W*(\S+ ){0,2}(sub)?(totals?|sum|average|mean)( \S+){0,2}\W*$"
"""A short text such as ``Total:``, ``Lyon total`` or ``Mean of all``."""

FOOTER_ROWS = 8


@dataclass
class Totals:
    """The sums of the batches so far, to compare the rows of the next with."""

    sums: np.ndarray | float = 0.0
    rows: int = 0

    def check(self, rows: Rows, values: np.ndarray, columns: Sequence[int]) -> None:
        """Refuse a row whose ``values``, read from these columns, sum or average other rows."""
        if not len(values):
            return
        with np.errstate(all="ignore"):
            for captions in _captioned(rows, columns):
                found = captions[self._summarizing(values, captions)]
                # A category such as "average" is frequent, and fits only now and then.
                if 2 * len(found) >= len(captions):
                    raise _refusal(rows, found[0])
            above = self.sums + np.einsum("ij->j", values[:-1], dtype=np.float64)
            if self._is_bare_total(rows, values, above):
                raise _refusal(rows, -1)
            self.sums, self.rows = above + values[-1], self.rows + len(values)

    def _summarizing(self, values: np.ndarray, captions: np.ndarray) -> np.ndarray:
        """Return which captioned rows fit all other rows, or the run above or below them."""
        plain = np.c_[values, np.ones(len(values))]
        plain[captions] = 0
        runs = np.add.reduceat(plain, np.r_[0, captions])
        runs[0] += np.r_[self.sums + np.zeros(values.shape[1]), self.rows]
        blocks = np.stack(np.broadcast_arrays(runs.sum(axis=0), runs[:-1], runs[1:]))
        sums, sizes = blocks[..., :-1], blocks[..., -1:]

        def fits(figures: np.ndarray) -> np.ndarray:
            # Figures that are shown rounded, or were taken before their terms were, are close.
            close = np.isclose(values[captions], figures, 0.01, 0) & (sizes > 1)
            return (close & np.isfinite(figures)).all(axis=-1) & figures.any(axis=-1)

        # Many an observation lies near the mean, so a mean counts only at an end of the rows.
        at_end = (captions + self.rows == 0) | (captions >= len(values) - FOOTER_ROWS)
        return (fits(sums) | (fits(sums / sizes) & at_end)).any(axis=0)

    def _is_bare_total(self, rows: Rows, values: np.ndarray, above: np.ndarray) -> bool:
        """Whether the last row holds the exact sums, under any caption or none."""
        last = values[-1]
        # A few small whole numbers can add up by chance.
        small = np.abs(last).max() < 100 and (last == last.round()).all()
        if self.rows + len(values) <= 5 or small or not np.isfinite(above).all():
            return False
        return np.allclose(last, above, 1e-7, 0) and (
            any(cells.has_nulls() for cells in rows.frame[-1])
            or abs(last).max() > abs(values[:-1]).max(initial=0)
        )


def _captioned(rows: Rows, skipped: Sequence[int]) -> Iterator[np.ndarray]:
    """Yield, for each column of text that has captions, the rows that they stand in."""
    texts = {column for column, kind in enumerate(rows.frame.dtypes) if kind == pl.String}
    for column in sorted(texts.difference(skipped)):
        if len(found := rows.frame.to_series(column).str.contains(CAPTION).arg_true()):
            yield found.to_numpy().astype(np.intp)


def _refusal(rows: Rows, row: int) -> InputError:
    return InputError(
        f"{rows.place(row)} holds the totals or averages of other rows. Remove every such row."
    )
