"""Calibrating a classifier's probabilities on labelled rows."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from plausibly._arrays.chunks import map_rows
from plausibly._arrays.lazy import lazy
from plausibly._arrays.libraries import home_of
from plausibly._arrays.rows import least_column
from plausibly._inputs.dask_collections import gathered, is_dask, no_rows
from plausibly._inputs.errors import InputError
from plausibly._inputs.groups import Groups, codes_among
from plausibly._inputs.index import require_same_order
from plausibly._inputs.names import name_array, preview
from plausibly._inputs.per_row import require_alike
from plausibly._inputs.types import Data, Names
from plausibly._inputs.unlabelled import check_ignore
from plausibly._saved.archive import Savable
from plausibly.prediction.acceptance import Acceptance
from plausibly.probabilities.accuracy_bins import bin_pieces
from plausibly.probabilities.binary_event import (
    OnlyClassEstimate,
    SecondClassEstimate,
    TopClassEstimate,
    second_class_scores,
)
from plausibly.probabilities.error_ranking import Ranking, beats
from plausibly.probabilities.estimate import ProbabilityEstimate
from plausibly.probabilities.isotonic import as_counts, isotonic_pieces
from plausibly.probabilities.reading import Labelled, as_matrix, true_columns
from plausibly.probabilities.steps import Steps
from plausibly.probabilities.tempering import Tempering
from plausibly.scores.class_scorer import ClassScorer
from plausibly.scores.scorer import Outputs

MOST_FITTED_ROWS = 50_000
"""The ranking gains little from more rows, so the others only calibrate it."""
_CANDIDATES, _LANDMARKS = 50, 256


def calibrate_probabilities(
    probs: Data,
    labels: Names,
    *,
    classes: Iterable[Hashable] | None = None,
    logits: bool = False,
    normalize: bool = False,
    groups: Names | None = None,
    sample_weight: Data | None = None,
    ignore: Hashable | None = None,
    exact: bool = False,
) -> "ProbabilityCalibration":
    """Calibrate a classifier's probabilities on labelled rows that it was not trained on.

    With two classes, `venn_abers` is applied to the second one's probability, and its guarantee is
    exact. With more, it is applied to whether the model's top class is right, on a ranking that is
    fitted to these rows; the other classes share the rest by their tempered probabilities and by
    past confusions. Each row is scored by a fit that left it out, so the guarantee is approximate,
    unless ``exact``.

    Parameters
    ----------
    probs, labels, classes, logits, normalize, ignore
        As in `plausibly.calibrate`.
    groups
        A name for each row, or several columns of them, to calibrate within each group.
    sample_weight
        How many rows each one stands for, as after undersampling a class. A new row counts as 1,
        so small weights widen the credal set and draw the chances towards one half.
    exact
        With more than two classes, fit the ranking on every other row and calibrate on the rest.
        The guarantee is then exact, and the ranking is weaker.

    Examples
    --------
    >>> probs, labels = [0.9] * 50 + [0.2] * 50, [1] * 35 + [0] * 60 + [1] * 5
    >>> calibrate_probabilities(probs, labels).predict([0.9, 0.2]).probabilities.round(2)
    array([[0.31, 0.69],
           [0.88, 0.12]])
    """
    scorer = ClassScorer.infer(no_rows(probs), classes=classes, logits=logits, normalize=normalize)
    scorer = replace(scorer, ignore=check_ignore(ignore))
    beside = {"labels": labels, "groups": groups, "sample_weight": sample_weight}
    return ProbabilityCalibration.of(scorer, exact, **gathered({"probs": probs, **beside}))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ProbabilityCalibration(Savable):
    """What `plausibly.calibrate_probabilities` returns. It is immutable.

    Attributes
    ----------
    size
        The number of labelled rows.
    group_names
        The groups, or None. If there are any, `predict` needs each row's.
    acceptance
        The threshold for abstaining, once `plausibly.evaluate.calibrate_abstention` has set one.
    candidates
        The thresholds to try for that: quantiles of the calibration rows' uncertainty.
    landmarks
        A few calibration rows' probabilities of their true class, by which to know them again.
    provenance
        Plain values that are saved with the calibration.
    """

    kind = "probabilities"
    weighted = randomized = False

    scorer: ClassScorer
    ranking: Ranking
    steps: Steps
    bins: Steps
    size: int
    precision: str
    group_names: tuple[Hashable, ...] | None
    candidates: np.ndarray
    landmarks: np.ndarray
    acceptance: Acceptance | None = None
    provenance: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        scorer: ClassScorer,
        exact: bool,
        probs: Data,
        labels: Names,
        groups: Names | None,
        sample_weight: Data | None = None,
    ) -> Self:
        """Calibrate outputs that this scorer reads, whose score is `LAC`."""
        given = scorer.read(probs)
        beside = {"labels": labels, "groups": groups, "sample_weight": sample_weight}
        require_same_order(given.index, "probs", **beside)
        outputs = as_matrix(scorer, given, given.precision)
        columns, at = true_columns(scorer, given.shape, labels)
        weights = as_counts(sample_weight, given.shape, "sample_weight")[at]
        names, codes = None, None
        if groups is not None:
            names, codes = Groups.read(groups, given.shape)
            codes = codes.reshape(-1)[at]
        rows = Labelled(outputs[at], columns, weights, codes).where(weights > 0)
        outputs, columns, weights, codes = rows
        if not len(columns):
            raise InputError(
                "There are no calibration rows. Pass at least one labelled row whose "
                "sample_weight is not zero."
            )
        ranking, scores, hits, used = _ranked(rows, scorer.logits, exact)
        members = [used]
        if names is not None and codes is not None:  # The last group is that of names never seen.
            ordered = used[np.argsort(codes[used], kind="stable")]
            members = np.split(ordered, np.cumsum(np.bincount(codes[used], minlength=len(names))))
        parts = [(scores[group], hits[group], weights[group]) for group in members]
        true, counts = np.unique(outputs[np.arange(len(columns)), columns], return_counts=True)
        calibration = cls(
            scorer=scorer,
            ranking=ranking,
            steps=Steps.of([isotonic_pieces(*part) for part in parts]),
            bins=Steps.of([bin_pieces(*part) for part in parts]),
            size=len(outputs),
            precision=given.precision,
            group_names=names,
            candidates=np.ones(1),
            landmarks=true[counts == 1][:: 1 + np.count_nonzero(counts == 1) // _LANDMARKS],
        )
        uncertainty = -scores
        if len(scorer.classes) == 2:
            calibration, uncertainty = calibration._gated(given, rows)
        quantiles = np.sort(uncertainty)[len(outputs) * np.arange(1, _CANDIDATES) // _CANDIDATES]
        # A little above, so that rows which tie with a quantile pass in either precision.
        candidates = (quantiles * (1 + 1e-5)).astype(np.float32).clip(0, 1)
        return replace(calibration, candidates=np.union1d(candidates, [1.0]))

    def _gated(self, given: Outputs, rows: Labelled) -> tuple[Self, np.ndarray]:
        """For two classes, keep the fit if it `beats` the model. Also return the uncertainty."""
        plain = replace(self, ranking=Ranking(self.ranking.tempering))
        ours, theirs = (one._estimate(given, rows.outputs, rows.groups) for one in (self, plain))
        wrong = ours._label_index != rows.columns
        if beats(ours._uncertainty, theirs._uncertainty, wrong, rows.weights):
            return self, ours._uncertainty
        return plain, theirs._uncertainty

    @lazy
    def classes(self) -> np.ndarray:
        """The name of each column."""
        return name_array(self.scorer.classes)

    @property
    def is_ranking_fitted(self) -> bool:
        """Whether ``uncertainty`` was fitted, or else is 1 minus the model's probability."""
        return self.ranking.logistic is not None

    def predict(self, probs: Data, *, groups: Names | None = None) -> ProbabilityEstimate:
        """Return the estimate for new outputs of the same model.

        Leading axes are a batch, and a frame's columns are matched by name. ``groups`` is required
        if calibration had it.
        """
        require_alike("groups", groups, self.group_names is not None)
        if is_dask(probs) or is_dask(groups):
            probs, groups = gathered({"probs": probs, "groups": groups}).values()
        given, codes = self.scorer.read(probs), None
        if self.group_names is not None and groups is not None:
            require_same_order(given.index, "probs", groups=groups)
            effect = "the confidence there is 1/2, and its bounds are 0 and 1"
            codes = codes_among(
                self.group_names, groups, given.shape, self.steps.knots, effect
            ).ravel()
        return self._estimate(given, as_matrix(self.scorer, given, self.precision), codes)

    def _estimate(
        self, given: Outputs, outputs: np.ndarray, codes: np.ndarray | None
    ) -> ProbabilityEstimate:
        classes = self.scorer.classes
        kind = {1: OnlyClassEstimate, 2: SecondClassEstimate}.get(len(classes), TopClassEstimate)
        return kind(
            self.ranking,
            self.steps,
            self.bins,
            outputs,
            codes,
            given.precision != self.precision,
            given.shape,
            classes,
            self.scorer.numbered,
            self.scorer.ignore,
            self.acceptance,
            home_of(given.values),
            given.index,
        )

    def __repr__(self) -> str:
        notes = [f"rows: {self.size:,}", f"classes: {preview(self.classes)}"]
        if len(self.classes) > 1:
            notes.append(f"ranking: {'fitted' if self.is_ranking_fitted else 'not fitted'}")
        if self.group_names is not None:
            notes.append(f"{len(self.group_names):,} groups")
        if self.acceptance is not None:
            notes.append(str(self.acceptance))
        return f"ProbabilityCalibration({'; '.join(notes)})"


