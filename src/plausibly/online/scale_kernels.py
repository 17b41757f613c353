"""The scale of the next error: a mixture of experts on its size, with weights that are learned.

Any scale keeps the guarantee, so this only sharpens the regions. ``phases`` has a row for each
phase of the period, with a count and the moving ratio of its errors to their average, less 1.
"""

from typing import Any

import numpy as np

from plausibly._arrays.compiler import kernel
from plausibly.online.records import EXPERTS, LEAST_SHARE, RATES, RECENT, ROWS_IN_UNIT
from plausibly.online.times import NEVER
from plausibly.online.window_kernels import count_below, places, replace_at


@kernel
def advance_phase(track: Any, time: int, period: int) -> int:
    """Return the phase of a time. A step is the shortest gap so far between times of the track."""
    if track.last_time != NEVER and time != track.last_time:
        gap = time - track.last_time
        track.step = abs(gap) if track.step == 0 else min(track.step, abs(gap))
        track.phase = (track.phase + round(gap / track.step)) % period
    track.last_time = time
    return track.phase


@kernel
def forecast_scale(track: Any, phases: np.ndarray, forecast: Any) -> float:
    """Consult the experts, and return their mixture as a multiple of the track's unit.

    The scores thus keep the units of the errors. Were the first ones divided by an average of a
    row or two, they would be far too large, and widen the regions until they left the window.
    """
    if track.unit == 0:
        return 1.0
    for expert in range(len(RATES)):
        forecast.experts[expert] = track.averages[expert]
    forecast.experts[-2] = _error_nearby(track, forecast.prediction)
    forecast.experts[-1] = track.averages[2] * (1 + phases[forecast.phase, 1])
    mixture = 0.0
    for expert in range(EXPERTS):
        # Where most errors are 0, an expert near 0 would make the next score enormous.
        forecast.experts[expert] = max(forecast.experts[expert], track.root_mean_square / 5)
        mixture += track.weights[expert] * forecast.experts[expert]
    return mixture / track.unit


@kernel
def _error_nearby(track: Any, prediction: float) -> float:
    """Return the mean error of the sixteenth of the recent rows whose predictions are nearest."""
    predictions, size = track.sorted_predictions, min(track.learned, RECENT)
    count, total = max(size // 16, min(size, 8)), 0.0
    above = count_below(predictions, size, np.nextafter(prediction, np.inf))
    first, last = max(0, above - count), min(above, size - count)
    while first < last:  # Equally near rows stay so in other units, and the lower is taken.
        middle = (first + last) // 2
        below, beyond = prediction - predictions[middle], predictions[middle + count] - prediction
        if below > beyond * (1 + 1e-9):
            first = middle + 1
        else:
            last = middle
    for at in range(first, first + count):
        total += track.sorted_errors[at]
    return total / count


@kernel
def learn_scale(track: Any, phases: np.ndarray, forecast: Any) -> None:
    """Show the experts a forecast's error, capped so that a glitch does not linger."""
    error = min(forecast.error, 3 * track.largest) if track.largest > 0 else forecast.error
    track.largest = max(track.largest, error)
    slot = track.learned % RECENT
    oldest = track.predictions[slot]
    freed, place = places(track.sorted_predictions, track.learned, oldest, forecast.prediction)
    replace_at(track.sorted_predictions, freed, place, forecast.prediction)
    replace_at(track.sorted_errors, freed, place, error)
    track.predictions[slot], track.errors[slot] = forecast.prediction, error
    track.learned += 1
    for expert in range(len(RATES)):
        rate = max(RATES[expert], 1 / track.learned)
        track.averages[expert] += rate * (error - track.averages[expert])
    rate = max(RATES[2], 1 / track.learned)
    kept = np.sqrt(1 - rate) * track.root_mean_square
    track.root_mean_square = np.hypot(kept, np.sqrt(rate) * error)
    if track.learned <= ROWS_IN_UNIT or track.unit == 0:
        track.unit = track.averages[-1]
    if len(phases) > 1 and track.averages[2] > 0:
        phase = forecast.phase
        phases[phase, 0] += 1
        rate = max(0.05, 1 / (phases[phase, 0] + 2))
        phases[phase, 1] += rate * (error / track.averages[2] - 1 - phases[phase, 1])
    _reweigh(track, forecast.experts, error)


@kernel
def _reweigh(track: Any, experts: np.ndarray, error: float) -> None:
    """Take a step of exponentiated gradient on the normal loss, whose mean error is 0.8 sigma."""
    mixture = total = 0.0
    for expert in range(EXPERTS):
        mixture += track.weights[expert] * experts[expert]
    if not mixture > 0:
        return
    slope = (1 - min(0.8 * error / mixture, 1e6) ** 2) / 2
    rate = max(2 / np.sqrt(track.learned * track.horizon + 10), 0.01)
    for expert in range(EXPERTS):
        gradient = slope * (experts[expert] / mixture - 1)
        track.weights[expert] *= np.exp(-rate * min(max(gradient, -5.0), 5.0))
        total += track.weights[expert]
    for expert in range(EXPERTS):
        share = track.weights[expert] / total
        track.weights[expert] = (1 - LEAST_SHARE) * share + LEAST_SHARE / EXPERTS
