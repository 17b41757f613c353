"""The names that stand for scores, in arguments and in saved files."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any, Literal, TypeAlias

from plausibly._arrays.libraries import Array
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.names import preview
from plausibly._saved.plain import can_be_saved
from plausibly.scores.adaptive import APS, RAPS, SAPS
from plausibly.scores.base import Function, Precomputed, Score
from plausibly.scores.probability import LAC, Margin, PriorAdjusted
from plausibly.scores.real import Absolute, Deviation, Quantile, RealFunction, RealScore, Signed
from plausibly.scores.real_quantiles import Quantiles

ScoreName: TypeAlias = Literal["lac", "aps", "raps", "saps", "margin", "precomputed"]
RealScoreName: TypeAlias = Literal["absolute", "signed", "quantile", "cqr", "scaled", "deviation"]
ScoreLike: TypeAlias = ScoreName | Score | type[Score] | Callable[[Array], Array]
RealScoreLike: TypeAlias = (
    RealScoreName | RealScore | type[RealScore] | Callable[[Array, Array], Array]
)

SCORES: dict[str, type[Score]] = {
    "lac": LAC,
    "aps": APS,
    "raps": RAPS,
    "saps": SAPS,
    "margin": Margin,
    "precomputed": Precomputed,
}
REAL_SCORES: dict[str, type[Score]] = {
    "absolute": Absolute,
    "signed": Signed,
    "quantile": Quantile,
    "scaled": Absolute,
    "cqr": Quantile,
    "deviation": Deviation,
}
_SAVED = SCORES | REAL_SCORES | {"prior_adjusted": PriorAdjusted, "quantiles": Quantiles}
_NAMES = {kind: name for name, kind in reversed(_SAVED.items())}
OWN = "own"


def _resolve(score: Any, names: dict[str, type[Score]], wrapper: Callable[[Any], Score]) -> Any:
    found = names.get(score.lower(), score) if isinstance(score, str) else score
    if isinstance(found, type) and issubclass(found, Score):
        found = found()
    elif callable(found) and not isinstance(found, Score):
        found = wrapper(found)
    if not isinstance(found, Score) or isinstance(found, RealScore) != (names is REAL_SCORES):
        raise InputError(
            Option("score", score), f" is not one of {preview(names)}, nor a function."
        )
    return found


def as_score(score: ScoreLike | str) -> Score:
    """Return the score of classes that a name or a function stands for."""
    return _resolve(score, SCORES, Function)


def as_real_score(score: RealScoreLike | str, scaled: bool = True) -> RealScore:
    """Return the score of real targets that a name or a function stands for."""
    if score == "scaled" and not scaled:
        remedy = (" divides by a scale for each row. Pass ", Option("scale"), ".")
        raise InputError(Option("score", score), *remedy)
    return _resolve(score, REAL_SCORES, RealFunction)


def score_name(score: Score) -> str:
    """Return the name of a built-in score, or "own"."""
    return _NAMES.get(type(score), OWN)


def describe_score(score: Score) -> dict[str, Any]:
    """Return a score's name and fields. Those of a user's own count only if all can be saved."""
    declared: tuple[Any, ...] = fields(score) if is_dataclass(score) else ()
    settings = {field.name: getattr(score, field.name) for field in declared if field.init}
    if score_name(score) == OWN:
        return {"name": OWN, "fields": settings if can_be_saved(settings) else {}}
    return {"name": score_name(score), **settings}


def restore_score(description: dict[str, Any], own: Any = None) -> Any:
    """Undo `describe_score`, given the user's own score, or its class, if there was one."""
    settings = dict(description)
    name = settings.pop("name")
    if name != OWN:
        score = _SAVED[name](**settings)
        if own is not None and own not in (score, name, type(score)):
            raise InputError(f"It was calibrated with {score}. Leave ", Option("score"), " out.")
        return score
    if own is None:
        raise InputError(
            "It was calibrated with a score of your own, and code is never saved. "
            "Open it from Python, and pass the same score again: plausibly.load(path, score=...)."
        )
    return own(**settings.get("fields", {})) if isinstance(own, type) else own
