"""Whether regions cover as promised, and how large they are."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from plausibly import evaluate
from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.types import Names
from plausibly.evaluate.arguments import require_prediction, require_rows
from plausibly.evaluate.writing import number
from plausibly.plot.canvas import (
    BLUE,
    GRAY,
    INK,
    RED,
    Axes,
    as_text,
    canvas,
    in_percent,
    legend,
    percent,
)
from plausibly.prediction.base import Prediction

Part: TypeAlias = Literal["class", "group", "size"]
MOST_NAMES = 20


def coverage_curve(
    prediction: Prediction,
    truth: Names,
    alphas: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw coverage against alpha, with the band that chance allows around ``1 - alpha``.

    The options are those of `evaluate.coverage_curve`.

    >>> prediction = plausibly.calibrate_regression(np.zeros(99), np.arange(99)).predict([0] * 100)
    >>> coverage_curve(prediction, np.arange(100)).get_ylabel()
    'coverage'
    """
    curve = evaluate.coverage_curve(prediction, truth, alphas, **options)
    order = np.argsort(curve.alphas)
    levels = curve.alphas[order]
    ax = canvas(ax, xlabel="allowed error rate, α", ylabel="coverage")  # noqa: RUF001
    chance = ax.fill_between(
        levels, curve.low[order], curve.high[order], color=GRAY, alpha=0.6, linewidth=0
    )
    (promise,) = ax.plot(levels, 1 - levels, color=INK, linestyle="--", linewidth=0.8)
    (observed,) = ax.plot(levels, curve.coverage[order], ".-", color=BLUE, markersize=4)
    entries = [(observed, "observed"), (promise, "promised"), (chance, "range of chance")]
    if (curve.raw_coverage < curve.coverage).any():
        (raw,) = ax.plot(levels, curve.raw_coverage[order], color=BLUE, linewidth=0.8)
        entries.insert(1, (raw, "observed, if empty answers are allowed"))
    in_percent(ax.xaxis, ax.yaxis)
    legend(ax, entries, loc="lower left")
    return ax


def coverage_by(
    summary: evaluate.Coverage, part: Part = "class", *, ax: Axes | None = None
) -> Axes:
    """Draw the coverage of each "class", "group" or "size", with the band that chance allows.

    Classes and groups are sorted by coverage. Past 20, only the worst under-covered are named.

    >>> summary = plausibly.evaluate.set_coverage([[True, False]] * 2, [0, 1], 0.1)
    >>> [name.get_text() for name in coverage_by(summary, "class").get_xticklabels()]
    ['1', '0']
    """
    if not isinstance(summary, evaluate.Coverage):
        raise InputError("coverage_by draws a summary. Pass the result of evaluate.coverage.")
    tables = {"class": summary.by_class, "group": summary.by_group, "size": summary.by_size}
    if (table := tables.get(part)) is None:
        present = " or ".join(repr(name) for name, one in tables.items() if one is not None)
        raise InputError(f"This summary has no table by {part!r}. Choose {present}.")
    order = np.arange(len(table)) if part == "size" else np.argsort(table.coverage, kind="stable")
    observed, low, high = table.coverage[order], table.low[order], table.high[order]
    short, named = observed < low, len(table) <= MOST_NAMES
    counted = part == "size" and summary.by_class is not None and not named
    places = np.array(table.names) if counted else np.arange(1, len(table) + 1)

    label = f"{part}, in order of coverage" if not named and part != "size" else part
    ax = canvas(ax, xlabel=label, ylabel="coverage")
    if named or counted:
        chance: Any = ax.bar(places, high - low, 0.6 if named else 1, low, color=GRAY, alpha=0.6)
    else:
        edges = np.arange(len(table) + 1) + 0.5
        chance = ax.stairs(high, edges, baseline=low, fill=True, color=GRAY, alpha=0.6)
    ax.use_sticky_edges = False
    promise = ax.axhline(1 - summary.alpha, color=INK, linestyle="--", linewidth=0.8)
    entries = [(promise, "target"), (chance, "range of chance")]
    size = 6 if named else 3.5
    ax.plot(places[~short], observed[~short], "o", color=BLUE, markersize=size)
    if short.any():
        (marks,) = ax.plot(places[short], observed[short], "v", color=RED, markersize=size + 1)
        entries.append((marks, f"under-covered: {short.sum()} of {len(table)}"))
    if named:
        names = [as_text(table.names[line], 18) for line in order]
        slanted = len(names) * max(map(len, names)) > 55
        slant: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        ax.set_xticks(places, names, **slant)
    elif short.any() and not counted:
        worst = [
            f"{as_text(table.names[line])}: {table.coverage[line]:.0%}" for line in order[short][:6]
        ]
        if short.sum() > 6:
            worst.append(f"and {short.sum() - 6} more")
        box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8}
        place: Any = {"transform": ax.transAxes, "ha": "right", "va": "bottom"}
        ax.text(0.98, 0.03, "\n".join(worst), color=RED, size="small", bbox=box, **place)
    in_percent(ax.yaxis)
    legend(ax, entries, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)
    return ax


def set_sizes(prediction: Prediction, alpha: float = 0.1, *, ax: Axes | None = None) -> Axes:
    """Draw the share of rows with each size of set, or with each width of region.

    >>> prediction = plausibly.ClassPrediction.from_p_values([[0.9, 0.5], [0.9, 0.01]])
    >>> [float(bar.get_height()) for bar in set_sizes(prediction).patches]
    [0.5, 0.5]
    """
    require_prediction(prediction)
    sizes, label = to_numpy(prediction.size(alpha)).reshape(-1), prediction.size_name
    measured = sizes.dtype.kind == "f"
    require_rows(sizes)
    finite = sizes[np.isfinite(sizes)].astype(np.float64)
    if measured:
        # From zero, so that widths which differ only by rounding share a bar.
        counts, edges = np.histogram(finite, 40, (0, 1.1 * finite.max(initial=0) or 1))
        places, width = (edges[1:] + edges[:-1]) / 2, edges[1]
    else:
        counts = np.bincount(sizes)[1:]
        places, width = np.arange(1, counts.size + 1), 0.8 if counts.size < 50 else 1
    ax = canvas(ax, xlabel=label, ylabel="share of rows")
    ax.bar(places, counts / sizes.size, width, color=BLUE, alpha=0.75)
    if finite.size < sizes.size:
        note = f"{percent(1 - finite.size / sizes.size)} unbounded"
        ax.set_ylim(0, None if finite.size else 1)
        ax.text(0.98, 0.96, note, color=RED, transform=ax.transAxes, ha="right", va="top")
    else:
        mean = ax.axvline(finite.mean(), color=INK, linestyle="--", linewidth=0.8)
        legend(ax, [(mean, f"mean {number(finite.mean())}")], loc="best")
    if not measured:
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
        ax.set_xlim(0.4, max(3, counts.size) + 0.6)
    in_percent(ax.yaxis)
    return ax
