"""The parts of the report that say whether coverage held, overall and for whom."""

import numpy as np

from plausibly.evaluate import Breakdown, Coverage
from plausibly.evaluate.summary import number
from plausibly.plot.markup import (
    Markup,
    counted,
    join,
    name_list,
    name_tag,
    percent,
    table,
    tag,
)

OPEN_LINES, MOST_LINES = 10, 1000
PLURALS = {"class": "classes", "group": "groups"}


def _promise(summary: Coverage) -> str:
    return f"{100 * (1 - summary.alpha):.10g}%"


def verdict(summary: Coverage, answer: str) -> Markup:
    """Say whether the guarantee held, and what qualifies that."""
    low, high = summary.band
    observed = percent(summary.coverage, against=summary.band)
    limits = [percent(limit, against=[summary.coverage]) for limit in summary.band]
    notes = [
        f"The truth was in the {answer} for {observed} of {counted(summary.rows, 'row', 'rows')}; "
        f"the promise is at least {_promise(summary)} on average. Chance alone gives anything from "
        f"{limits[0]} to {limits[1]}."
    ]
    if not summary.held:
        notes.append(
            "A shortfall this large is very unlikely to be chance. Usually the new rows differ "
            "from the calibration rows, the model has changed, or it was calibrated on its "
            "training rows. Calibrate again on recent rows that the model has not seen."
        )
    elif low == 1:
        notes.append(
            f"There were too few calibration rows for this level, so every {answer} holds every "
            "possible answer. Label more rows, or promise less."
        )
    elif 1 - low > 2 * summary.alpha:
        notes.append(
            "This is a weak check: with so few rows, twice the allowed error rate could pass it."
        )
    elif summary.coverage < 1 - summary.alpha:
        notes.append("Falling this little short of the promise can be ordinary luck.")
    elif summary.coverage > high:
        notes.append(
            "Doing better than promised is no fault. It is usual when the model's best guess, "
            f"which every {answer} keeps, is often right, or when scores are tied."
        )
    for part, lines in [("class", summary.by_class), ("group", summary.by_group)]:
        if lines is not None and (short := len(lines.undercovered)):
            some = counted(short, part, PLURALS[part])
            notes.append(f"Coverage falls short for {some} of {len(lines):,}; see below.")
    heading = tag("h2", "The guarantee held" if summary.held else "The guarantee did not hold")
    kind = "verdict" if summary.held else "verdict failed"
    return tag("section", heading, *(tag("p", note) for note in notes), class_=kind)


def tiles(summary: Coverage, others: dict[str, str]) -> Markup:
    """Show the headline figures."""
    figures = {
        "coverage: how often the truth was inside": percent(summary.coverage, against=summary.band),
        "coverage promised": _promise(summary),
    }
    cards = (tag("div", tag("b", value), name) for name, value in (figures | others).items())
    return tag("div", *cards, class_="tiles")


def _gauge(observed: float, low: float, high: float, start: float) -> Markup:
    def length(share: float) -> str:
        return f"{100 * share / (1 - start):.1f}%"

    chance = tag("span", style=f"left:{length(low - start)};width:{length(high - low)}")
    dot = tag(
        "span",
        class_="dot alarm" if observed < low else "dot",
        style=f"left:{length(observed - start)}",
    )
    return tag("div", chance, dot, class_="gauge")


def _table(lines: Breakdown, chosen: list[int], part: str) -> Markup:
    start = min(0.99, lines.coverage.min(), lines.low.min())
    cells = []
    for line in chosen:
        observed, low, high = lines.coverage[line], lines.low[line], lines.high[line]
        share = percent(observed, against=[low])
        cells.append(
            [
                name_tag(lines.names[line]),
                f"{lines.rows[line]:,}",
                number(lines.mean_size[line]),
                tag("span", f"▼ {share}", class_="alarm") if observed < low else share,
                f"{percent(low, against=[observed])} to {percent(high)}",
                _gauge(observed, low, high, start),
            ]
        )
    return table([part.capitalize(), "Rows", "Mean size", "Coverage", "Range of chance", ""], cells)


def parts(lines: Breakdown | None, part: str, promised: bool) -> Markup:
    """Name the under-covered classes or groups. ``promised`` is whether each has a guarantee."""
    if lines is None:
        return join()
    short, several = lines.undercovered, PLURALS[part]
    if not short:
        finding = join(
            tag("b", "None that these rows can show. "),
            f"Some {several} always fall a little short by luck. The ranges allow for that, and "
            f"for looking at {counted(len(lines), part, several)} at once. They are wide where "
            "rows are few.",
        )
    else:
        finding = join(
            tag("b", f"{len(short):,} of {len(lines):,}: ", name_list(short), ". "),
            "The shortfall, marked ▼, is more than luck explains, even allowing for the number "
            f"of {several} tested. ",
            f"Each {part} was promised its own coverage, so these rows probably differ from "
            "those used for calibration."
            if promised
            else f"The guarantee is for all rows together, not for each {part}. To extend it, "
            f"calibrate by {part}.",
        )
    order = lines.order.tolist()
    first = len(order) if len(order) <= OPEN_LINES + 2 else OPEN_LINES
    section = join(
        tag("h2", f"Which {several} are under-covered?"),
        tag("p", finding),
        _table(lines, order[:first], part),
    )
    if rest := order[first:MOST_LINES]:
        label = f"The {'other' if len(order) <= MOST_LINES else 'next'} {len(rest):,} {several}"
        section = join(section, tag("details", tag("summary", label), _table(lines, rest, part)))
    return section


def sizes(summary: Coverage, answer: str) -> Markup:
    """Tabulate coverage by the size of the region, joining neighbours in a long list of sizes."""
    lines = summary.by_size
    starts = np.arange(len(lines))
    if len(lines) > OPEN_LINES:
        tenth = 10 * (np.cumsum(lines.rows) - lines.rows) // summary.rows
        starts = np.unique(tenth, return_index=True)[1]
    cells = []
    for part in np.split(np.arange(len(lines)), starts[1:]):
        rows, first, last = lines.rows[part].sum(), lines.names[part[0]], lines.names[part[-1]]
        covered = round(lines.rows[part] @ lines.coverage[part])
        name = first if len(part) == 1 else f"{first} to {last}"
        cells.append([name, f"{rows:,}", percent(rows / summary.rows), percent(covered / rows)])
    return table([f"Size of the {answer}", "Rows", "Share of all", "Coverage"], cells)


def method(summary: Coverage) -> str:
    """State what the ranges of chance allow for."""
    size = summary.calibration_size
    luck = (
        "these rows only, as the number of calibration rows was not given"
        if size is None
        else f"both these rows and the {counted(size, 'calibration row', 'calibration rows')}"
    )
    return (
        f"Each range of chance is a {100 * summary.confidence:g}% range, widened in a table to "
        f"hold for all its lines at once. It allows for the luck of the draw in {luck}."
    )
