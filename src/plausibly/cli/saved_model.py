"""A saved calibration, with what it remembers of the table that it was made from."""

from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import plausibly
from plausibly._inputs.errors import InputError
from plausibly.cli.columns.labelled import Labelled
from plausibly.cli.columns.layout import Layout
from plausibly.cli.columns.options import Columns, Truth, positions
from plausibly.cli.draws import table_generator
from plausibly.cli.tables.opening import open_table
from plausibly.cli.tables.options import Reading
from plausibly.cli.tables.table import Rows, Table
from plausibly.cli.tasks import TASKS
from plausibly.split.calibration import Calibration

PROMISES = {
    "threshold": "flagging:Flagging",
    "review": "flagging:Flagging",
    "risk": "label_sets:LabelSets",
    "screen": "screening:Screening",
}
"""The `Model` for each kind of file that promises something other than coverage."""


@dataclass(frozen=True)
class Model:
    """A calibration, and the seed that it predicts with."""

    calibration: Calibration
    seed: int | None

    @property
    def saved(self) -> dict[str, list[str]]:
        """The names of the columns that played each role at calibration."""
        record = self.calibration.provenance.get("columns")
        # Python code is free to replace the provenance.
        items = record.items() if isinstance(record, dict) else ()
        return {role: list(map(str, names)) for role, names in items if isinstance(names, list)}

    def layout(self, table: Table, columns: Columns, truth: Truth | None = None) -> Layout:
        """Return the columns that options name, or else those with the names seen at calibration.

        Without ``truth`` the table needs no labels, and may have no groups unless calibration had.
        """
        calibration, saved = self.calibration, self.saved
        needs = {
            "scale": getattr(calibration, "scaled", False),
            "group": calibration.group_names is not None or bool(truth and columns.group),
            "weight": calibration.weighted,
        }
        roles: dict[str, Any] = {"group_names": calibration.group_names or ()}
        for role, needed in needs.items():
            if (given := getattr(columns, role)) and not needed:
                raise InputError(
                    f"Calibration had no --{role}. Leave it out, or calibrate with it."
                )
            names = (given or saved.get(role) or role) if needed else None
            roles[role] = positions(table, names, f"--{role}")
        task = TASKS[calibration.kind](truth, columns)
        return task.known_layout(table, calibration, saved, **roles)

    def draws(self, path: Path, layout: Layout, rows: Rows) -> dict[str, Any]:
        """Return the ``rng`` for a table that starts with these rows, if one is needed."""
        if not self.calibration.randomized:
            return {}
        return {"rng": table_generator(self.seed, path, layout, rows)}

    def read(
        self, path: Path, reading: Reading, truth: Truth, columns: Columns
    ) -> tuple[Labelled, dict[str, Any]]:
        """Read a labelled table. Also return the arguments of ``predict`` for its rows."""
        with open_table(path, reading) as table:
            data = Labelled.of(self.layout(table, columns, truth))
        arguments = data.conditions | self.draws(path, data.layout, data.rows)
        if self.calibration.group_names is None:  # They only break results down.
            arguments.pop("groups", None)
        return data, arguments

    def was_made_from(self, data: Labelled) -> bool:
        return data.fingerprint == self.calibration.provenance.get("fingerprint")


def save_model(calibration: Any, data: Labelled, path: Path) -> None:
    """Save a calibration with the names of its table's columns and a digest of the numbers."""
    table = {"columns": data.layout.names(), "fingerprint": data.fingerprint}
    replace(calibration, provenance=calibration.provenance | table).save(path)


def load_model(path: Path, seed: int | None) -> Model:
    """Open a calibration, and make sure that it can predict with this seed."""
    try:
        calibration = plausibly.load(path)
    except InputError as error:
        raise InputError(str(error)) from None  # Its options are Python's, and not the command's.
    if (kind := getattr(calibration, "kind", None)) in PROMISES:
        return resolve_name(f"plausibly.cli.promises.{PROMISES[kind]}")(calibration, seed)
    if not hasattr(calibration, "randomized"):
        raise InputError(f"{path} is the --state of track or monitor. Give a calibration here.")
    if calibration.randomized and seed is None:
        raise InputError("This calibration is smoothed or randomised. Pass --seed, as in --seed 0.")
    return Model(calibration, seed)
