"""Arguments and options that several commands share."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal, cast

from cyclopts import Group, Parameter, validators

from plausibly._inputs.errors import InputError
from plausibly.scores.registry import SCORES, RealScoreName

TablePath = Annotated[
    Path, Parameter(help="CSV, TSV, Parquet, Arrow, JSON Lines or xlsx; - for standard input.")
]
ModelPath = Annotated[Path, Parameter(help="A calibration, as written by calibrate or merge.")]
Output = Annotated[Path, Parameter(name=["--output", "-o"])]
Alpha = Annotated[float, Parameter(help="The share of rows whose truth may be missed.")]
AllowEmpty = Annotated[
    bool, Parameter(help="Let a region be empty where nothing fits, instead of keeping the best.")
]
Seed = Annotated[
    int | None,
    Parameter(
        help="Seeds the random draws of a smoothed or randomised calibration.",
        validator=validators.Number(gte=0),
    ),
]

METHOD = Group("Method", sort_key=3)


@Parameter(name="*", group=METHOD)
@dataclass(frozen=True, kw_only=True)
class Scoring:
    """How outputs become scores.

    Parameters
    ----------
    score
        The first six are for classification (default: lac), the rest for regression (default:
        absolute).
    logits
        The class columns hold logits.
    normalize
        Divide each row of class columns by its sum.
    randomized
        Use the randomised form of aps, raps or saps.
    penalty
        What each rank costs in raps (default: 0.01) or saps (default: 0.2).
    free_ranks
        The ranks that cost nothing in raps (default: 5).
    """

    score: (
        Literal[
            "lac",
            "aps",
            "raps",
            "saps",
            "margin",
            "precomputed",
            "absolute",
            "signed",
            "quantile",
            "cqr",
        ]
        | None
    ) = None
    logits: bool = False
    normalize: bool = False
    randomized: bool = False
    penalty: float | None = None
    free_ranks: int | None = None

    @property
    def summing(self) -> bool:
        """Whether each row of outputs should sum to 1."""
        return not (self.logits or self.normalize or self.score == "precomputed")

    def check_seed(self, seed: int | None) -> None:
        if self.randomized and seed is None:
            raise InputError("--randomized draws random numbers. Pass --seed, as in --seed 0.")

    def for_classes(self) -> dict[str, Any]:
        """Return the keyword arguments of a classifier's calibration."""
        name = self.score or "lac"
        if name not in SCORES:
            raise InputError(f"--score {name} is for regression. Pass --target, not --label.")
        settings = given(self, "randomized", "penalty", "free_ranks")
        known = {field.name for field in fields(cast(Any, SCORES[name]))}
        refuse([setting for setting in settings if setting not in known], f"--score {name}")
        return {
            "score": SCORES[name](**settings),
            "logits": self.logits,
            "normalize": self.normalize,
        }

    def for_regression(self) -> RealScoreName:
        """Return the name of a regression score."""
        refuse(
            given(self, "logits", "normalize", "randomized", "penalty", "free_ranks"), "regression"
        )
        if self.score in SCORES:
            raise InputError(f"--score {self.score} is for classification. Pass --label.")
        return "quantile" if self.score == "cqr" else cast(RealScoreName, self.score or "absolute")


USUAL_SCORING = Scoring()


def given(options: object, *names: str) -> dict[str, Any]:
    """Return those of the named options that were passed."""
    values = {name: getattr(options, name) for name in names}
    return {
        name: value for name, value in values.items() if value is not None and value is not False
    }


def refuse(names: Iterable[str], setting: str) -> None:
    """Refuse options that would have no effect."""
    for name in names:
        raise InputError(f"--{name.replace('_', '-')} does not go with {setting}. Leave it out.")
