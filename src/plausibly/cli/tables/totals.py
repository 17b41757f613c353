"""Noticing a spreadsheet's row of totals, which would otherwise pass for one more observation."""

import re
from dataclasses import dataclass

import numpy as np

from plausibly.cli.tables.table import Rows
from plausibly.cli.terminal import CommandError

CAPTION = re.compile(r"\W*(grand |sub)?(totals?|sum|average|mean)\b", re.IGNORECASE)


@dataclass
class Totals:
    """Running sums of a table's numbers, to compare the last row of each batch with."""

    sums: np.ndarray | float = 0.0
    rows: int = 0

    def check(self, rows: Rows, values: np.ndarray) -> None:
        """Refuse a last row with the sums of the rows above or, by its caption, the means."""
        if not len(values):
            return
        last, above = values[-1], self.rows + len(values) - 1
        with np.errstate(all="ignore"):
            sums = self.sums + np.einsum("ij->j", values[:-1], dtype=np.float64)
            self.sums, self.rows = sums + last, above + 1
            if above < 2 or not np.isfinite(sums).all() or not sums.any():
                return
        cells = rows.frame.row(-1)
        if any(CAPTION.match(cell) for cell in cells if isinstance(cell, str)):
            # Sums that are shown rounded, or were taken before their terms were rounded, are close.
            found = np.allclose(last, sums, 0.01, 0) or np.allclose(last, sums / above, 0.01, 0)
        else:
            # A few small whole numbers can add up by chance.
            chance = above < 5 or (np.abs(last).max() < 100 and (last == last.round()).all())
            found = not chance and np.allclose(last, sums, 1e-7, 0)
            found = found and (None in cells or abs(last).max() > abs(values[:-1]).max(initial=0))
        if found:
            raise CommandError(
                f"{rows.place(-1)} holds the totals or averages of the rows above it. Remove it."
            )
