"""What the sites agree on before any of them looks at its rows."""

import os
import reprlib
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import partial
from operator import index
from typing import Any, Literal, Self

import numpy as np

from plausibly._inputs.class_columns import as_classes
from plausibly._inputs.errors import InputError, Option, attempting
from plausibly._inputs.types import Data, FilePath
from plausibly.federated import documents
from plausibly.federated.bins import DEFAULT_BINS, as_edges, probability_edges, range_edges
from plausibly.federated.documents import PlanFile, SavedClassPlan, SavedRealPlan, SummaryFile
from plausibly.scores.base import Score
from plausibly.scores.class_scorer import ClassScorer
from plausibly.scores.registry import (
    OWN,
    RealScoreLike,
    ScoreLike,
    as_real_score,
    describe_score,
    restore_score,
    score_name,
)


@dataclass(frozen=True, repr=False)
class Plan:
    """The public part of a summary: the score and the bins. Only equal plans merge.

    Make one with `for_classes` or `for_regression`, without looking at the calibration rows. Sites
    that keep the default bins need none.

    Attributes
    ----------
    kind
        "classification" or "regression".
    settings
        How a row is scored, as plain values.
    edges
        The ascending edges between the bins. A score on an edge belongs to the bin below, and the
        two end bins are unbounded.

    Examples
    --------
    >>> Plan.for_classes(["cat", "dog"], bins=4).edges
    (-0.864, -0.414, -0.073)
    """

    kind: Literal["classification", "regression"]
    settings: dict[str, Any]
    edges: tuple[float, ...]

    @classmethod
    def for_classes(
        cls,
        classes: Iterable[Hashable],
        *,
        score: ScoreLike = "lac",
        logits: bool = False,
        normalize: bool = False,
        binary: bool = False,
        bins: int | Data = DEFAULT_BINS,
        score_range: Data | None = None,
    ) -> Self:
        """Plan for a classifier.

        Parameters
        ----------
        classes, score, logits, normalize
            As in `plausibly.calibrate`. For a score of your own, use "precomputed".
        binary
            Whether the outputs are one-dimensional, and belong to the second of two classes.
        bins
            How many (see `bin_count`), or the edges between them.
        score_range
            Where the scores lie. Only precomputed ones need it.
        """
        names = as_classes(classes)
        scorer = ClassScorer.infer(
            np.empty((0,) if binary else (0, len(names))),
            classes=names,
            score=score,
            logits=logits,
            normalize=normalize,
        )
        place = partial(probability_edges, scorer.score, len(names), scorer.logits)
        if _named(scorer.score) == "precomputed" or score_range is not None:
            place = partial(range_edges, score_range, negative=False)
        settings = {
            "classes": list(names),
            "score": describe_score(scorer.score),
            "logits": scorer.logits,
            "normalize": scorer.normalize,
            "binary": scorer.binary,
        }
        return cls("classification", settings, as_edges(bins, place))

    @classmethod
    def for_regression(
        cls,
        score_range: Data | None = None,
        *,
        score: RealScoreLike = "absolute",
        scaled: bool = False,
        targets: int | Iterable[Hashable] = 1,
        bins: int | Data = DEFAULT_BINS,
    ) -> Self:
        """Plan for a regression model.

        Parameters
        ----------
        score_range
            (low, high), or the size of a very large error. Scores outside it count in the end bins,
            and a region that needs them is unbounded.
        score
            As in `plausibly.calibrate_regression`. The signed score is ``y - prediction``.
        scaled
            Whether each score is divided by a scale.
        targets
            How many targets a box must hold at once, or their names if they come in frames.
        bins
            How many (see `bin_count`), or the edges between them, which make the range needless.
        """
        name = _named(as_real_score(score, scaled))
        recorded = list(as_classes(targets)) if isinstance(targets, Iterable) else index(targets)
        count = len(recorded) if isinstance(recorded, list) else recorded
        if count < 1:
            raise InputError(Option("targets", targets), " must count or name at least one target.")
        if count > 1 and name == "signed":
            raise InputError(
                "One histogram cannot hold both sides of several targets. Use ",
                Option("score", "absolute"),
                ".",
            )
        settings = {"score": name, "scaled": bool(scaled), "targets": recorded if count > 1 else 1}
        place = partial(range_edges, score_range, negative=name != "absolute")
        return cls("regression", settings, as_edges(bins, place))

    @property
    def bins(self) -> int:
        """The number of bins."""
        return len(self.edges) + 1

    def options(self) -> dict[str, Any]:
        """Return the settings as arguments of `for_classes` or `for_regression`."""
        if self.kind == "regression":
            return dict(self.settings)
        return self.settings | {"score": restore_score(self.settings["score"])}

    def difference(self, other: "Plan") -> str | None:
        """Name the first thing in which this plan departs from the other, if there is one."""
        ours, theirs = (
            {"kind": plan.kind, **plan.settings, "number of bins": plan.bins, "edges": plan.edges}
            for plan in (self, other)
        )
        for name, value in ours.items():
            if value != theirs[name]:
                return _contrast(name, value, theirs[name])
        return None

    def describe(self) -> dict[str, Any]:
        """Return the plan as plain values."""
        return {"kind": self.kind, **self.settings, "edges": list(self.edges)}

    @classmethod
    def restore(cls, saved: SavedClassPlan | SavedRealPlan) -> Self:
        """Undo `describe`, refusing whatever it could not have written."""
        settings = saved.fields()
        edges = tuple(settings.pop("edges"))
        try:
            if isinstance(saved, SavedRealPlan):
                written = cls("regression", settings, edges)
                plan = cls.for_regression(**written.options(), bins=edges)
            else:
                written = cls("classification", settings, edges)
                plan = cls.for_classes(**written.options(), bins=edges)
        except InputError:
            raise
        except (KeyError, OverflowError, TypeError, ValueError) as error:
            raise InputError(
                f"The plan is malformed: its score {reprlib.repr(saved.score)} is not "
                "one that this release knows, or its classes or targets cannot be used."
            ) from error
        if difference := written.difference(plan):
            raise InputError(f"The plan is malformed: it has {difference}.")
        return plan

    def save(self, path: FilePath) -> None:
        """Write the plan as JSON, to be sent to every site."""
        documents.write(path, documents.to_json(PlanFile, plan=self.describe()))

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read the plan in a plan file, or the one that a summary followed."""
        with attempting(f"read a plan from {os.fspath(path)}"):
            return cls.restore(documents.parse(documents.read(path), PlanFile, SummaryFile).plan)

    def __repr__(self) -> str:
        settings = "".join(
            f"; {name}: {reprlib.repr(v)}" for name, v in self.options().items() if v
        )
        return f"Plan({self.kind}{settings}; bins: {self.bins:,})"


def _contrast(name: str, ours: Any, theirs: Any) -> str:
    if isinstance(ours, list | tuple) and type(theirs) is type(ours) and len(ours) == len(theirs):
        at = next(at for at, item in enumerate(ours) if item != theirs[at])
        name, ours, theirs = f"{name}[{at}]", ours[at], theirs[at]
    return f"{name} = {reprlib.repr(ours)}, not {reprlib.repr(theirs)}"


def _named(score: Score) -> str:
    if score_name(score) == OWN:
        raise InputError(
            "A summary cannot record a score of your own, nor check that it treats each row "
            "alone. Compute the scores of classes, and pass ",
            Option("score", "precomputed"),
            " with ",
            Option("score_range"),
            ".",
        )
    return score_name(score)
