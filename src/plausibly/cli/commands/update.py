"""``plausibly update``."""

from pathlib import Path

from plausibly._inputs.errors import InputError
from plausibly.cli.columns.options import NO_COLUMNS, NO_TRUTH, Columns, Truth
from plausibly.cli.options import ModelPath, Output, Seed, TablePath
from plausibly.cli.paths import check_output
from plausibly.cli.saved_model import load_model, save_model
from plausibly.cli.tables.options import AS_FOUND, Reading
from plausibly.cli.terminal import count, say
from plausibly.cli.wording import naming_lines
from plausibly.split.calibration import Calibration


def update(
    model: ModelPath,
    table: TablePath = Path("-"),
    /,
    *,
    output: Output,
    window: int | None = None,
    seed: Seed = None,
    truth: Truth = NO_TRUTH,
    columns: Columns = NO_COLUMNS,
    reading: Reading = AS_FOUND,
) -> None:
    """Add labelled rows to a calibration, as if it had been made from all the rows at once.

    Parameters
    ----------
    output
        The new calibration file to write.
    window
        Keep only this many of the latest rows.
    """
    check_output(output, [model, table])
    saved = load_model(model, seed)
    if not isinstance(saved.calibration, Calibration):
        raise InputError(f"{model} holds no sets or intervals. Make it anew from all the rows.")
    data, options = saved.read(table, reading, truth, columns)
    if saved.was_made_from(data):
        raise InputError(f"{model} holds these rows already. Give it other rows.")
    if options.pop("rng", None) and saved.calibration.score.randomized:
        options["rng"] = seed
    with naming_lines(data.rows.place, calibrated=True):
        calibration = saved.calibration.updated(data.outputs, data.truth, window=window, **options)
    save_model(calibration, data, output)
    say(f"The calibration now has {count(calibration.size, 'row')}. Wrote {output}.")
