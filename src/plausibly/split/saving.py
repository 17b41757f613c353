"""The saved form of a calibration, field by field, and the way up from each earlier version."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from msgspec import Meta

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.groups import Groups
from plausibly._inputs.per_row import as_weights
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
from plausibly.prediction.acceptance import Acceptance
from plausibly.prediction.support import WHOLE_LINE, Support
from plausibly.reference import Reference
from plausibly.scores.class_scorer import ClassScorer
from plausibly.scores.real_scorer import RealScorer
from plausibly.scores.registry import (
    OWN,
    as_real_score,
    as_score,
    describe_score,
    restore_score,
    score_name,
)
from plausibly.scores.scorer import Scorer
from plausibly.split.arrivals import Arrivals
from plausibly.split.classification import ClassCalibration
from plausibly.split.regression import RealCalibration
from plausibly.split.regression_atoms import Residuals

MOST_RESIDUALS = 20_000_000
"""The signed residuals of more rows are not saved, since they might not fit in an archive."""
MOST_ARRIVALS = 10_000_000
"""Likewise the order of the rows."""


class SavedReference(Schema):
    size: Size
    parts: int
    group_names: Names | None
    weight_unit: Annotated[float, Meta(gt=0)] | None
    knots: np.ndarray
    starts: np.ndarray
    part_names: Names | None
    mass: np.ndarray | None
    count_noise: float
    smooth: bool

    def restore(self) -> Reference:
        """Return the reference, once sure of what the kernels assume."""
        knots, starts = self.knots.astype(np.float64).ravel(), self.starts.astype(np.intp).ravel()
        mass = None if self.mass is None else self.mass.astype(np.float64).reshape(knots.shape)
        groups = 1 if self.group_names is None else len(self.group_names) + 1
        last = np.zeros(len(knots), bool)
        last[starts[1:] - 1] = True
        require_sound(
            (len(starts), starts[0], starts[-1]) == (groups * self.parts + 1, 0, len(knots)),
            (np.diff(starts) > 0).all() and (knots[last] == np.inf).all(),
            ((knots[:-1] <= knots[1:]) | last[:-1]).all(),
            self.weight_unit is None
            if mass is None
            else np.isfinite(mass).all() and ((mass[:-1] >= mass[1:]) | last[:-1]).all(),
        )
        return Reference(**self.fields() | dict[str, Any](knots=knots, starts=starts, mass=mass))


class SavedScorer(Schema):
    """``probe`` holds what a user's own score gave for some made-up rows, if it took them."""

    scorer: ClassVar[Any]
    resolve: ClassVar[Any]

    score: dict[str, Any]
    probe: np.ndarray | None

    @classmethod
    def of(cls, value: Scorer, **others: Any) -> Self:
        probe = _probe(value) if score_name(value.score) == OWN else None
        return super().of(value, score=describe_score(value.score), probe=probe, **others)

    def restore(self, own_score: object, **others: Any) -> Any:
        """Return the scorer, given the user's own score if it had one."""
        fields = self.fields() | {"score": type(self).resolve(restore_score(self.score, own_score))}
        saved, scorer = fields.pop("probe"), self.scorer(**fields | others)
        found: Any = None if saved is None else _probe(scorer)
        if saved is not None and not (
            np.shape(found) == saved.shape and np.allclose(found, saved, 1e-5, 1e-8, equal_nan=True)
        ):
            raise InputError(
                Option("score"),
                " gives other scores than the one that was calibrated with. Pass that one, or "
                "calibrate anew.",
            )
        return scorer


def _probe(scorer: Scorer) -> Any:
    with suppress(Exception), np.errstate(all="ignore"):  # It may take only its own tensors.
        return to_numpy(scorer.probe()).astype(np.float64)
    return None


class SavedClassScorer(SavedScorer):
    scorer, resolve = ClassScorer, as_score

    classes: Annotated[Names, Meta(min_length=1)]
    columns: Names | None
    binary: bool
    numbered: bool
    logits: bool
    normalize: bool
    refuses_probabilities: bool
    ignore: Label
    whole_units: bool
    untrained: tuple[Count, ...]
    untrained_probability: Annotated[float, Meta(ge=0, le=1)]
    sums_in_float32: bool = False  # So the scores of version 1 keep every bit, and every tie.


