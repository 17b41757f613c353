"""HTML in which every string is escaped unless this module built it."""

import base64
import io
import threading
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

from plausibly.plot.canvas import Axes, shortened

LONGEST_NAME = 80

# Matplotlib's style is global, so two threads that set and restore it must take turns.
_STYLE = threading.Lock()


class Markup(str):
    """Finished HTML."""


def join(*parts: Any) -> Markup:
    """Concatenate markup and text."""
    return Markup(
        "".join(part if isinstance(part, Markup) else escape(str(part)) for part in parts)
    )


def tag(name: str, *children: Any, **attributes: Any) -> Markup:
    """Return an element. A trailing underscore is dropped from an attribute's name.

    >>> tag("p", "<b>", tag("i", "&"), class_='"')
    '<p class="&quot;">&lt;b&gt;<i>&amp;</i></p>'
    """
    pairs = (f' {key.rstrip("_")}="{escape(str(value))}"' for key, value in attributes.items())
    closing = "" if name == "img" else f"{join(*children)}</{name}>"
    return Markup(f"<{name}{''.join(pairs)}>{closing}")


def name_tag(name: Any) -> Markup:
    """Return a user's name for something, isolated so that its direction cannot reorder others.

    A long one is shortened, and shows in full under the pointer.
    """
    text = str(name)
    if len(text) <= LONGEST_NAME:
        return tag("bdi", text)
    return tag("bdi", shortened(text, LONGEST_NAME), title=text)


def name_list(names: list[Any], most: int = 5) -> Markup:
    """List a few names, and count the rest."""
    parts = [part for name in names[:most] for part in (", ", name_tag(name))][1:]
    return join(*parts, f" and {len(names) - most:,} more" if len(names) > most else "")


def table(
    header: Iterable[str], lines: Iterable[Iterable[Any]], *, kind: str = "numbers"
) -> Markup:
    """Return a table that scrolls sideways on a narrow screen."""
    head = tag("thead", tag("tr", *(tag("th", title, scope="col") for title in header)))
    body = tag("tbody", *(tag("tr", *(tag("td", cell) for cell in line)) for line in lines))
    return tag("div", tag("table", head, body, class_=kind), class_="scroll")


def figure(draw: Callable[[Axes], object], description: str, caption: str) -> Markup:
    """Return a figure as an embedded image. It leaves pyplot and the user's style alone."""
    from matplotlib import style
    from matplotlib.figure import Figure

    drawing = io.BytesIO()
    with _STYLE, style.context(["default", {"svg.hashsalt": "plausibly"}]):
        sheet = Figure(figsize=(6.4, 3), layout="constrained")
        draw(sheet.add_subplot())
        sheet.savefig(drawing, format="svg", metadata={"Date": None})
    source = "data:image/svg+xml;base64," + base64.b64encode(drawing.getvalue()).decode()
    return tag("figure", tag("img", src=source, alt=description), tag("figcaption", caption))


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


def counted(count: int, one: str, several: str) -> str:
    """Write a count with its noun."""
    return f"{count:,} {one if count == 1 else several}"
