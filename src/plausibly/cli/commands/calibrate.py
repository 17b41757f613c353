"""``plausibly calibrate``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from cyclopts import Parameter

import plausibly
from plausibly.cli.columns.options import NO_COLUMNS, NO_TRUTH, Columns, Truth
from plausibly.cli.commands.labelled import read_fresh
from plausibly.cli.commands.options import (
    METHOD,
    USUAL_SCORING,
    Output,
    Scoring,
    Seed,
    TablePath,
    given,
    refuse,
)
from plausibly.cli.model import save_model
from plausibly.cli.paths import check_output
from plausibly.cli.tables.opening import open_table
from plausibly.cli.tables.options import AS_FOUND, Reading
from plausibly.cli.terminal import count, say
from plausibly.cli.wording import naming_lines


@Parameter(name="*", group=METHOD)
@dataclass(frozen=True, kw_only=True)
class Ranking:
    """How scores become p-values.

    Parameters
    ----------
    by_class
        Guarantee coverage within each true class.
    smooth
        Break ties at random.
    consonance
        Raise a row's best p-value to 1 (stretch, the default), or divide by it (rescale).
    """

    by_class: bool = False
    smooth: bool = False
    consonance: Literal["stretch", "rescale"] | None = None


USUAL_RANKING = Ranking()


def calibrate(
    table: TablePath = Path("-"),
    /,
    *,
    output: Output,
    truth: Truth = NO_TRUTH,
    columns: Columns = NO_COLUMNS,
    scoring: Scoring = USUAL_SCORING,
    ranking: Ranking = USUAL_RANKING,
    seed: Seed = None,
    reading: Reading = AS_FOUND,
) -> None:
    """Calibrate on a model's outputs for labelled rows that it was not trained on.

    Pass --label for classification, or --target for regression.

    Parameters
    ----------
    output
        The calibration file to write.
    """
    check_output(output, [table])
    scoring.check_seed(seed)
    with open_table(table, reading) as source:
        data = read_fresh(source, truth, columns, scoring)
    options = given(ranking, "by_class", "smooth", "consonance")
    calibration: Any
    with naming_lines(data.rows.place):
        if data.layout.classes is None:
            refuse(options.keys() - {"smooth"}, "regression")
            options |= {"score": scoring.for_regression()} | data.conditions
            calibration = plausibly.calibrate_regression(data.outputs, data.truth, **options)
        else:
            options |= scoring.for_classes() | data.conditions
            calibration = plausibly.calibrate(
                data.outputs, data.truth, classes=data.layout.classes, rng=seed, **options
            )
    save_model(calibration, output, data.layout.names(), data.fingerprint)
    say(f"Calibrated on {count(calibration.size, 'row')}. Wrote {output}.")
