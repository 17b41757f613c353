"""What is kept of each track and of each forecast, as records that the kernels and files share.

A track is one series at one horizon.
"""

from functools import cache

import numpy as np

from plausibly.online.times import NEVER

RATES = (0.5, 0.1, 0.01, 0.001)
"""Of the moving averages of the error, which are the first four experts on its size."""
EXPERTS = len(RATES) + 2
RECENT = 500
"""The rows among which the nearest predictions are sought."""
ROWS_IN_UNIT = 250
"""The scale is relative to the mean error of a track's first rows, up to this many."""
WINDOW_PER_LEVEL = 5
DEBT_UNIT = 20
"""The misses in excess that divide the odds of a level by e, and the most that can be in credit."""
LEAST_SHARE = 0.001

NEW, WAITING, RESOLVED, PAST = range(4)
"""What has become of a forecast. One that is `PAST` came after its target, or a later one."""


@cache
def track_type(grid: int) -> np.dtype:
    """Return the record of a track with the levels ``k / grid``. Its debts count in ``1 / grid``.

    ``scores`` and ``predictions`` are rings, from which the three sorted fields follow.
    """
    window = WINDOW_PER_LEVEL * grid
    counts = ["horizon", "issued", "closed", "last_time", "step", "phase", "scored", "learned"]
    return np.dtype(
        [(name, np.int64) for name in counts]
        + [
            ("debts", np.int64, (grid - 1,)),
            ("largest", np.float64),
            ("unit", np.float64),
            ("root_mean_square", np.float64),
            ("averages", np.float64, (len(RATES),)),
            ("weights", np.float64, (EXPERTS,)),
            ("scores", np.float64, (window,)),
            ("predictions", np.float64, (RECENT,)),
            ("errors", np.float64, (RECENT,)),
            ("sorted_scores", np.float64, (window,)),
            ("sorted_predictions", np.float64, (RECENT,)),
            ("sorted_errors", np.float64, (RECENT,)),
        ],
        align=True,
    )


@cache
def forecast_type(grid: int) -> np.dtype:
    """Return the record of a forecast. Its ``scale`` and ``error`` are NaN while unknown."""
    counts = ["track", "time", "cutoff", "serial", "phase", "status"]
    return np.dtype(
        [(name, np.int64) for name in counts]
        + [(name, np.float64) for name in ("prediction", "scale", "error")]
        + [("experts", np.float64, (EXPERTS,)), ("radii", np.float64, (grid - 1,))],
        align=True,
    )


def blank_track(grid: int) -> np.ndarray:
    """Return one track that has seen nothing."""
    track = np.zeros(1, track_type(grid))
    track["closed"] = track["last_time"] = NEVER
    track["weights"] = 1 / EXPERTS
    return track


def sort_rings(tracks: np.ndarray) -> None:
    """Fill in the sorted fields as the kernels keep them: of equal values, the oldest is first."""
    for track in tracks:
        scores = track["scores"][: track["scored"]]
        track["sorted_scores"][: len(scores)] = np.sort(scores)
        learned = int(track["learned"])
        slots = np.arange(max(0, learned - RECENT), learned) % RECENT
        slots = slots[np.argsort(track["predictions"][slots], kind="stable")]
        for name in ("predictions", "errors"):
            track[f"sorted_{name}"][: len(slots)] = track[name][slots]


@cache
def debt_factors(grid: int) -> np.ndarray:
    """Return ``exp(D / 20)`` for each debt, from the floor to one that makes radii infinite."""
    most = np.log(WINDOW_PER_LEVEL * grid * grid) + 1
    return np.exp(np.arange(-DEBT_UNIT * grid, most * DEBT_UNIT * grid) / (DEBT_UNIT * grid))
