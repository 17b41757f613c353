"""A ranking of a model's errors, fitted to labelled rows and kept if it helps out of fold."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plausibly._arrays.chunks import map_rows
from plausibly._arrays.rows import least_column
from plausibly.probabilities.confusions import Confusions
from plausibly.probabilities.likeness import MOST_CLASSES, Profiles, directions, occur_once
from plausibly.probabilities.logistic import Features, Logistic, sigmoid
from plausibly.probabilities.reading import Labelled
from plausibly.probabilities.tempering import Contest, Tempering

FOLDS = 5
LEAST_ROWS = 10
"""With fewer wrong rows, or right ones, nothing is fitted."""
_CLASS_PENALTY, _PAIR_PENALTY = 6.0, 4.0


def compressed(log_odds: np.ndarray) -> np.ndarray:
    """Return ``2 asinh(x / 2)``: linear near 0, and logarithmic where models overstate."""
    return 2 * np.arcsinh(log_odds / 2)


def beats(ours: np.ndarray, theirs: np.ndarray, wrong: np.ndarray, weights: np.ndarray) -> bool:
    """Whether one uncertainty has less area above its accuracy-rejection curve than another.

    A wrong row at rank r adds about ``log(n / r) / n`` to that area.
    """

    def log_ranks(uncertainty: np.ndarray) -> float:
        codes = np.unique(uncertainty, return_inverse=True)[1]
        tied = np.bincount(codes, weights)
        return (weights * np.log(np.cumsum(tied) - tied / 2)[codes])[wrong].sum()

    return bool(log_ranks(ours) > log_ranks(theirs))


def _chance_against(log_odds: np.ndarray) -> np.ndarray:
    """Round first, so that a row which every fold scores alike ties with their mean."""
    return sigmoid(np.negative(log_odds.astype(np.float32), dtype=np.float64))


def _confusions(tempering: Tempering, wrong: Labelled) -> Confusions:
    def of_truth(chunk: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        contest = tempering.contest(chunk, tempering.logs(chunk))
        return contest.top, contest.shares[np.arange(len(truth)), truth]

    top, shares = map_rows(of_truth, wrong.outputs, wrong.columns)
    return Confusions.fit(top, wrong.columns, shares, wrong.weights, wrong.outputs.shape[1])


@dataclass(frozen=True, eq=False)
class Ranking:
    """How unsure to be of each row's answer, from 0 to 1.

    Without a ``logistic`` that is 1 minus the model's own probability of the answer.
    """

    tempering: Tempering
    logistic: Logistic | None = None
    profiles: Profiles | None = None
    confusions: Confusions | None = None

    @classmethod
    def of_two_classes(cls, rows: Labelled, logits: bool) -> Self:
        """Fit the second class's log-odds, which say how the two sides of the cut compare."""
        outputs, columns, weights, groups = rows
        plain = cls(Tempering.of(outputs, logits))
        features = plain._two_class_features(outputs, groups)
        penalties = np.full(features.keys.shape[1], _PAIR_PENALTY)
        logistic = Logistic.fit(features, columns == 1, weights, penalties, None)[0]
        return replace(plain, logistic=logistic)

    def second_class_log_odds(self, outputs: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
        """Return a smooth estimate of the log-odds of the second of two classes."""
        if self.logistic is None:
            return np.diff(self.tempering.logs(outputs))[:, 0]
        return self.logistic(self._two_class_features(outputs, groups))

    def _two_class_features(self, outputs: np.ndarray, groups: np.ndarray | None) -> Features:
        logs = self.tempering.logs(outputs)
        keys = np.empty((len(logs), 0), np.int64) if groups is None else groups[:, None]
        return Features(compressed(logs[:, 1:] - logs[:, :1]), keys, np.ones(keys.shape))

    @classmethod
    def of_top_class(cls, rows: Labelled, logits: bool) -> tuple[Self, np.ndarray]:
        """Return the fit if it `beats` the largest probability, and the uncertainty out of fold."""
        outputs, columns, weights, groups = rows
        tempering = Tempering.of(outputs, logits).fitted(outputs, columns)
        top = least_column(outputs)
        right = top == columns
        wrong = rows._replace(weights=weights / weights.mean()).where(~right)
        plain = cls(tempering, confusions=_confusions(tempering, wrong))
        baseline = plain._by_largest(outputs, top)
        if min(right.sum(), (~right).sum()) < LEAST_ROWS:
            return plain, baseline
        ranking, alone = plain, None
        if outputs.shape[1] <= MOST_CLASSES:
            unit = directions(tempering.logs(outputs))
            ranking, alone = replace(plain, profiles=Profiles.of(unit, top)), occur_once(unit)

        def describe(chunk: np.ndarray, codes: np.ndarray | None, alone: np.ndarray) -> Features:
            logs = tempering.logs(chunk)
            return ranking._features(logs, tempering.contest(chunk, logs), codes, alone)

        features = Features(*map_rows(describe, outputs, groups, alone))
        # Dealing out sorted rows balances the folds, and frees them from the order of the input.
        order = np.lexsort((*features.keys.T, *features.dense.T[::-1], right))
        folds = np.argsort(order) % FOLDS
        penalties = np.full(features.keys.shape[1], _PAIR_PENALTY)
        penalties[0] = _CLASS_PENALTY
        logistic, log_odds = Logistic.fit(features, right, weights, penalties, folds)
        if beats(uncertainty := _chance_against(log_odds), baseline, ~right, weights):
            return replace(ranking, logistic=logistic), uncertainty
        return plain, baseline

    def top_class(
        self, outputs: np.ndarray, groups: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each row's uncertainty, its top class, and how the others share the rest."""
        logs = self.tempering.logs(outputs)
        contest = self.tempering.contest(outputs, logs)
        assert self.confusions is not None
        shares = self.confusions.mixed(contest.top, contest.shares)
        if self.logistic is None:
            return self._by_largest(outputs, contest.top), contest.top, shares
        log_odds = self.logistic(self._features(logs, contest, groups, None))
        return _chance_against(log_odds), contest.top, shares

    def _by_largest(self, outputs: np.ndarray, top: np.ndarray) -> np.ndarray:
        best = outputs[np.arange(len(top)), top].astype(np.float64)
        return -np.expm1(-best) if self.tempering.logits else np.maximum(1 + best, 0)

    def _features(
        self,
        logs: np.ndarray,
        contest: Contest,
        groups: np.ndarray | None,
        left_out: np.ndarray | None,
    ) -> Features:
        """Describe rows. The effects are the top class, each rival given it, and the group."""
        (rows, width), top, rivals = logs.shape, contest.top, contest.rivals
        unit = directions(logs)
        dense = np.empty((rows, 3 if self.profiles is None else 4))
        dense[:, 0], dense[:, 1] = compressed(contest.log_odds), compressed(contest.lead)
        dense[:, 2] = unit.take(np.arange(0, unit.size, width) + top)
        if self.profiles is not None:
            dense[:, 3] = self.profiles.likeness(unit, top, rivals[:, 0], left_out)
        own = top[:, None]
        keys = [own, (own + 1) * width + rivals]
        if groups is not None:
            keys.append(-1 - groups[:, None])
        values = np.ones((rows, sum(part.shape[1] for part in keys)))
        values[:, 1 : 1 + rivals.shape[1]] = contest.rival_shares
        return Features(dense, np.concatenate(keys, axis=1), values)
