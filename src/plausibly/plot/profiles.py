"""One row's p-values, class by class."""

from typing import Any

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.names import encode_labels
from plausibly._inputs.parameters import check_count
from plausibly.evaluate.arguments import require_prediction
from plausibly.plot.canvas import BLUE, GRAY, INK, RED, Axes, as_text, canvas, legend, one_row
from plausibly.prediction.classes import ClassPrediction


def profile(
    prediction: ClassPrediction,
    row: int | tuple[int, ...] = 0,
    alpha: float = 0.1,
    *,
    truth: object = None,
    most: int = 12,
    ax: Axes | None = None,
) -> Axes:
    """Draw one row's p-values in falling order, with the classes of its region in colour.

    The pale extension of a bar is what consonance adds to the raw p-value.

    Parameters
    ----------
    truth
        This row's label, which is marked and always shown.
    most
        How many classes to show. The axis label accounts for the rest.

    Examples
    --------
    >>> prediction = plausibly.ClassPrediction.from_p_values([[0.05, 0.6, 0.2]])
    >>> [name.get_text() for name in profile(prediction).get_yticklabels()]
    ['1', '2', '0']
    """
    require_prediction(prediction)
    if not hasattr(prediction, "classes"):
        raise InputError("profile draws classes. For a real target, use plot.contour.")
    most = check_count(most, "most", 1)
    one = one_row(prediction, row)
    raw, contour = to_numpy(one.p_values), to_numpy(one.contour)
    inside, classes = to_numpy(one.region(alpha)), list(one.classes)
    true: Any = [] if truth is None else encode_labels([np.asarray(truth).item()], classes, "truth")
    order = np.lexsort((to_numpy(one.scores), -contour))
    is_shown = (np.arange(order.size) < most) | np.isin(order, true)
    shown, hidden = order[is_shown], order[~is_shown]

    label = "p-value"
    if hidden.size:
        label += f"\n{hidden.size} more with p ≤ {raw[hidden].max():.3g}"
    if inside[hidden].any():
        label += f", {inside[hidden].sum()} of them in the region"
    ax = canvas(ax, xlabel=label)
    places, colors = np.arange(shown.size), np.where(inside[shown], BLUE, GRAY).tolist()
    pale = ax.barh(places, contour[shown], 0.75, color=colors, alpha=0.25)
    bars = ax.barh(places, raw[shown], 0.75, color=colors)
    level = ax.axvline(alpha, color=RED, linestyle="--", linewidth=1.2)
    for place, column in enumerate(shown):
        # A value stands clear of the level's line.
        end = max(raw[column], alpha)
        ax.text(end + 0.015, place, f"{raw[column]:.3g}", va="center", size="small", color=INK)
    names = [as_text(classes[column]) + (" (true)" if column in true else "") for column in shown]
    ax.set_yticks(places, names)
    ax.set(xlim=(0, 1.12), xticks=np.linspace(0, 1, 6), ylim=(shown.size + 0.3, -0.6))
    ax.tick_params(axis="y", length=0)
    entries = [(bars[0], "in the region"), (level, f"α = {alpha:g}")]  # noqa: RUF001
    if contour[shown[0]] > raw[shown[0]]:
        entries.insert(1, (pale[0], "raised to 1"))
    legend(ax, entries, loc="lower right", borderaxespad=0.1)
    return ax
