"""An alarm for rows that no longer resemble the earlier ones."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.numbers import as_numbers, require
from plausibly._inputs.parameters import check_count
from plausibly._inputs.types import Data, Names
from plausibly.online.calibrated import as_calibration, calibration_scores
from plausibly.online.history import History
from plausibly.online.monitor import Monitor
from plausibly.scores import LAC, Precomputed
from plausibly.scores.class_scorer import ClassScorer
from plausibly.split.calibration import Calibration
from plausibly.split.samples import Sample

_KEY = 0x6D6F6E69
_POWERS = np.array([0.25, 0.5, 0.75, 0.9, 1.25, 2.0])[:, None]
_WAYS = [
    ("higher scores", "lower scores"),
    ("lower scores", "higher scores"),
    ("more extreme scores", "less extreme scores"),
]
"""For v = p, 1 - p and 2 min(p, 1 - p): what makes it small, and what makes it large."""


class DriftMonitor(Monitor):
    """Ranks each score among all earlier ones, and bets that the ranks are not uniform.

    With ``p = (#greater + u (1 + #equal)) / (#earlier + 1)``, the bets are ``b v^(b - 1)`` for
    six powers b, and v each of p, ``1 - p`` and ``2 min(p, 1 - p)``. The false alarm rate holds
    for exchangeable rows, which those of a time series are not: use `MissMonitor` for them.

    Parameters
    ----------
    calibration
        A calibration, whose scores the monitor starts with and whose model it watches. Or any
        scores of a fixed model, or none.
    outputs
        To watch the model's outputs alone, without labels: some that it gave in good times,
        such as those it was calibrated on. A row's score is then its prediction or, for
        classes, higher the lower its largest probability is.
    false_alarm
        The chance of ever raising an alarm while nothing changes.
    rng
        A seed, from which and from the row's number u follows.

    Examples
    --------
    >>> errors = abs(np.random.default_rng(0).normal(size=2000))
    >>> DriftMonitor(errors[:1000]).update(errors[1000:1500]).update(2 * errors[1500:])
    DriftMonitor(rows: 1,000; alarm at row 5...; higher scores since about row ...)
    """

    kind = "drift monitor"
    directions = tuple(way[0] if b < 1 else way[1] for way in _WAYS for b in _POWERS.flat)

    def __init__(
        self,
        calibration: Calibration | Data = (),
        *,
        outputs: Data | None = None,
        false_alarm: float = 0.01,
        rng: int = 0,
    ) -> None:
        super().__init__(false_alarm)
        self.seed, self.labelled = check_count(rng, "rng", 0), outputs is None
        self.calibration = as_calibration(calibration) if hasattr(calibration, "predict") else None
        if self.calibration is None:
            if outputs is not None:
                raise InputError(Option("outputs"), " goes with a calibration, which reads them.")
            scores = _checked(calibration, "calibration")
        elif outputs is None:
            scores = _rounded(calibration_scores(self.calibration))
        else:
            scores = _scores_of_outputs(self.calibration, outputs)
        self._earlier = History(scores)

    def update(
        self,
        outputs: Data,
        truth: Names | None = None,
        *,
        scale: Data | None = None,
        time: Names | None = None,
    ) -> Self:
        """Take in new rows, in the order in which they came.

        Parameters
        ----------
        outputs
            The scores or, if the monitor has a calibration, the model's outputs.
        truth, scale
            The labels or targets and any scales, unless the monitor watches outputs alone.
        time
            A date or a whole number for each row. Rows with a time that an earlier call had are
            skipped, so that a job can be run twice.
        """
        scores = self._unseen(self._scores(outputs, truth, scale), time)
        earlier = self._earlier.size + np.arange(len(scores))
        greater, equal = self._earlier.add(scores)
        noise = self._generator(0, self.rows).random(len(scores))
        self._bet((greater + noise * (1 + equal)) / (earlier + 1), log_factors)
        return self

    def _generator(self, stream: int, drawn: int) -> np.random.Generator:
        """Return one of the seed's independent generators, after so many draws."""
        # The key keeps the draws apart from any that made the user's data with the same seed.
        seeds = np.random.SeedSequence(self.seed, spawn_key=(_KEY, stream))
        return np.random.Generator(np.random.PCG64(seeds).advance(drawn))

    def _scores(self, outputs: Data, truth: Names | None, scale: Data | None) -> np.ndarray:
        calibration = self.calibration
        if calibration is None or not self.labelled:
            if truth is not None or scale is not None:
                watched = "scores" if calibration is None else "a model's outputs"
                raise InputError(f"This monitor watches {watched} alone. Pass nothing else.")
        elif truth is None:
            raise InputError(
                f"This monitor needs the {calibration.scorer.arguments[1]}. To do without, start "
                "one with ",
                Option("outputs"),
                ".",
            )
        if calibration is None:
            return _checked(outputs, "scores")
        if not self.labelled:
            return _scores_of_outputs(calibration, outputs)
        generator = self._generator(1, 2 * self.rows) if calibration.score.randomized else None
        batch = dict(zip(calibration.scorer.arguments, (outputs, truth), strict=True), scale=scale)
        scores = Sample.of(calibration.scorer, [batch], generator).observed.scores
        return _rounded(scores if scores.ndim == 1 else scores[:, -1])


def _scores_of_outputs(calibration: Calibration, given: Data) -> np.ndarray:
    scorer: Any = calibration.scorer
    if isinstance(scorer, ClassScorer):
        if not isinstance(scorer.score, Precomputed):  # Some give every best class the same score.
            scorer = replace(scorer, score=LAC())
        scores = to_numpy(scorer.scores(scorer.read(given), None, calibration.precision))
        return _rounded(scores.min(axis=-1).reshape(-1))
    if scorer.target_shape:
        raise InputError("A monitor watches one prediction for each row. Start one for each.")
    outputs = scorer.read(given, 1.0 if scorer.scaled else None)
    return _rounded(to_numpy(scorer.score.center(scorer.band(outputs, "float64"))))


def log_factors(p_values: np.ndarray) -> np.ndarray:
    """Return the log of what each of the 18 bets returns for each p-value."""
    sides = np.array([p_values, 1 - p_values, 2 * np.minimum(p_values, 1 - p_values)])
    logs = np.log(np.maximum(sides, 2.0**-53))[:, None]
    return (np.log(_POWERS) + (_POWERS - 1) * logs).reshape(-1, len(p_values))


def _checked(scores: Any, name: str) -> np.ndarray:
    values = to_numpy(as_numbers(scores, name)).astype(np.float64)
    if values.ndim > 1 and values.shape[1:] != (1,):
        raise InputError(f"{name} has shape {values.shape}. Pass one score for each row.")
    require(~np.isnan(values), values, name, "Every score must be a number.")
    return values.reshape(-1)


def _rounded(scores: np.ndarray) -> np.ndarray:
    """Return single precision, so that ties stay ties if the outputs change to or from it."""
    with np.errstate(over="ignore"):
        return scores.astype(np.float32)
