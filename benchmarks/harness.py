"""Timing two ways to the same result, and printing the comparison as a Markdown table."""

import subprocess
import sys
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One line of a table. ``met`` is None where there is no target."""

    work: str
    ours: str
    peer: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None


def timed(function, budget=1.0):
    """Return the result of a call and its best time over ``budget`` seconds, after a warm-up."""
    start = time.perf_counter()
    result = function()
    first = time.perf_counter() - start
    times = []
    while not times or (sum(times) < budget and len(times) < 2000):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return result, min(first, *times)


def duration(seconds):
    for unit, scale in [("s", 1), ("ms", 1e-3), ("µs", 1e-6)]:
        if seconds >= scale or unit == "µs":
            return f"{_figure(seconds / scale)} {unit}"
    raise AssertionError


def _figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def race(work, ours, peer, *, name, check, faster=None, within=None, peer_share=1.0):
    """Time both, call ``check(our result, peer's result)``, and compare with the target.

    ``faster=10`` asks for ten times the peer's speed, and ``within=4`` for at most four times its
    time. A slow peer may run on ``peer_share`` of the rows, and its time is scaled up.
    """
    our_result, our_time = timed(ours)
    peer_result, peer_time = timed(peer)
    check(our_result, peer_result)
    peer_time /= peer_share
    gain = peer_time / our_time
    ratio = f"{_figure(gain)}x faster" if gain >= 1 else f"{_figure(1 / gain)}x slower"
    target, met = "", None
    if faster is not None:
        target, met = f"{faster:,}x faster", gain >= faster
    if within is not None:
        target, met = f"within {within}x", gain >= 1 / within
    return Row(work, duration(our_time), f"{name} {duration(peer_time)}", ratio, target, met)


def clock(work, ours, *, under=None):
    """Time a call that has no peer, against a limit in seconds."""
    _, seconds = timed(ours)
    if under is None:
        return Row(work, duration(seconds))
    return Row(work, duration(seconds), target=f"under {duration(under)}", met=seconds < under)


def peak_megabytes(code):
    """Return the peak resident memory of a new Python process that runs the code (Linux)."""
    report = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    run = subprocess.run([sys.executable, "-c", code + report], check=True, stdout=subprocess.PIPE)
    return int(run.stdout.split()[-1]) * 1024 / 1e6


def memory(work, megabytes, *, under):
    return Row(work, f"{megabytes:.0f} MB", target=f"under {under} MB", met=megabytes < under)


def print_table(rows):
    """Print rows as they arrive, and return how many missed their target."""
    print("| work | plausibly | peer | ratio | target |\n|---|---|---|---|---|")
    missed = 0
    for row in rows:
        verdict = "" if row.met is None else ": met" if row.met else ": **missed**"
        missed += verdict.endswith("**")
        cells = [row.work, row.ours, row.peer, row.ratio, row.target + verdict]
        print("|", " | ".join(cells), "|", flush=True)
    return missed
