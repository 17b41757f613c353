"""Stated chances against what happened."""

from collections.abc import Mapping

from plausibly._inputs.errors import InputError
from plausibly.evaluate import Reliability
from plausibly.plot.canvas import GRAY, Axes, as_text, canvas, in_percent, legend, line_styles


def reliability_diagram(
    curves: Mapping[str, Reliability] | Reliability, *, ax: Axes | None = None
) -> Axes:
    """Draw each bin's observed share against its stated chance, with a 95% interval.

    Calibrated probabilities lie on the diagonal. The legend gives each calibration error.

    >>> curve = plausibly.evaluate.reliability([0.2] * 5 + [0.9] * 5, [0] * 4 + [1] * 6)
    >>> reliability_diagram({"model": curve}).get_legend().get_texts()[0].get_text()
    'model (error 5.0%)'
    """
    named = curves if isinstance(curves, Mapping) else {"probabilities": curves}
    if not named or not all(isinstance(curve, Reliability) for curve in named.values()):
        raise InputError("Pass results of evaluate.reliability, as {name: curve}.")
    binary = all(curve.binary for curve in named.values())
    event = "the second class" if binary else "a right answer"
    ax = canvas(ax, xlabel=f"stated chance of {event}", ylabel="how often it happened")
    entries = []
    for (name, curve), style in zip(named.items(), line_styles(), strict=False):
        (line,) = ax.plot(curve.stated, curve.observed, marker="o", markersize=4, **style)
        ax.vlines(curve.stated, *curve.interval(0.05), color=style["color"], alpha=0.4)
        entries.append((line, f"{as_text(name, 32)} (error {curve.error:.1%})"))
    low = min(min(curve.stated[0], curve.observed.min()) for curve in named.values())
    high = max(max(curve.stated[-1], curve.observed.max()) for curve in named.values())
    ax.plot([low, high], [low, high], color=GRAY, linewidth=1, zorder=0)
    in_percent(ax.xaxis, ax.yaxis)
    legend(ax, entries, loc="upper left")
    return ax
