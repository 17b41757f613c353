"""The forecasts that wait for their targets."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np


class Forecasts(NamedTuple):
    """Records of `records.forecast_type`, and for classes the score of each, row by row."""

    records: np.ndarray
    scores: np.ndarray


class Ledger:
    """Forecasts by track and time, oldest first, each held as the bytes of its record."""

    def __init__(self, record: np.dtype, classes: int) -> None:
        self.record, self.classes = record, classes
        self.tracks: defaultdict[int, dict[int, tuple[int, bytes, bytes]]] = defaultdict(dict)

    def __len__(self) -> int:
        return sum(map(len, self.tracks.values()))

    def keys(self, tracks: Iterable[int]) -> list[tuple[int, int]]:
        """Return the track and time of each forecast of these tracks."""
        return [(track, time) for track in tracks for time in self.tracks[track]]

    def read(self, keys: list[tuple[int, int]]) -> Forecasts:
        """Return a copy of these forecasts."""
        entries = [self.tracks[track][time] for track, time in keys]
        records = bytearray().join([record for _, record, _ in entries])
        scores = bytearray().join([scores for _, _, scores in entries])
        return Forecasts(
            np.frombuffer(records, self.record),
            np.frombuffer(scores).reshape(len(keys), self.classes),
        )

    def write(self, forecasts: Forecasts, rows: np.ndarray) -> None:
        """Add these rows, each in place of the forecast of its track and time if there is one."""
        records, scores = forecasts
        keys = (records[name][rows].tolist() for name in ("track", "time", "serial"))
        raw, size = records.view(np.uint8).data, self.record.itemsize
        for row, track, time, serial in zip(rows.tolist(), *keys, strict=True):
            record = bytes(raw[row * size : (row + 1) * size])
            self.tracks[track][time] = serial, record, scores[row].tobytes()

    def remove(self, keys: Iterable[tuple[int, int]]) -> None:
        """Forget these forecasts."""
        for track, time in keys:
            del self.tracks[track][time]

    def expire(self, track: int, serial: int) -> list[int]:
        """Forget the forecasts of a track from before this one, and return their times."""
        times = []
        for time, entry in self.tracks[track].items():
            if entry[0] >= serial:
                break
            times.append(time)
        self.remove((track, time) for time in times)
        return times
