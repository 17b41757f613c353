"""``plausibly abstain``."""

from pathlib import Path

from plausibly._inputs.errors import InputError
from plausibly._inputs.numbers import check_alpha
from plausibly.cli.columns.options import NO_COLUMNS, NO_TRUTH, Columns, Truth
from plausibly.cli.options import ModelPath, Output, Seed, TablePath
from plausibly.cli.paths import check_output
from plausibly.cli.saved_model import load_model
from plausibly.cli.tables.options import AS_FOUND, Reading
from plausibly.cli.terminal import say
from plausibly.cli.wording import naming_lines
from plausibly.evaluate import calibrate_abstention
from plausibly.probabilities.calibration import ProbabilityCalibration
from plausibly.split.classification import ClassCalibration


def abstain(
    model: ModelPath,
    table: TablePath = Path("-"),
    /,
    *,
    output: Output,
    error: float,
    delta: float = 0.05,
    seed: Seed = None,
    truth: Truth = NO_TRUTH,
    columns: Columns = NO_COLUMNS,
    reading: Reading = AS_FOUND,
) -> None:
    """Choose which rows to accept so that few of them are wrong, from a second labelled table.

    Neither training nor calibration may have used its rows. With the calibration that this writes,
    predict adds the column `accept`.

    Parameters
    ----------
    output
        The calibration file to write, with the threshold on uncertainty in it.
    error
        The largest share of wrong predictions to allow among the accepted rows.
    delta
        The chance that the table was so unusual that the threshold fails this.
    """
    check_alpha(error, "error"), check_alpha(delta, "delta")
    check_output(output, [model, table])
    saved = load_model(model, seed)
    if not isinstance(saved.calibration, ClassCalibration | ProbabilityCalibration):
        raise InputError(
            f"{model} is for {saved.calibration.kind}, and abstention is for classification."
        )
    data, options = saved.read(table, reading, truth, columns)
    if saved.was_made_from(data):
        raise InputError(
            f"{data.rows.table.name} holds the rows that {model} was calibrated on. The guarantee "
            "needs labelled rows that calibration did not use."
        )
    with naming_lines(data.rows.place, calibrated=True):
        result = calibrate_abstention(
            saved.calibration, data.outputs, data.truth, error=error, delta=delta, **options
        )
    result.save(output)
    if result.acceptance is not None and result.acceptance.threshold >= 0:
        share = result.predict(data.outputs, **options).accept.mean()
        say(
            f"Rows with uncertainty up to {result.acceptance.threshold:.4g} are accepted, which is "
            f"{share:.1%} of these. With {100 * (1 - delta):g}% confidence, at most "
            f"{100 * error:g}% of the accepted rows are wrong, on average."
        )
    say(f"Wrote {output}.")