class SavedSupport(Schema):
    """A user's own ``transform`` is named "own", and ``probe`` holds a few of its values."""

    lower: float | None
    upper: float | None
    integer: bool
    transform: Literal["log", "log1p", "own"] | None
    probe: np.ndarray | None

    @classmethod
    def of(cls, value: Support, **others: Any) -> Self:
        lower, upper = (end if np.isfinite(end) else None for end in (value.lower, value.upper))
        own = isinstance(value.transform, tuple)
        transform, probe = (OWN, cls._probe(value)) if own else (value.transform, None)
        return super().of(value, lower=lower, upper=upper, transform=transform, probe=probe)

    def restore(self, own_transform: Any) -> Support:
        """Return the support, given the user's own transform if it had one."""
        if (self.transform == OWN) != (own_transform not in (None, self.transform)):
            raise InputError(
                "A transform of your own is code, which is never saved. If it was calibrated with "
                "one, and only then, open it from Python with plausibly.load(path, transform=...)."
            )
        transform: Any = own_transform or self.transform
        support = Support.of((self.lower, self.upper), integer=self.integer, transform=transform)
        if self.probe is not None and not np.allclose(self._probe(support), self.probe, 1e-9, 0):
            raise InputError(Option("transform"), " is not the one that was calibrated with.")
        return support

    @staticmethod
    def _probe(support: Support) -> np.ndarray:
        return support.forward(np.array([-1e3, -0.7, 0.01, 0.3, 0.9, 7, 1e3, 1e9]))


class SavedRealScorer(SavedScorer):
    scorer, resolve = RealScorer, as_real_score

    scaled: bool
    target_shape: tuple[int, ...]
    target_names: Names | None
    columns: Names | None
    support: SavedSupport


class SavedResiduals(Schema):
    tails: np.ndarray
    groups: np.ndarray | None
    weights: np.ndarray | None

    @classmethod
    def of(cls, value: Residuals, **others: Any) -> Self:
        groups = None if value.groups is None else value.groups.codes
        return super().of(value, tails=value.tails(), groups=groups)

    def restore(self, reference: Reference) -> Residuals:
        """Return the residuals of the reference's rows."""
        tails = self.tails.astype(np.float64).reshape(reference.size, 2)
        require_sound(not np.isnan(tails).any())
        groups = _groups(self.groups, reference)
        return Residuals.of((tails,), groups, _weights(self.weights, reference))


class SavedArrivals(Schema):
    scores: np.ndarray
    groups: np.ndarray | None
    weights: np.ndarray | None
    part: np.ndarray | None
    rows_read: Count

    @classmethod
    def of(cls, value: Arrivals, **others: Any) -> Self:
        codes = (None if value.groups is None else value.groups.codes), value.part
        groups, part = (None if x is None else x.astype(np.uint32) for x in codes)
        return super().of(value, groups=groups, part=part)

    def restore(self, reference: Reference) -> Arrivals:
        """Return the rows of the reference."""
        require_sound(self.scores.dtype.kind == "f", not np.isnan(self.scores).any())
        by_class = reference.part_names
        tails = () if by_class or reference.parts == 1 else (reference.parts,)
        return Arrivals(
            self.scores.reshape(reference.size, *tails),
            _groups(self.groups, reference),
            _weights(self.weights, reference),
            _codes(self.part, by_class, reference.size),
            self.rows_read,
        )


def _codes(saved: np.ndarray | None, names: Names | None, rows: int) -> np.ndarray | None:
    """Return each row's position among the names. Only a file that has names has those."""
    require_sound((saved is None) == (names is None))
    if saved is None:
        return None
    codes = saved.astype(np.uint32).astype(np.intp).reshape(rows)
    require_sound(codes.max() < len(names or ()))
    return codes


def _groups(saved: np.ndarray | None, reference: Reference) -> Groups | None:
    codes = _codes(saved, reference.group_names, reference.size)
    return None if codes is None else Groups(reference.group_names or (), codes)


def _weights(saved: np.ndarray | None, reference: Reference) -> np.ndarray | None:
    weights = None if saved is None else as_weights(saved, (reference.size,))
    require_sound(reference.weight_unit == (None if weights is None else weights.max()))
    return weights


class SavedAcceptance(Schema):
    threshold: float
    error: Share
    delta: Share


