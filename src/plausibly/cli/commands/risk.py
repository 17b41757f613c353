"""``plausibly risk``."""

from pathlib import Path
from typing import Literal

import plausibly
from plausibly._inputs.errors import InputError
from plausibly.cli.columns.classes import by_options, spelled
from plausibly.cli.columns.labelled import Labelled
from plausibly.cli.columns.layout import ClassLayout
from plausibly.cli.columns.options import Columns, Several
from plausibly.cli.options import Output, TablePath
from plausibly.cli.paths import check_output
from plausibly.cli.promises.label_sets import LabelsLayout
from plausibly.cli.saved_model import save_model
from plausibly.cli.tables.opening import open_table
from plausibly.cli.tables.options import AS_FOUND, Reading
from plausibly.cli.terminal import count, say
from plausibly.cli.wording import naming_lines


def risk(
    table: TablePath = Path("-"),
    /,
    *,
    output: Output,
    classes: Several,
    label: str = "label",
    probability: str | None = None,
    loss: Literal["recall", "miss", "precision"] = "recall",
    logits: bool = False,
    reading: Reading = AS_FOUND,
) -> None:
    """Calibrate a model that gives several labels to a row, for sets with a guaranteed recall.

    Give the level to predict and evaluate: --alpha for the loss on average, and --delta as well for
    a promise with high probability.

    Parameters
    ----------
    output
        The calibration file to write.
    classes
        The column of each label's probability: a list (joy,fear), a pattern ('p_*') or a range.
    label
        The column that lists each row's true labels, or a pattern ('is_*') for columns of 1 and 0.
    probability
        The only column of outputs, with lists in the order of --classes.
    loss
        The share of a row's true labels that are dropped, whether any is, or the share of kept
        labels that are false. The last needs --delta.
    logits
        The outputs are logits.
    """
    check_output(output, [table])
    columns = Columns(classes=classes, probability=probability)
    with open_table(table, reading) as source:
        found = spelled(by_options(ClassLayout(source, logits=logits), columns, ()), ())
        if found.is_binary:
            raise InputError("That is one probability for each row. Use the command threshold.")
        layout = LabelsLayout(source, found.outputs, classes=found.classes, listed=found.listed)
        data = Labelled.of(layout.with_truth((), label))
    with naming_lines(data.rows.place):
        calibration = plausibly.calibrate_risk(
            data.outputs, data.truth, loss=loss, classes=found.classes, logits=logits
        )
    save_model(calibration, data, output)
    say(f"Calibrated on {count(calibration.size, 'row')}. Wrote {output}.")
