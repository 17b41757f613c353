"""The rows of a table that belong together, as the tokens of a sentence do."""

from typing import Any

import numpy as np

from plausibly.cli.columns.labelled import Labelled


def unit_codes(data: Labelled, name: str, option: str) -> np.ndarray:
    """Return a number for each row, which is the same where the named column is."""
    return data.rows.distinct(data.rows.table.column(name, option))[1]


def unit_batches(data: Labelled, name: str) -> tuple[list[dict[str, Any]], np.ndarray]:
    """Return a batch for the units of each length, which needs no padding, and their rows."""
    units = unit_codes(data, name, "--joint")
    lengths = np.bincount(units)[units]
    order = np.lexsort((units, lengths))
    batches = []
    for rows in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
        rows = rows.reshape(-1, lengths[rows[0]])
        batch = {"probs": data.outputs[rows].reshape(*rows.shape, -1), "labels": data.truth[rows]}
        for role, values in data.conditions.items():
            if (differs := values[rows] != values[rows[:, :1]]).any():
                column = (data.layout.group if role == "groups" else data.layout.weight)[0]
                fault = f"it differs from an earlier row of this {name!r}. Give a unit one value."
                raise data.rows.refuse(int(rows[differs][0]), column, fault)
            batch[role] = values[rows[:, 0]]
        batches.append(batch)
    return batches, order
