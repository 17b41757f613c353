"""The saved forms of thresholds, review queues, risk calibrations and screens."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from msgspec import Meta

from plausibly._inputs.class_columns import ClassColumns
from plausibly._saved.schema import (
    Count,
    Label,
    Names,
    Precision,
    Schema,
    Share,
    Size,
    require_sound,
)
from plausibly.reference import Reference
from plausibly.risk.calibration import RiskCalibration
from plausibly.risk.label_columns import LabelReader
from plausibly.risk.loss_curves import FalseShares, RisingLosses
from plausibly.risk.positive_class import PositiveClass
from plausibly.risk.review import ReviewQueue
from plausibly.risk.screening import Screen
from plausibly.risk.thresholds import Promise, ThresholdRule


class SavedColumns(Schema):
    classes: Annotated[Names, Meta(min_length=1)]
    binary: bool
    columns: Names | None
    numbered: bool


class SavedPositiveClass(SavedColumns):
    column: Count
    logits: bool
    ignore: Label


class SavedThreshold(Schema):
    """``threshold`` is an array of one number, since JSON has no infinity."""

    reader: SavedPositiveClass
    threshold: np.ndarray
    promise: Promise
    level: Share
    delta: Share | None
    size: Size
    positives: Count
    calibrated_in: Precision
    provenance: dict[str, Any]

    @classmethod
    def of(cls, value: ThresholdRule, **others: Any) -> Self:
        reader = SavedPositiveClass.of(value.reader)
        return super().of(value, reader=reader, threshold=np.array([value.threshold]))

    def restore(self, own_score: object) -> ThresholdRule:
        """Return the rule."""
        reader, threshold = PositiveClass(**self.reader.fields()), float(self.threshold.item())
        require_sound(not np.isnan(threshold), reader.column < len(reader.known))
        return ThresholdRule(**self.fields() | dict[str, Any](reader=reader, threshold=threshold))


class SavedReview(Schema):
    catching: SavedThreshold
    flagging: SavedThreshold
    provenance: dict[str, Any]

    @classmethod
    def of(cls, value: ReviewQueue, **others: Any) -> Self:
        catching, flagging = map(SavedThreshold.of, (value.catching, value.flagging))
        return super().of(value, catching=catching, flagging=flagging)

    def restore(self, own_score: object) -> ReviewQueue:
        """Return the queue."""
        return ReviewQueue(
            self.catching.restore(None), self.flagging.restore(None), self.provenance
        )


class SavedRisk(Schema):
    """For "precision", ``knots`` are the candidates and ``losses`` has a line for each row."""

    table: SavedColumns | None
    logits: bool
    ignore: Label
    loss: Literal["recall", "miss", "precision", "own"]
    calibrated_in: Precision
    provenance: dict[str, Any]
    knots: np.ndarray
    starts: np.ndarray | None
    losses: np.ndarray | None

    @classmethod
    def of(cls, value: RiskCalibration, **others: Any) -> Self:
        curves, reader = value.curves, value.reader
        if isinstance(curves, FalseShares):
            others = {"knots": curves.candidates, "starts": None, "losses": curves.shares}
        else:
            others = {"knots": curves.knots, "starts": curves.starts, "losses": curves.losses}
        table = reader.table and SavedColumns.of(reader.table)
        others |= {"logits": reader.logits, "ignore": reader.ignore, "loss": value.loss_name}
        return super().of(value, table=table, **others)

    def restore(self, own_score: Any) -> RiskCalibration:
        """Return the calibration, with the user's own loss if that is given again."""
        table = None if self.table is None else ClassColumns(**self.table.fields())
        return RiskCalibration(
            reader=LabelReader(table=table, logits=self.logits, ignore=self.ignore),
            curves=self._false_shares() if self.loss == "precision" else self._rising_losses(),
            loss=own_score if self.loss == "own" and callable(own_score) else self.loss,
            calibrated_in=self.calibrated_in,
            provenance=self.provenance,
        )

    def _false_shares(self) -> FalseShares:
        shares = np.asarray(self.losses)
        require_sound(shares.ndim == 2, shares.shape[1:] == self.knots.shape, shares.size)
        return FalseShares(self.knots, shares)

    def _rising_losses(self) -> RisingLosses:
        knots, starts = self.knots, np.array(self.starts, np.intp)
        falls = np.flatnonzero(~(knots[:-1] <= knots[1:])) + 1
        require_sound(
            (starts[0], (starts[-1],)) == (0, knots.shape) and len(starts) > 1,
            (np.diff(starts) >= 0).all() and np.isin(falls, starts).all(),
            self.losses is None or self.losses.shape == knots.shape,
        )
        return RisingLosses(knots, starts, self.losses, self.loss == "miss")


class SavedScreen(Schema):
    seeks: Literal["outliers", "good rows"]
    calibrated_in: Precision
    provenance: dict[str, Any]
    scores: np.ndarray

    @classmethod
    def of(cls, value: Screen, **others: Any) -> Self:
        return super().of(value, scores=value.reference.knots[:-1])

    def restore(self, own_score: object) -> Screen:
        """Return the screen."""
        require_sound(self.scores.ndim == 1, not np.isnan(self.scores).any())
        reference = Reference.of(self.scores)
        return Screen(
            seeks=self.seeks,
            reference=reference,
            calibrated_in=self.calibrated_in,
            provenance=self.provenance,
        )
