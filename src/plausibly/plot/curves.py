"""Curves that compare measures of uncertainty."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.numbers import as_finite
from plausibly.evaluate import RejectionCurve
from plausibly.evaluate.comparison import standard_error
from plausibly.plot.canvas import Axes, as_text, canvas, in_percent, legend, line_styles


def _legend_of_measures(ax: Axes, entries: list[tuple[Any, str]]) -> None:
    beside = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    legend(ax, entries, **beside if len(entries) > 8 else {"loc": "best"})


def rejection_curves(
    curves: Mapping[str, RejectionCurve] | RejectionCurve, *, ax: Axes | None = None
) -> Axes:
    """Draw accuracy against the share of rows rejected, with each curve's area in the legend.

    >>> curve = plausibly.evaluate.rejection_curve([0.1, 0.9], [True, False])
    >>> rejection_curves({"margin": curve}).get_legend().get_texts()[0].get_text()
    'margin (area 75.00%)'
    """
    named = curves if isinstance(curves, Mapping) else {"uncertainty": curves}
    if not all(isinstance(curve, RejectionCurve) for curve in named.values()):
        raise InputError("Pass results of evaluate.rejection_curve, as {name: curve}.")
    ax = canvas(
        ax, xlabel="rows set aside, the most uncertain first", ylabel="accuracy of the rest"
    )
    entries = []
    for (name, curve), style in zip(named.items(), line_styles(), strict=False):
        rejected, accuracy = to_numpy(curve.rejected), to_numpy(curve.accuracy)
        drawn = np.linspace(0, accuracy.size - 1, min(accuracy.size, 1000)).round().astype(int)
        (line,) = ax.plot(rejected[drawn], accuracy[drawn], **style)
        entries.append((line, f"{as_text(name, 32)} (area {curve.area:.2%})"))
    ax.set_xlim(0, 1)
    in_percent(ax.xaxis, ax.yaxis)
    _legend_of_measures(ax, entries)
    return ax


def learning_curves(
    label_counts: Any, accuracies: Mapping[str, Any], *, ax: Axes | None = None
) -> Axes:
    """Draw mean accuracy against the number of labels, shaded by one standard error over seeds.

    Parameters
    ----------
    label_counts
        The number of labelled rows at each step.
    accuracies
        For each measure, an array of shape (seeds, steps), or (steps,) for a single run.

    Examples
    --------
    >>> ax = learning_curves([10, 20], {"random": [[0.5, 0.7], [0.7, 0.8]]})
    >>> ax.lines[0].get_ydata()
    array([0.6 , 0.75])
    """
    counts = to_numpy(as_finite(label_counts, "label_counts"))
    tables = {}
    for name, values in accuracies.items():
        tables[name] = runs = np.atleast_2d(to_numpy(as_finite(values, f"accuracies[{name!r}]")))
        if runs.shape[1:] != counts.shape or runs.size == 0:
            raise InputError(
                f"accuracies[{name!r}] has shape {runs.shape}. Pass (seeds, steps), with a step "
                f"for each of the {counts.size} label counts."
            )
    ax = canvas(ax, xlabel="labelled rows", ylabel="accuracy")
    entries = []
    for (name, runs), style in zip(tables.items(), line_styles(), strict=False):
        mean = runs.mean(axis=0)
        entries.append((ax.plot(counts, mean, **style)[0], as_text(name, 32)))
        if len(runs) > 1:
            error = standard_error(runs, axis=0)
            ax.fill_between(
                counts, mean - error, mean + error, color=style["color"], alpha=0.15, linewidth=0
            )
    in_percent(ax.yaxis)
    _legend_of_measures(ax, entries)
    return ax
