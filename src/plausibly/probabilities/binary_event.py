"""Which event Venn-Abers is applied to: the second of two classes, or the top one of more."""

import numpy as np

from plausibly._arrays.chunks import map_rows
from plausibly._arrays.lazy import lazy
from plausibly.probabilities.estimate import ProbabilityEstimate
from plausibly.probabilities.logistic import sigmoid
from plausibly.probabilities.steps import finite

_SPACING = 2.0**-23


def second_class_scores(outputs: np.ndarray, logits: bool) -> np.ndarray:
    """Return the second class's probability, or from logits its log-odds."""
    if logits:
        return finite(outputs[:, 0] - outputs[:, 1])
    return np.negative(outputs[:, 1], dtype=np.float64)


class SecondClassEstimate(ProbabilityEstimate):
    """The event is that a row has the second of two classes."""

    @lazy
    def _scores(self) -> np.ndarray:
        return second_class_scores(self._outputs, self._ranking.tempering.logits)

    @lazy
    def _rounding(self) -> np.ndarray:
        return 2 * _SPACING * (abs(self._scores) + (16 if self._ranking.tempering.logits else 0))

    @lazy
    def _answers_event(self) -> np.ndarray:
        # Where calibration cannot tell, as in a group that it never saw, the model's answer stands.
        chance, own = self._chance, self._outputs[:, 1] < self._outputs[:, 0]
        return np.where(abs(chance - 0.5) < 1e-12, own, chance > 0.5)

    @lazy
    def _label_index(self) -> np.ndarray:
        return self._answers_event.astype(np.intp)

    @lazy
    def _uncertainty(self) -> np.ndarray:
        def of_answers(rows: np.ndarray, groups: np.ndarray, second: np.ndarray) -> np.ndarray:
            log_odds = self._ranking.second_class_log_odds(rows, groups)
            return sigmoid(np.where(second, -log_odds, log_odds))

        return map_rows(of_answers, self._outputs, self._groups, self._answers_event)

    def _distribution(self, chance: np.ndarray) -> np.ndarray:
        both = np.empty((len(chance), 2))
        np.subtract(1, chance, out=both[:, 0])
        both[:, 1] = chance
        return both


class TopClassEstimate(ProbabilityEstimate):
    """The event is that the model's top class is right."""

    _answers_event = True

    @lazy
    def _ranked(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return map_rows(self._ranking.top_class, self._outputs, self._groups)

    @property
    def _uncertainty(self) -> np.ndarray:
        return self._ranked[0]

    @property
    def _label_index(self) -> np.ndarray:
        return self._ranked[1]

    @property
    def _scores(self) -> np.ndarray:
        return -self._uncertainty

    @lazy
    def _rounding(self) -> np.ndarray:
        if self._ranking.logistic is None and not self._ranking.tempering.logits:
            return np.full(len(self._outputs), _SPACING)
        return 256 * _SPACING * self._uncertainty

    def _distribution(self, chance: np.ndarray) -> np.ndarray:
        _, top, shares = self._ranked
        chances = shares * (1 - chance)[:, None]
        chances.put(np.arange(0, shares.size, shares.shape[1]) + top, chance)
        return chances


class OnlyClassEstimate(TopClassEstimate):
    """There is one class, and so it is certain."""

    @lazy
    def _ranked(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = len(self._outputs)
        return np.zeros(rows), np.zeros(rows, np.intp), np.zeros((rows, 1))

    @lazy
    def _bounds(self) -> np.ndarray:
        return np.ones((len(self._outputs), 2))
