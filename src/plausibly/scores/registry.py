"""The names that stand for scores, in arguments and in saved files."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TypeAlias

from plausibly._arrays.libraries import Array
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.names import preview
from plausibly.scores.adaptive import APS, RAPS, SAPS
from plausibly.scores.base import Function, Precomputed, Score
from plausibly.scores.probability import LAC, Margin

ScoreLike: TypeAlias = str | Score | Callable[[Array], Array]

SCORES: dict[str, Any] = {
    "lac": LAC,
    "aps": APS,
    "raps": RAPS,
    "saps": SAPS,
    "margin": Margin,
    "precomputed": Precomputed,
}
_NAMES = {kind: name for name, kind in SCORES.items()}
OWN = "own"


def as_score(score: ScoreLike) -> Score:
    """Return the score that a name or a function stands for."""
    if isinstance(score, Score):
        return score
    if isinstance(score, str) and score.lower() in SCORES:
        return SCORES[score.lower()]()
    if isinstance(score, type) and issubclass(score, Score):
        return score()
    if callable(score):
        return Function(score)
    raise InputError(Option("score", score), f" is not one of {preview(SCORES)}, nor a function.")


def score_name(score: Score) -> str:
    """Return the name of a built-in score, or "own"."""
    return _NAMES.get(type(score), OWN)


def describe_score(score: Any) -> dict[str, Any]:
    """Return a score's name and settings, ready for JSON. A user's own score is only marked."""
    name = score_name(score)
    return {"name": name, **({} if name == OWN else asdict(score))}


def restore_score(description: dict[str, Any], own: ScoreLike | None = None) -> Score:
    """Undo `describe_score`."""
    settings = dict(description)
    name = settings.pop("name")
    if name == OWN:
        if own is None:
            raise InputError(
                "It was calibrated with a score of your own, and code is never saved. Pass the "
                "same score again: plausibly.load(path, ",
                Option("score"),
                "...).",
            )
        return as_score(own)
    score = SCORES[name](**settings)
    if own is not None and as_score(own) != score:
        raise InputError(
            f"It was calibrated with {score}, not {own!r}. Leave ", Option("score"), " out."
        )
    return score
