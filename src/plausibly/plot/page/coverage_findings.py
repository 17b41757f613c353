"""What the report says of any prediction: coverage by class, group, size and level."""

import numpy as np

from plausibly.plot.diagnostics import coverage_curve, set_sizes
from plausibly.plot.page.evidence import Evidence, embedded


def by_class(evidence: Evidence) -> dict[str, object]:
    """Return the table of classes, and whether each was promised its own coverage."""
    promised = evidence.basis.class_names is not None
    return {"lines": evidence.summary.by_class, "part": "class", "promised": promised}


def by_group(evidence: Evidence) -> dict[str, object]:
    """Return the table of groups, and whether each was promised its own coverage."""
    lines = evidence.summary.by_group
    known = set(map(str, evidence.basis.group_names or ()))
    promised = lines is not None and not known.isdisjoint(map(str, lines.names))
    return {"lines": lines, "part": "group", "promised": promised}


def sizes(evidence: Evidence) -> dict[str, object]:
    """Tabulate coverage by the size of the region, joining neighbours in a long list of sizes."""
    summary, lines = evidence.summary, evidence.summary.by_size
    starts = np.arange(len(lines))
    if len(lines) > 10:
        tenth = 10 * (np.cumsum(lines.rows) - lines.rows) // summary.rows
        starts = np.unique(tenth, return_index=True)[1]
    table = []
    for part in np.split(np.arange(len(lines)), starts[1:]):
        first, last = lines.names[part[0]], lines.names[part[-1]]
        name = first if len(part) == 1 else f"{first} to {last}"
        table.append((name, lines.rows[part].sum(), round(lines.rows[part] @ lines.coverage[part])))
    figure = embedded(lambda ax: set_sizes(evidence.prediction, summary.alpha, ax=ax))
    return {"lines": table, "figure": figure}


def levels(evidence: Evidence) -> dict[str, object]:
    """Draw the coverage at other levels."""
    prediction, truth, noise = evidence.prediction, evidence.truth, evidence.noise
    return {"figure": embedded(lambda ax: coverage_curve(prediction, truth, ax=ax, **noise))}
