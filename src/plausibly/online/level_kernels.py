"""Issuing radii and resolving them: the two steps that carry the guarantee.

With levels ``a_k`` and debts ``D_k``, radius k is the scale times the j-th largest of the window's
n scores, where ``j = floor(t_k (n + 1))`` and ``t_k = min over i >= k of
a_i / (a_i + (1 - a_i) exp(D_i / 20))``. A debt gains ``1 - a_k`` by a miss and loses ``a_k``
otherwise. A high debt makes the radius infinite, which stops the misses. So debts are bounded.
"""

from typing import Any

import numpy as np

from plausibly._arrays.compiler import kernel
from plausibly._inputs.numbers import LEVEL_TOLERANCE
from plausibly.online.records import DEBT_UNIT, NEW, RESOLVED, WAITING
from plausibly.online.scale_kernels import advance_phase, forecast_scale, learn_scale
from plausibly.online.times import NEVER
from plausibly.online.window_kernels import places, replace_at


@kernel
def _issue(track: Any, phases: np.ndarray, forecast: Any, factors: np.ndarray) -> None:
    if forecast.serial < 0:  # A revised forecast keeps its place.
        forecast.serial = track.issued
        track.issued += 1
    if np.isnan(forecast.scale):
        forecast.phase = advance_phase(track, forecast.time, len(phases))
        forecast.scale = forecast_scale(track, phases, forecast)
    debts, radii, scores, scale = track.debts, forecast.radii, track.sorted_scores, forecast.scale
    grid, size = len(debts) + 1, min(track.scored, len(scores))
    for k in range(len(debts)):
        radii[k] = factors[np.uintp(min(debts[k] + DEBT_UNIT * grid, len(factors) - 1))]
    for k in range(len(debts)):
        level = (k + 1) / (k + 1 + (grid - k - 1) * radii[k])
        radii[k] = (level + LEVEL_TOLERANCE) * (size + 1)
    rank = size
    for k in range(len(debts) - 1, -1, -1):
        rank = min(rank, int(radii[np.uintp(k)]))
        radii[np.uintp(k)] = scale * scores[np.uintp(size - rank)] if rank else np.inf
    forecast.status = WAITING


@kernel
def _resolve(track: Any, phases: np.ndarray, forecast: Any, learns: bool) -> None:
    debts, radii, error, scale = track.debts, forecast.radii, forecast.error, forecast.scale
    grid = len(debts) + 1
    for k in range(len(debts)):
        change = grid - k - 1 if error > radii[k] else -k - 1
        debts[k] = max(debts[k] + change, -DEBT_UNIT * grid)
    if scale > 0 or error == 0:
        score = error / scale if error else 0.0
        if score * scale < error:  # The same error again must be covered.
            score = np.nextafter(score, np.inf)
        slot = track.scored % len(track.scores)
        freed, place = places(track.sorted_scores, track.scored, track.scores[slot], score)
        replace_at(track.sorted_scores, freed, place, score)
        track.scores[slot] = score
        track.scored += 1
    if learns:
        learn_scale(track, phases, forecast)
    track.closed = max(track.closed, forecast.time)
    forecast.status = RESOLVED


@kernel
def advance(
    tracks: np.ndarray,
    phases: np.ndarray,
    forecasts: np.ndarray,
    order: np.ndarray,
    factors: np.ndarray,
    learns: bool,
    to_the_end: bool,
) -> None:
    """Issue the new forecasts in this order, which keeps those of a track together.

    Before each, resolve the earlier ones whose targets it could have known: up to its cutoff, or
    else a horizon back. With ``to_the_end`` nothing is new, and every known target is resolved.
    """
    waiting = 0
    for position in range(len(order)):
        forecast = forecasts[order[position]]
        track, own = tracks[forecast.track], phases[forecast.track]
        if forecasts[order[waiting]].track != forecast.track:
            waiting = position
        if forecast.status != NEW and not to_the_end:
            continue
        serial = track.issued if forecast.serial < 0 else forecast.serial
        while waiting < (position + 1 if to_the_end else position):
            earlier = forecasts[order[waiting]]
            if earlier.status == WAITING and not np.isnan(earlier.error):
                if forecast.cutoff == NEVER:
                    known = earlier.serial <= serial - track.horizon
                else:
                    known = earlier.time <= forecast.cutoff
                if not (known or to_the_end):
                    break
                _resolve(track, own, earlier, learns)
            waiting += 1
        if forecast.status == NEW:
            _issue(track, own, forecast, factors)