class SavedCalibration(Schema, kw_only=True):
    reference: SavedReference
    arrivals: SavedArrivals | None = None
    precision: Precision
    provenance: dict[str, Any]

    @classmethod
    def of(cls, value: Any, **others: Any) -> Self:
        reference = value.reference
        mass = None if reference.mass is None else to_numpy(reference.mass)
        saved = SavedReference.of(reference, knots=to_numpy(reference.knots), mass=mass)
        kept = value.arrivals is not None and value.size <= MOST_ARRIVALS
        arrivals = SavedArrivals.of(value.arrivals) if kept else None
        return super().of(value, reference=saved, arrivals=arrivals, **others)

    def _restore(self, kind: Any, parts: int, part_names: Any, **others: Any) -> Any:
        require_sound(self.reference.parts == parts, self.reference.part_names == part_names)
        reference = self.reference.restore()
        arrivals = self.arrivals and self.arrivals.restore(reference)
        return kind(**self.fields() | others | {"reference": reference, "arrivals": arrivals})


def _reference_from_1(fields: dict[str, Any], parts: int, part_names: Any) -> dict[str, Any]:
    names = ("size", "group_names", "weight_unit", "knots", "starts")
    return {name: fields.pop(name) for name in names} | {
        "parts": parts,
        "part_names": part_names,
        "mass": fields.pop("mass", None),
        "count_noise": fields["provenance"].get("count_noise", 0.0),
        "smooth": fields.pop("smooth", False),
    }


def _classes_from_1(fields: dict[str, Any]) -> dict[str, Any]:
    scorer = fields["scorer"]
    # Version 1 let probabilities be calibrated as logits, and such a file must keep taking them.
    refuses = not 0 < fields["logit_size"] <= 1.01
    scorer |= {"probe": None, "numbered": False, "refuses_probabilities": refuses}
    scorer |= {"untrained": [], "untrained_probability": 0.0, "ignore": None, "whole_units": False}
    classes = scorer["classes"] if fields.pop("by_class") else None
    reference = _reference_from_1(fields, 1 if classes is None else len(classes), classes)
    return fields | {"reference": reference}


def _reals_from_1(fields: dict[str, Any]) -> dict[str, Any]:
    name = fields.pop("score")
    scorer = {key: fields.pop(key) for key in ("scaled", "target_shape", "target_names", "columns")}
    # Version 1 scored a pair of quantiles as they stood.
    scorer["score"] = {"name": name, "sort": False} if name == "quantile" else {"name": name}
    reference = _reference_from_1(fields, 2 if name == "signed" else 1, None)
    scorer["support"] = SavedSupport.of(WHOLE_LINE).fields()
    return fields | {"scorer": scorer | {"probe": None}, "reference": reference, "residuals": None}


class SavedClassCalibration(SavedCalibration):
    migrations = (_classes_from_1,)

    scorer: SavedClassScorer
    consonance: Literal["stretch", "rescale"]
    acceptance: SavedAcceptance | None
    logit_size: float

    @classmethod
    def of(cls, value: Any, **others: Any) -> Self:
        acceptance = value.acceptance and SavedAcceptance.of(value.acceptance)
        return super().of(value, scorer=SavedClassScorer.of(value.scorer), acceptance=acceptance)

    def restore(self, own_score: object) -> ClassCalibration:
        """Return the calibration, given the user's own score if it had one."""
        scorer = self.scorer.restore(own_score)
        acceptance = self.acceptance and Acceptance(**self.acceptance.fields())
        parts = (
            (1, None)
            if self.reference.part_names is None
            else (len(scorer.classes), scorer.classes)
        )
        return self._restore(ClassCalibration, *parts, scorer=scorer, acceptance=acceptance)


class SavedRealCalibration(SavedCalibration):
    migrations = (_reals_from_1,)

    scorer: SavedRealScorer
    score_precision: Precision
    residuals: SavedResiduals | None

    @classmethod
    def of(cls, value: Any, **others: Any) -> Self:
        scorer = SavedRealScorer.of(value.scorer, support=SavedSupport.of(value.scorer.support))
        kept = value.residuals is not None and value.size <= MOST_RESIDUALS
        residuals = SavedResiduals.of(value.residuals) if kept else None
        return super().of(value, scorer=scorer, residuals=residuals)

    def restore(self, own_score: object, transform: object = None) -> RealCalibration:
        """Return the calibration, given the user's own score and transform if it had them."""
        scorer = self.scorer.restore(own_score, support=self.scorer.support.restore(transform))
        bare = self._restore(RealCalibration, len(scorer.score.tails), None, scorer=scorer)
        return replace(bare, residuals=self.residuals and self.residuals.restore(bare.reference))
