"""One row's Bayesian, conformal and credal regions, under the curves that they are cut from."""

from typing import Any

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError
from plausibly.plot.canvas import (
    BLUE,
    INK,
    PALETTE,
    RED,
    Axes,
    as_text,
    canvas,
    legend,
    one_row,
    window,
)

TRACKS = {"Bayesian": (-0.09, RED), "conformal": (-0.19, BLUE), "credal": (-0.29, PALETTE[2])}
MOST_CLASSES = 20


def three_regions(regions: Any, row: int = 0, *, ax: Axes | None = None) -> Axes:
    """Draw the result of `bayes.compare` for one row. An arrow marks an unbounded end.

    The predictive density is scaled to a height of 1. Of many classes the 20 most probable show.

    >>> model = plausibly.bayes.Normal(prior_scale=1, noise=1).fit([-1, 0, 0.5, 2])
    >>> three_regions(plausibly.bayes.compare(model, alpha=0.25)).get_xlabel()
    'y'
    """
    if not hasattr(regions, "bayes_gap"):
        raise InputError("This figure needs the result of plausibly.bayes.compare.")
    prediction = one_row(regions.prediction, row)
    row = range(len(regions.prediction))[row]
    three = [region[row] for region in (regions.bayes, regions.conformal, regions.credal)]
    X = None if regions.X is None else regions.X[row : row + 1]
    is_class = regions.model.outcome_ == "class"
    ax = canvas(ax, xlabel="class" if is_class else "y")
    draw = _classes if is_class else _numbers
    p_values, density = draw(ax, regions.model, X, prediction, three)
    level = ax.axhline(regions.alpha, color=BLUE, linestyle="--", linewidth=1)
    ax.axhline(0, color=INK, linewidth=0.8)
    heights = [height for height, _ in TRACKS.values()]
    ax.set_yticks([*heights, 0, 0.5, 1], [*TRACKS, "0", "0.5", "1"])
    ax.set_ylim(-0.36, 1.04)
    entries = [
        (density, "predictive, scaled to 1"),
        (p_values, "conformal p-value"),
        (level, f"α = {regions.alpha:g}"),  # noqa: RUF001
    ]
    legend(ax, entries, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)
    return ax


def _scaled(log_density: Any) -> np.ndarray:
    values = to_numpy(log_density).reshape(-1)
    return np.exp(values - values.max())


def _classes(ax: Axes, model: Any, X: Any, prediction: Any, three: list[Any]) -> tuple[Any, Any]:
    density = _scaled(-prediction.scores)
    shown = np.argsort(-density, kind="stable")[:MOST_CLASSES]
    places = np.arange(len(shown))
    for mask, (height, color) in zip(three, TRACKS.values(), strict=True):
        kept = places[to_numpy(mask)[shown]]
        ax.hlines(np.full(len(kept), height), kept - 0.36, kept + 0.36, color=color, linewidth=7)
    names = [as_text(name, 12) for name in prediction.classes[shown].tolist()]
    ax.set_xticks(places, names, rotation=90 if len(shown) > 6 else 0)
    return (
        ax.bar(places + 0.18, to_numpy(prediction.p_values)[shown], 0.36, color=BLUE),
        ax.bar(places - 0.18, density[shown], 0.36, color=RED),
    )


def _numbers(ax: Axes, model: Any, X: Any, prediction: Any, three: list[Any]) -> tuple[Any, Any]:
    whole = model.outcome_ == "count"
    margins = [-0.4, 0.4] if whole else [0, 0]
    pieces = [np.reshape(region.pieces(), (-1, 2)) + margins for region in three]
    limits = window(*pieces, margin=0.25)
    for intervals, (height, color) in zip(pieces, TRACKS.values(), strict=True):
        for ends in intervals:
            visible = np.clip(ends, *limits)
            ax.plot(visible, [height] * 2, "|-", color=color, linewidth=7, solid_capstyle="butt")
            for end, limit, arrow in zip(ends, limits, "<>", strict=True):
                if np.isinf(end):
                    ax.plot(limit, height, arrow, color=color, markersize=13, clip_on=False)
    grid = np.linspace(*limits, 401)
    grid = np.unique(np.round(grid)) if whole else grid
    ax.set_xlim(limits)
    ax.locator_params(axis="x", integer=whole)
    line = "o-" if whole and len(grid) < 60 else "-"
    return (
        ax.plot(grid, to_numpy(prediction.p_value(grid)), line, color=BLUE, markersize=4)[0],
        ax.plot(grid, _scaled(model.log_density(X, grid[None])), line, color=RED, markersize=4)[0],
    )
