"""Conformal Bayes on the real line and on the counts, from posterior draws."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from plausibly._inputs.errors import warn
from plausibly.bayes import outline as density
from plausibly.bayes.likelihood import Likelihood
from plausibly.bayes.outline import PRECISION, Outline
from plausibly.bayes.reweighting import TrainingRows, log_mean, sample_size
from plausibly.full.search import Evaluate, SearchedFunctions
from plausibly.full.trace import Trace
from plausibly.prediction.level import allowed_misses
from plausibly.prediction.region import Region

OUTLINE_DRAWS = 128
"""This few draws show where a predictive density lies, and so where to spend all of them."""

CHUNK_ROWS = 512
FARTHEST = 1e12
"""Candidates beyond this many widths are taken to lie there, so that squares stay finite."""


def row_chunks(rows: int) -> list[slice]:
    """Return slices of the rows, to be worked through in turn by the calling thread."""
    return [slice(start, min(start + CHUNK_ROWS, rows)) for start in range(0, rows, CHUNK_ROWS)]


@dataclass(frozen=True, eq=False)
class Predictive:
    """The posterior predictive of each new row. Methods take the positions of the rows wanted."""

    likelihood: Likelihood
    training: TrainingRows
    outline: Outline
    whole: bool
    least_sample_size: float

    @classmethod
    def of(
        cls,
        likelihood: Likelihood,
        training: TrainingRows,
        start: np.ndarray,
        rows: int,
        whole: bool,
        least_sample_size: float,
    ) -> Self:
        """Outline each row's density, searching from the candidates ``start``."""
        few = likelihood if likelihood.X is None else likelihood.thinned(OUTLINE_DRAWS)
        parts = [
            Outline.of(few.summarized_by(log_mean), start, range(rows)[chunk], whole)
            for chunk in row_chunks(rows)
        ]
        nothing = Outline(np.empty((0, 2)), np.empty((0, 2)), np.empty(0))
        outline = Outline.concatenate([nothing, *parts])
        return cls(likelihood, training, outline, whole, least_sample_size)

    def _on(self, rows: np.ndarray, summarize: Callable[[np.ndarray], np.ndarray]) -> Evaluate:
        evaluate = self.likelihood.summarized_by(summarize)
        return lambda row, y: evaluate(rows[row], y)

    def _regions(self, find: Callable[[np.ndarray], Region], rows: np.ndarray) -> Region:
        parts = [find(rows[chunk]) for chunk in row_chunks(len(rows))]
        return Region.concatenate([Region(np.empty(0), np.empty(0)), *parts])

    def _in_support(self, region: Region) -> Region:
        lower, upper = np.clip([region.lower, region.upper], *self.likelihood.support)
        return replace(region, lower=lower, upper=upper)

    def mode(self, rows: np.ndarray) -> np.ndarray:
        """Return the y of highest predictive density."""
        modes = [
            density.mode(self.outline[rows[chunk]], self._on(rows[chunk], log_mean), self.whole)
            for chunk in row_chunks(len(rows))
        ]
        return np.concatenate([np.empty(0), *modes])

    def most_plausible(self, rows: np.ndarray) -> np.ndarray:
        """Return the y of largest p and that p, in two rows."""
        return np.hstack([np.empty((2, 0)), *(self._climb(rows[c]) for c in row_chunks(len(rows)))])

    def _climb(self, rows: np.ndarray) -> np.ndarray:
        outline = self.outline[rows]
        trace = self._start(outline, lambda row, y: self.p_values(rows[row], y), np.inf)
        trace = trace.split(
            lambda t: t.next_to_peaks(0, above=t.top[t.row] - 0.2) & (t.top < 1)[t.row[1:]],
            rounds=10,
        )
        summit = trace.summit(near=outline.peak)
        return np.stack([trace.y[summit], trace.value[summit]])

    def _start(self, outline: Outline, function: Evaluate, level: float) -> Trace:
        """Evaluate at each peak and where the density crosses the level, or just below its top."""
        chosen = outline.landmarks(np.minimum(level, outline.height.max(axis=1) - 0.25))
        # Without covariates there is one row, and its outline holds the observed values.
        return Trace.on(function, outline.grid, chosen | (self.likelihood.X is None), self.whole)

    def densest_region(self, rows: np.ndarray, alpha: float) -> Region:
        """Return the Bayesian highest-density region."""

        def find(rows: np.ndarray) -> Region:
            log_density = self._on(rows, log_mean)
            return density.densest_region(self.outline[rows], log_density, self.whole, alpha)

        return self._in_support(self._regions(find, rows))

    def conformal_region(self, rows: np.ndarray, alpha: float) -> Region:
        """Return ``{y : p(y) > alpha}``, widened wherever the draws cannot place an end."""
        rank = int(allowed_misses(len(self.training), alpha))
        if rank == 0:
            return self._in_support(Region(*np.outer([-np.inf, np.inf], np.ones(len(rows)))))
        region = self._regions(partial(self._search, rank=rank), rows)
        return self._in_support(self._widen(region, rows, alpha))

    def _search(self, rows: np.ndarray, rank: int) -> Region:
        """Find where ``rank`` training rows conform no better than the candidate."""
        outline = self.outline[rows]
        # One more observation moves conformities little, so the ends lie near this density.
        expected = np.sort(self.training.log_density)[rank - 1]
        margin = self._on(rows, partial(self.training.margin, rank=rank))
        trace = self._start(outline, margin, expected)
        trace = trace.grow(lambda t: (t.value >= 0) | (t.value == t.top[t.row]))

        def may_hide_a_piece(trace: Trace) -> np.ndarray:
            outside = np.maximum(trace.value[:-1], trace.value[1:]) < 0
            return outside & trace.next_to_peaks(1e-5, above=-1.0)

        trace = trace.split(may_hide_a_piece, rounds=12)
        return trace.region(np.zeros(len(rows)), PRECISION * outline.width)

    def _collapsed(self, rows: np.ndarray, y: np.ndarray) -> np.ndarray:
        finite, collapsed = np.isfinite(y), np.zeros(len(y), bool)
        sizes = self.likelihood.summarized_by(sample_size)(rows[finite], y[finite])
        collapsed[finite] = sizes < self.least_sample_size
        return collapsed

    def _widen(self, region: Region, rows: np.ndarray, alpha: float) -> Region:
        """Keep whatever lies beyond an end that rests on too few draws."""
        peak, step = self.outline.peak[rows], int(self.whole)
        left = self._collapsed(rows, np.where(region.empty, peak, region.lower - step))
        right = self._collapsed(rows, np.where(region.empty, peak, region.upper + step))
        doubtful, gaps = left | right, region.gaps
        if gaps is not None:
            row, gap = np.nonzero(gaps[..., 0] < gaps[..., 1])
            filled = self._collapsed(rows[row], gaps[row, gap, 0] + step)
            filled |= self._collapsed(rows[row], gaps[row, gap, 1] - step)
            gaps[row[filled], gap[filled]], doubtful[row[filled]] = 0, True
        if doubtful.any():
            self._warn(rows[doubtful], f"at an end of the region at alpha={alpha:g}")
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

    def p_values(self, row: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return p for each pair. Between two counts it is the smaller of their p-values."""
        peak, reach = self.outline.peak[row], FARTHEST * self.outline.width[row]
        y = np.clip(y, peak - reach, peak + reach)
        p_values = self._p_values(row, np.floor(y) if self.whole else y)
        if self.whole and (between := y != np.floor(y)).any():
            upper = self._p_values(row[between], np.ceil(y[between]))
            p_values[between] = np.minimum(p_values[between], upper)
        low, high = self.likelihood.support
        return p_values * ((low <= y) & (y <= high))

    def _p_values(self, row: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Past the last y with enough effective draws, p stays at least what it was there."""
        evaluate = self.likelihood.summarized_by(self.training.p_values)
        p_values, sizes = evaluate(row, y)
        weak = np.flatnonzero(sizes < self.least_sample_size)
        if weak.size:
            rows, which = np.unique(row[weak], return_inverse=True)
            trusted = self._regions(self._trusted, rows)
            ends = np.stack([trusted.lower, trusted.upper])
            side, place = np.nonzero(np.isfinite(ends))
            held = np.ones(ends.shape)
            held[side, place] = evaluate(rows[place], ends[side, place])[0]
            beyond = np.stack([y[weak] <= ends[0, which], y[weak] >= ends[1, which]])
            floor = np.where(trusted.empty[which], 1, (held[:, which] * beyond).max(axis=0))
            p_values[weak] = np.maximum(p_values[weak], floor)
            if (doubtful := p_values[weak] > 1 / (len(self.training) + 1)).any():
                self._warn(row[weak[doubtful]], "at a candidate")
        return p_values

    def _trusted(self, rows: np.ndarray) -> Region:
        level, outline = np.log(self.least_sample_size), self.outline[rows]
        sizes = self._on(rows, lambda log_likelihood: np.log(sample_size(log_likelihood)))
        trace = outline.trace(sizes, self.whole, 3).grow(lambda t: t.value >= level)
        return trace.region(np.full(len(rows), level), 100 * PRECISION * outline.width)


@dataclass(frozen=True, eq=False)
class SampledFunctions(SearchedFunctions):
    """Searches each row's outline, and finds ends by a secant rule on a continuous margin."""

    predictive: Predictive

    @classmethod
    def of(cls, predictive: Predictive) -> Self:
        """Return the p-value functions of every new row."""
        outline = predictive.outline
        return cls(
            rows=np.arange(len(outline)),
            point=outline.peak,
            grid=outline.grid,
            table=np.full(outline.grid.shape, np.nan),
            evaluate=predictive.p_values,
            size=len(predictive.training),
            refinements=0,
            predictive=predictive,
        )

    def above(self, alpha: float) -> Region:
        return self.predictive.conformal_region(self.rows, alpha)

    def outside(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        if self.predictive.whole:
            return super().outside(np.ceil(low) - 1, np.floor(high) + 1)
        return super().outside(np.nextafter(low, -np.inf), np.nextafter(high, np.inf))

    def mode(self) -> np.ndarray:
        return self.predictive.most_plausible(self.rows)[0]

    def peak(self) -> np.ndarray:
        return self.predictive.most_plausible(self.rows)[1]

    def center(self) -> np.ndarray:
        return self.predictive.mode(self.rows)
