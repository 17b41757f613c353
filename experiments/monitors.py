"""False alarms and delays of the drift monitor, against the martingales of crepes and MAPIE.

``python -m experiments.monitors [--streams N]``
"""

import argparse

import numpy as np
from crepes.martingales import SimpleJumper, SleeperStayer
from mapie.exchangeability_testing import OnlineMartingaleTest

from plausibly.online import DriftMonitor, MissMonitor
from plausibly.online.history import History

CALIBRATION_ROWS, LONG, THRESHOLD = 1000, 100_000, 100


def false_alarms(streams):
    draws = {
        "DriftMonitor, no ties": lambda rng, rows: rng.random(rows),
        "DriftMonitor, five distinct scores": lambda rng, rows: rng.binomial(4, 0.2, rows),
    }
    for name, draw in draws.items():
        rngs = enumerate(map(np.random.default_rng, range(streams)))
        monitors = (DriftMonitor(draw(rng, 100), rng=i).update(draw(rng, LONG)) for i, rng in rngs)
        print(f"{name}: {sum(monitor.alarm for monitor in monitors)} of {streams}", flush=True)
    misses = (np.random.default_rng(seed).random(LONG) < 0.15 for seed in range(streams))
    print(f"MissMonitor: {sum(MissMonitor(0.15).update(x).alarm for x in misses)} of {streams}")


def jumper_in_logs(p_values, update):
    """A jumper's wealth underflows in a long quiet stretch, so it is rescaled to be fair to it."""
    total, block = 0.0, 1000
    for start in range(0, len(p_values), block):
        logs = total + np.log(update(p_values[start : start + block]))
        if (logs >= np.log(THRESHOLD)).any():
            return start + int(np.argmax(logs >= np.log(THRESHOLD)))
        total = logs[-1]
    return len(p_values)


def mapie(p_values):
    test = OnlineMartingaleTest()

    def update(block):
        wealth = [test.update_simple_jumper_martingale(p) for p in block]
        test._jumper_wealth_by_expert /= wealth[-1]
        return wealth

    return jumper_in_logs(p_values, update)


def delays(quiet, spread, seed):
    """Return each method's delay. The peers get their p-values from our quicker ranks."""
    rng, after = np.random.default_rng(seed), 20_000 if quiet else 1000
    first = abs(rng.normal(size=CALIBRATION_ROWS))
    scores = abs(rng.normal(size=quiet + after)) * np.repeat([1, spread], [quiet, after])
    greater, equal = History(first).add(scores)
    p = (greater + rng.random(len(scores)) * (1 + equal)) / (
        np.arange(len(scores)) + len(first) + 1
    )
    monitor = DriftMonitor(first, false_alarm=1 / THRESHOLD).update(scores)
    alarms = [monitor.alarm_row if monitor.alarm else len(scores)]
    alarms += [
        SimpleJumper().apply(p, c=THRESHOLD),
        SleeperStayer().apply(p, c=THRESHOLD),
        mapie(p),
    ]
    return [alarm - quiet + 1 for alarm in alarms] + [abs((monitor.change_row or 0) - quiet)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=1000)
    streams = parser.parse_args().streams
    print("| quiet rows | spread | runs | ours | Jumper | Sleeper/Stayer | MAPIE | start off by |")
    for quiet, spread, runs in [(0, 1.5, 1001), (0, 1 / 1.5, 1001), (LONG, 1.5, 11)]:
        medians = np.median([delays(quiet, spread, seed) for seed in range(runs)], axis=0)
        cells = " | ".join(f"{median:,.0f}" for median in medians)
        print(f"| {quiet:,} | {spread:.2f} | {runs} | {cells} |", flush=True)
    false_alarms(streams)


if __name__ == "__main__":
    main()
