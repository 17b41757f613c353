"""Cross-conformal classification (Vovk, 2015)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from plausibly._arrays.indexing import as_columns
from plausibly._inputs.per_row import as_generator
from plausibly._inputs.types import Consonance, Names, Seed
from plausibly.cross.calibration import CrossCalibration, group_codes
from plausibly.prediction.class_functions import Known
from plausibly.prediction.classes import ClassPrediction
from plausibly.prediction.neglect import warn_if_never_found
from plausibly.reference import Reference
from plausibly.scores.class_scorer import ClassScorer
from plausibly.split.samples import Sample


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CrossClassCalibration(CrossCalibration):
    """A calibration of classes across folds, with a scorer for the model of each."""

    scorer: ClassScorer
    scorers: tuple[ClassScorer, ...]
    consonance: Consonance

    @classmethod
    def of_folds(
        cls,
        probs: list[np.ndarray],
        labels: np.ndarray,
        rows: list[np.ndarray],
        groups: Names | None = None,
        *,
        scorers: tuple[ClassScorer, ...],
        by_class: bool,
        consonance: Consonance,
        rng: Seed,
    ) -> Self:
        """Take each fold's probabilities for its ``rows``, and their labels and groups in turn."""
        scorer, cuts = scorers[0], np.cumsum([len(fold) for fold in rows])[:-1]
        generator = as_generator(rng, stream=0) if scorer.score.randomized else None
        held_out = {"probs": np.concatenate(probs), "labels": labels, "groups": groups}
        (scores, columns, found, *_), named, *_ = Sample.of(scorer, [held_out], generator)
        truths, parts = np.split(labels, cuts), np.split(scores, cuts)
        for own, given, truth, part in zip(scorers, probs, truths, parts, strict=True):
            if own is not scorer:  # Its model lacks other classes than the first.
                batch = {"probs": given, "labels": truth}
                part[:] = Sample.of(own, [batch], generator).observed.scores
        strata, count = group_codes(named, len(labels))
        if by_class:
            strata, count = strata * len(scorer.classes) + columns, count * len(scorer.classes)
        else:
            warn_if_never_found(scorer.classes, columns, found)
        folds = zip(parts, np.split(strata, cuts), strict=True)
        return cls.pooled(
            scores,
            rows,
            named,
            columns if by_class else None,
            scorer.classes if by_class else None,
            by_fold=tuple(Reference.of(own, part=part, parts=count) for own, part in folds),
            scorer=scorer,
            scorers=scorers,
            consonance=consonance,
        )

    def predict(
        self, probs: Iterable[np.ndarray], *, groups: Names | None = None, rng: Seed | None = None
    ) -> ClassPrediction:
        """Return the prediction, given each fold's probabilities in turn.

        Its scores are the means over the folds, and its label has the largest mean probability.
        """
        counts = score_sum = mass = np.zeros(())
        folds = zip(self.scorers, self.by_fold, probs, strict=True)
        for number, (scorer, table, given) in enumerate(folds):
            outputs = scorer.read(given)
            if number == 0:  # A row keeps its draws and its group from fold to fold.
                draws = self._read(given, rng)[1]
                column, *_ = as_columns(self.reference.place(outputs.shape, given, groups, None)[0])
                strata = self.reference.strata(given, column)
            scores = scorer.scores(outputs, draws, outputs.precision).astype(float, copy=False)
            counts = counts + table.at_least(scores, strata)
            score_sum, mass = score_sum + scores, mass + given
        sizes = np.sum([table.sizes for table in self.by_fold], axis=0)
        p_values = (self.repeats + counts) / (self.repeats + sizes[0 if strata is None else strata])
        inputs = (score_sum / self.folds, column, p_values, mass.argmax(axis=1)[:, None])
        return ClassPrediction(
            Known(self.size, self.basis), inputs, scorer.classes, self.consonance
        )
