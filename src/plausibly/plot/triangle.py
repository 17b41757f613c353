"""Credal sets on the simplex of three outcomes."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.names import preview
from plausibly.credal.real_line import require_finite
from plausibly.plot.canvas import GRAY, INK, Axes, as_text, canvas, legend, line_styles

CORNERS = np.array([[0.5, np.sqrt(3) / 2], [0, 0], [1, 0]])
MOST_SETS = 28


def outline(credal_set: Any, sides: int = 720) -> np.ndarray:
    """Return the polygon, in the plane of the figure, that the supporting lines of one set cut out.

    The upper expectation of the corners' positions along a direction is how far the set reaches in
    it, so this serves every kind of set. The directions of the six events are among those taken;
    an edge in any other direction is off by at most 0.3% of its length.
    """
    angles = 2 * np.pi * np.arange(sides) / sides
    directions = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    reach = to_numpy(credal_set.upper_expectation(directions @ CORNERS.T))
    lines = np.stack([directions, np.roll(directions, -1, axis=0)], axis=1)
    return np.linalg.solve(lines, np.stack([reach, np.roll(reach, -1)], axis=1)[..., None])[..., 0]


def simplex(
    credal_sets: Any, *, labels: Sequence[Any] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw credal sets over three outcomes. Each corner is certainty of one outcome.

    Parameters
    ----------
    credal_sets
        A credal set of any kind, a batch of them such as ``prediction[:3].credal_set``, or a list.
    labels
        A name for each set, for the legend.

    Examples
    --------
    >>> ax = simplex(plausibly.credal.Possibility([1, 0.6, 0.2], outcomes=["a", "b", "c"]))
    >>> len(ax.patches)
    1
    """
    batches = credal_sets if isinstance(credal_sets, list | tuple) else [credal_sets]
    for batch in batches:
        require_finite(batch, "simplex")
    if not all(hasattr(batch, "upper_expectation") for batch in batches):
        raise InputError("simplex draws credal sets. Pass one such as prediction[0].credal_set.")
    if any(hasattr(batch, "compute") for batch in batches):
        raise InputError("These sets are not computed yet. Pass prediction.compute().credal_set.")
    count = sum(prod(batch.shape) for batch in batches)
    if not 0 < count <= MOST_SETS:
        raise InputError(f"There are {count} sets. Select 1 to {MOST_SETS}, as in sets[:3].")
    if labels is not None and len(labels) != count:
        raise InputError(f"There are {len(labels)} labels for {count} sets. Pass one for each.")
    names = list(batches[0].outcomes)
    for batch in batches:
        if len(batch.outcomes) != 3 or list(batch.outcomes) != names:
            raise InputError(
                f"A set has {len(batch.outcomes)} outcomes: {preview(batch.outcomes)}. "
                "Every set needs the same three, in the same order."
            )

    ax = canvas(ax)
    ax.set(aspect="equal", xlim=(-0.08, 1.08), ylim=(-0.1, 0.97))
    ax.set_axis_off()
    for level in (0.2, 0.4, 0.6, 0.8):
        for corner in range(3):
            ends = level * CORNERS[corner] + (1 - level) * np.delete(CORNERS, corner, axis=0)
            ax.plot(*ends.T, color=GRAY, linewidth=0.4, zorder=0)
    ax.plot(*CORNERS[[0, 1, 2, 0]].T, color=INK, linewidth=1, zorder=0)
    for (x, y), name in zip(CORNERS, names, strict=True):
        ax.text(x, y + (0.05 if y else -0.06), as_text(name), ha="center", va="center")
    shapes = []
    sets = [batch[index] for batch in batches for index in np.ndindex(batch.shape)]
    for one, style in zip(sets, line_styles(), strict=False):
        points, color = outline(one), style["color"]
        shapes += ax.fill(
            *points.T, facecolor=(color, 0.25), edgecolor=color, linestyle=style["linestyle"]
        )
        if np.ptp(points, axis=0).max() < 0.02:
            ax.plot(*points.mean(axis=0), "o", color=color, markersize=4)
    if labels is not None:
        legend(
            ax,
            zip(shapes, map(as_text, labels), strict=True),
            loc="upper left",
            bbox_to_anchor=(0.72, 1),
        )
    return ax
