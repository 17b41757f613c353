"""What the figures share: axes, colours, and names drawn as plain text."""

import re
from collections.abc import Iterable, Iterator
from itertools import cycle, product
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from plausibly._inputs.errors import InputError
from plausibly.prediction.base import Prediction

if TYPE_CHECKING:
    from matplotlib.axes import Axes
else:
    Axes: TypeAlias = Any

Rows = TypeVar("Rows", bound=Prediction)

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
BLUE, RED, GRAY, INK = "#0072B2", "#D55E00", "#B8BEC4", "#30363D"
PALETTE = (BLUE, RED, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", INK)


def canvas(ax: Axes | None, **labels: str) -> Axes:
    """Return the axes to draw on, making a figure if there are none, with these axis labels."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(6.4, 4), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.set(**labels)
    return ax


def shortened(text: str, width: int) -> str:
    """Cut the middle out of a long name, since such names often differ only at one end."""
    return text if len(text) <= width else f"{text[: width // 2]}…{text[-((width - 1) // 2) :]}"


def as_text(name: object, width: int = 24) -> str:
    r"""Return a name on one short line, with no dollar sign that Matplotlib would read as TeX.

    >>> print(as_text("$5 to $10"), as_text("a very long name", 8))
    \$5 to \$10 a ve…ame
    """
    # A control character has no glyph, and would make an SVG file unreadable.
    text = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", str(name)).split())
    return shortened(text, width).replace("$", r"\$")


def percent(share: float, *, against: Iterable[float] = ()) -> str:
    """Write a share with one decimal, or as many more as tell it from 0, 1 and the other values.

    >>> percent(0.9), percent(0.99996), percent(0.8999, against=[0.9])
    ('90.0%', '99.996%', '89.99%')
    """
    others = [other for other in (0, 1, *against) if other != share]
    for digits in range(1, 7):
        if all(f"{share:.{digits}%}" != f"{other:.{digits}%}" for other in others):
            break
    return f"{share:.{digits}%}"


def line_styles() -> Iterator[dict[str, Any]]:
    """Yield a different colour and dash for each of up to 28 lines."""
    styles = product(["-", "--", ":", "-."], PALETTE)
    return cycle({"linestyle": dash, "color": color} for dash, color in styles)


def legend(ax: Axes, entries: Iterable[tuple[Any, str]], **options: Any) -> None:
    """Draw a legend of artists and their labels, which may begin with an underscore."""
    if pairs := list(entries):
        artists, labels = zip(*pairs, strict=True)
        ax.legend(artists, labels, frameon=False, fontsize="small", **options)


def in_percent(*axes: Any) -> None:
    """Write the shares along these axes as percentages."""
    for axis in axes:
        axis.set_major_formatter(lambda share, position: f"{100 * share:.4g}%")


def window(*landmarks: ArrayLike, margin: float) -> tuple[float, float]:
    """Return limits that hold every finite landmark."""
    values = np.concatenate([np.ravel(part) for part in landmarks]).astype(np.float64)
    finite = values[np.isfinite(values)]
    low, high = finite.min(), finite.max()
    extent = (high - low) or abs(high) or 1.0
    return low - margin * extent, high + margin * extent


def one_row(prediction: Rows, row: int | tuple[int, ...]) -> Rows:
    """Return the prediction for one row. That of a single row is returned as it is."""
    try:
        chosen = prediction[row] if prediction.shape else prediction
    except IndexError:
        chosen = prediction
    if chosen.shape:
        raise InputError(f"row={row!r} is not one row of a batch of shape {prediction.shape}.")
    return chosen
