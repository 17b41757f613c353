"""Conformal Bayes on the real line and on the counts, from posterior draws."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from plausibly._inputs.errors import warn
from plausibly.bayes.likelihood import Likelihood, Summary
from plausibly.bayes.model import count_rows
from plausibly.bayes.outline import PRECISION, Outline, densest_region, row_chunks
from plausibly.bayes.reweighting import TrainingRows, log_mean, sample_size
from plausibly.bayes.starting_points import StartingPoints
from plausibly.full.search import SearchedFunctions
from plausibly.full.trace import Evaluate, Trace
from plausibly.prediction.level import allowed_misses
from plausibly.prediction.region import Region

OUTLINE_DRAWS = 128
"""This few draws show where a predictive density lies, and so where to spend all of them."""

FARTHEST = 1e12
"""A y beyond this many spans of its outline is taken to lie there, so that squares stay finite."""


@dataclass(frozen=True, eq=False)
class SampledFunctions(SearchedFunctions):
    """Searches each row's `Outline`, and finds ends by a secant rule on a continuous margin."""

    height: np.ndarray
    width: np.ndarray
    likelihood: Likelihood
    training: TrainingRows
    least_sample_size: float

    per_row = (*SearchedFunctions.per_row, "height", "width")

    @classmethod
    def of(
        cls,
        likelihood: Likelihood,
        training: TrainingRows,
        start: StartingPoints,
        least_size: float,
    ) -> Self:
        """Outline each row's density."""
        few = likelihood if likelihood.X is None else likelihood.thinned(OUTLINE_DRAWS)
        log_density, rows = few.summarized_by(log_mean), np.arange(count_rows(likelihood.X))
        parts = [rows[chunk] for chunk in row_chunks(len(rows))]
        outline = Outline.concatenate(
            [Outline.of(log_density, part, start.grid(few, part), few.whole) for part in parts]
        )
        return cls(
            point=outline.peak,
            rows=rows,
            grid=outline.grid,
            table=np.full(outline.grid.shape, np.nan),
            size=len(training),
            whole=likelihood.whole,
            height=outline.height,
            width=outline.width,
            likelihood=likelihood,
            training=training,
            least_sample_size=least_size,
        )

    @property
    def outline(self) -> Outline:
        """The rough log density of each row."""
        return Outline(self.grid, self.height, self.width)

    def _summary(self, summarize: Summary) -> Evaluate:
        evaluate = self.likelihood.summarized_by(summarize)
        return lambda row, y: evaluate(self.rows[row], y)

    def _in_support(self, region: Region) -> Region:
        lower, upper = np.clip([region.lower, region.upper], *self.likelihood.support)
        return replace(region, lower=lower, upper=upper)

    def _start(self, function: Evaluate, level: float) -> Trace:
        """Evaluate at each peak and where the density crosses the level, or just below its top."""
        chosen = self.outline.landmarks(np.minimum(level, self.height.max(axis=1) - 0.25))
        # Without covariates there is one row, and its outline holds the observed values.
        return Trace.on(function, self.grid, self.whole, chosen | (self.likelihood.X is None))

    def center(self) -> np.ndarray:
        """Return the y of highest predictive density."""
        trace = self.outline.trace(self._summary(log_mean), self.whole, 0.05)
        trace = trace.grow(lambda t: t.value == t.top[t.row])
        trace = trace.split(lambda t: t.next_to_peaks(1e-6, above=t.top[t.row] - 1))
        return trace.y[trace.summit()]

    def _near_the_top(self) -> Trace:
        return self._start(self.evaluate, np.inf)

    def outside(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        if self.whole:
            return super().outside(np.ceil(low) - 1, np.floor(high) + 1)
        return super().outside(np.nextafter(low, -np.inf), np.nextafter(high, np.inf))

    def densest_region(self, alpha: float) -> Region:
        """Return the Bayesian highest-density region."""
        regions = [
            densest_region(part.outline, part._summary(log_mean), self.whole, alpha)
            for part in map(self.take, row_chunks(len(self.rows)))
        ]
        return self._in_support(Region.concatenate(regions))

    def above(self, alpha: float) -> Region:
        """Return ``{y : p(y) > alpha}``, widened wherever the draws cannot place an end."""
        rank = int(allowed_misses(self.size, alpha))
        if rank == 0:
            return self._in_support(Region(*np.outer([-np.inf, np.inf], np.ones(len(self.rows)))))
        return self._in_support(self._widen(self._search(rank), alpha))

    def _search(self, rank: int) -> Region:
        """Find where ``rank`` training rows conform no better than the candidate."""
        # One more observation moves conformities little, so the ends lie near this density.
        expected = np.sort(self.training.log_density)[rank - 1]
        trace = self._start(self._summary(partial(self.training.margin, rank=rank)), expected)
        trace = trace.grow(lambda t: (t.value >= 0) | (t.value == t.top[t.row]))

        def may_hide_a_piece(trace: Trace) -> np.ndarray:
            outside = np.maximum(trace.value[:-1], trace.value[1:]) < 0
            return outside & trace.next_to_peaks(1e-5, above=-1.0)

        trace = trace.split(may_hide_a_piece, rounds=12)
        return trace.region(np.zeros(len(self.rows)), PRECISION * self.width)

    def _collapsed(self, row: np.ndarray, y: np.ndarray) -> np.ndarray:
        finite, collapsed = np.isfinite(y), np.zeros(len(y), bool)
        sizes = self._summary(sample_size)(row[finite], y[finite])
        collapsed[finite] = sizes < self.least_sample_size
        return collapsed

    def _widen(self, region: Region, alpha: float) -> Region:
        """Keep whatever lies beyond an end that rests on too few draws."""
        every, step = np.arange(len(region)), 1 if self.whole else 0
        left = self._collapsed(every, np.where(region.empty, self.point, region.lower - step))
        right = self._collapsed(every, np.where(region.empty, self.point, region.upper + step))
        doubtful, gaps = left | right, region.gaps
        if gaps is not None:
            row, gap = np.nonzero(gaps[..., 0] < gaps[..., 1])
            filled = self._collapsed(row, gaps[row, gap, 0] + step)
            filled |= self._collapsed(row, gaps[row, gap, 1] - step)
            gaps[row[filled], gap[filled]], doubtful[row[filled]] = 0, True
        if doubtful.any():
            self._warn(self.rows[doubtful], f"at an end of the region at alpha={alpha:g}")
        return Region(
            np.where(left, -np.inf, region.lower), np.where(right, np.inf, region.upper), gaps
        )

    def _warn(self, rows: np.ndarray, place: str) -> None:
        warn(
            f"In {len(np.unique(rows)):,} of the new rows, first in row {rows[0]}, the effective "
            f"sample size falls below {self.least_sample_size:g} {place}. The draws cannot rule "
            "out what lies there, so it is kept. Take more draws, or check whether those rows lie "
            "far from the training rows."
        )

    def evaluate(self, row: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return p for each pair. Between two counts it is the smaller of their p-values."""
        peak, farthest = self.point[row], FARTHEST * (self.grid[row, -1] - self.grid[row, 0])
        y = np.clip(y, peak - farthest, peak + farthest)
        p_values = self._p_values(row, np.floor(y) if self.whole else y)
        if self.whole and (between := y != np.floor(y)).any():
            upper = self._p_values(row[between], np.ceil(y[between]))
            p_values[between] = np.minimum(p_values[between], upper)
        low, high = self.likelihood.support
        return np.where((low <= y) & (y <= high), p_values, 0)

    def _p_values(self, row: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Past the last y with enough effective draws, p stays at least what it was there."""
        evaluate = self._summary(self.training.p_values)
        p_values, sizes = evaluate(row, y)
        weak = np.flatnonzero(sizes < self.least_sample_size)
        if weak.size:
            rows, which = np.unique(row[weak], return_inverse=True)
            trusted = self.take(rows)._trusted()
            ends = np.stack([trusted.lower, trusted.upper])
            side, place = np.nonzero(np.isfinite(ends))
            held = np.ones(ends.shape)
            held[side, place] = evaluate(rows[place], ends[side, place])[0]
            beyond = np.stack([y[weak] <= ends[0, which], y[weak] >= ends[1, which]])
            floor = np.where(
                trusted.empty[which], 1, held[:, which].max(0, where=beyond, initial=0)
            )
            p_values[weak] = np.maximum(p_values[weak], floor)
            if (doubtful := p_values[weak] > 1 / (self.size + 1)).any():
                self._warn(self.rows[row[weak[doubtful]]], "at a candidate")
        return p_values

    def _trusted(self) -> Region:
        level = np.log(self.least_sample_size)
        sizes = self._summary(lambda log_likelihood: np.log(sample_size(log_likelihood)))
        trace = self.outline.trace(sizes, self.whole, 3).grow(lambda t: t.value >= level)
        return trace.region(np.full(len(self.rows), level), 100 * PRECISION * self.width)
