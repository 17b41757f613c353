"""Arguments and options that several commands share."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal, cast

from cyclopts import Group, Parameter, validators

from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.types import Consonance
from plausibly.scores.probability import PriorAdjusted
from plausibly.scores.registry import SCORES, RealScoreName, ScoreName

TablePath = Annotated[
    Path, Parameter(help="CSV, TSV, Parquet, Arrow, JSON Lines or xlsx; - for standard input.")
]
ModelPath = Annotated[Path, Parameter(help="A calibration, as written by calibrate or merge.")]
Output = Annotated[Path, Parameter(name=["--output", "-o"])]
TableOutput = Annotated[
    Path | None,
    Parameter(
        name=["--output", "-o"],
        help="A .csv, .tsv, .csv.gz or .parquet file. By default, CSV goes to standard output.",
    ),
]
Alpha = Annotated[float, Parameter(help="The share of rows whose truth may be missed.")]
USUAL_ALPHA = 0.1
Delta = Annotated[
    float | None,
    Parameter(help="For sets of labels: promise the loss with probability 1 - delta."),
]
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
    prior
        For long tails, in place of --score: divide each probability by its class's share of the
        training rows, given as in cat=700,dog=20.
    """

    score: Literal[ScoreName, "absolute", "signed", "quantile", "cqr", "deviation"] | None = None
    logits: bool = False
    normalize: bool = False
    randomized: bool = False
    penalty: float | None = None
    free_ranks: int | None = None
    prior: str | None = None

    @property
    def summing(self) -> bool:
        """Whether each row of outputs should sum to 1."""
        return not (self.logits or self.normalize or self.score == "precomputed")

    def or_else(self, **planned: Any) -> "Scoring":
        """Return the options, with these values for those that were left out."""
        return Scoring(**planned | given(self))

    def check_seed(self, seed: int | None) -> None:
        if self.randomized and seed is None:
            raise InputError("--randomized draws random numbers. Pass --seed, as in --seed 0.")

    def for_classes(self) -> dict[str, Any]:
        """Return the keyword arguments of a classifier's calibration."""
        reading = {"logits": self.logits, "normalize": self.normalize}
        if self.prior is not None:
            refuse(given(self, "score", "randomized", "penalty", "free_ranks"), "--prior")
            return {"score": _prior(self.prior), **reading}
        name = self.score or "lac"
        if name not in SCORES:
            raise InputError(f"--score {name} is for regression. Pass --target, not --label.")
        settings = given(self, "randomized", "penalty", "free_ranks")
        known = {field.name for field in fields(cast(Any, SCORES[name]))}
        refuse([setting for setting in settings if setting not in known], f"--score {name}")
        return {"score": SCORES[name](**settings), **reading}

    def for_regression(self) -> RealScoreName:
        """Return the name of a regression score."""
        refuse(
            given(self, "logits", "normalize", "randomized", "penalty", "free_ranks", "prior"),
            "regression",
        )
        if self.score in SCORES:
            raise InputError(f"--score {self.score} is for classification. Pass --label.")
        return "quantile" if self.score == "cqr" else cast(RealScoreName, self.score or "absolute")


@Parameter(name="*", group=METHOD)
@dataclass(frozen=True, kw_only=True)
class Ranking:
    """How scores become p-values.

    Parameters
    ----------
    by_class
        Guarantee coverage within each true class.
    smooth
        Break ties at random.
    consonance
        Raise a row's best p-value to 1 (stretch, the default), or divide by it (rescale).
    """

    by_class: bool = False
    smooth: bool = False
    consonance: Consonance | None = None


@Parameter(name="*", group=Group("Privacy and bins", sort_key=4))
@dataclass(frozen=True, kw_only=True)
class Release:
    """The terms on which counts leave the site.

    Parameters
    ----------
    epsilon
        The privacy budget (default: 1). Every summary that is released spends it again.
    not_private
        Release the exact counts, which protects nobody.
    plan
        A plan, or another site's summary, whose score, classes and bins to follow.
    bins
        The number of bins, on which all sites must agree.
    score_range
        The size of a very large error, or the lowest and highest score. Regression and precomputed
        scores need it. It is public, so do not take it from these rows.
    """

    epsilon: float | None = None
    not_private: bool = False
    plan: Path | None = None
    bins: int | None = None
    score_range: Annotated[list[float] | None, Parameter(consume_multiple=True)] = None

    @property
    def privacy(self) -> dict[str, Any]:
        """The keyword arguments of a summary."""
        return given(self, "epsilon", "not_private")

    @property
    def binning(self) -> dict[str, Any]:
        """The keyword arguments of a plan."""
        ends = self.score_range
        return given(self, "bins") | {"score_range": ends[0] if ends and len(ends) == 1 else ends}


USUAL_SCORING, USUAL_RANKING, USUAL_RELEASE = Scoring(), Ranking(), Release()


def given(options: object, *names: str) -> dict[str, Any]:
    """Return those of the named options, or else of all, that were passed."""
    values = {name: getattr(options, name) for name in names or vars(options)}
    return {
        name: value for name, value in values.items() if value is not None and value is not False
    }


def refuse(names: Iterable[str], setting: str) -> None:
    """Refuse options that would have no effect."""
    for name in names:
        raise InputError(f"--{name.replace('_', '-')} does not go with {setting}. Leave it out.")


def refuse_for_probabilities(alpha: float, **options: object) -> None:
    """Refuse the options that concern sets, for a file that holds none."""
    chosen = {"alpha": alpha != USUAL_ALPHA} | options
    refuse([name for name, value in chosen.items() if value], "a file of probabilities alone")


def _prior(text: str) -> PriorAdjusted:
    pairs = re.findall(r"(.+?)=([^,=]+)(?:,|$)", text)
    shares = {name.strip(): number for name, number in pairs}
    if len(shares) < len(pairs) or ",".join(map("=".join, pairs)) != text:
        raise InputError(
            Option("prior", text), " must name each class once, as in --prior cat=700,dog=20."
        )
    return PriorAdjusted(shares)