def _ranked(
    rows: Labelled, logits: bool, exact: bool
) -> tuple[Ranking, np.ndarray, np.ndarray, np.ndarray]:
    """Return the ranking, each row's score and whether its event occurred, and the rows to use."""
    outputs, columns = rows.outputs, rows.columns
    (count, width), used = outputs.shape, np.arange(len(outputs))
    if width == 1:
        return Ranking(Tempering.of(outputs, logits)), np.zeros(count), columns == 0, used
    fitted = np.ones(count, bool)
    if exact and width > 2:
        fitted, used = used % 2 == 0, used[1::2]
    if fitted.sum() > MOST_FITTED_ROWS:  # At random, since a stride could follow a pattern.
        fitted &= np.random.default_rng(0).random(count) < MOST_FITTED_ROWS / fitted.sum()
    if width == 2:
        ranking = Ranking.of_two_classes(rows.where(fitted), logits)
        return ranking, second_class_scores(outputs, logits), columns == 1, used
    uncertainty, rest = np.empty(count), rows.where(~fitted)
    ranking, uncertainty[fitted] = Ranking.of_top_class(rows.where(fitted), logits)
    uncertainty[~fitted] = map_rows(
        lambda *chunk: ranking.top_class(*chunk)[0], rest.outputs, rest.groups
    )
    return ranking, -uncertainty, map_rows(least_column, outputs) == columns, used
