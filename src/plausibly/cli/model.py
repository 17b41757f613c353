"""A saved calibration, as the commands see it. No other file of theirs looks inside one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

import plausibly
from plausibly._inputs.errors import InputError
from plausibly.scores import Quantile


@dataclass(frozen=True)
class ClassOutputs:
    """What a classifier gives. If ``binary``, that is one number, for the second class."""

    classes: Sequence[object]
    binary: bool
    logits: bool


@dataclass(frozen=True)
class RealOutputs:
    """What a regression model gives for each target: a value, or a low and a high quantile."""

    targets: Sequence[str]
    quantiles: bool


@dataclass(frozen=True)
class Model:
    """A calibration, and what it needs of a table.

    Attributes
    ----------
    columns, fingerprint
        Each role's column names, and a digest of the numbers, if ``plausibly calibrate`` made it.
    """

    calibration: Any
    outputs: ClassOutputs | RealOutputs
    scaled: bool
    weighted: bool
    randomized: bool
    by_class: bool
    group_names: Sequence[object] | None
    columns: Mapping[str, Sequence[str]]
    fingerprint: object

    def needed(self, conditions: Mapping[str, object]) -> dict[str, Any]:
        """Return the arguments of ``predict``, less groups that only break results down."""
        unused = "groups" if self.group_names is None else None
        return {name: values for name, values in conditions.items() if name != unused}

    def results(self, prediction: Any, alpha: float, allow_empty: bool) -> pl.DataFrame:
        """Return the columns that ``predict`` adds to a table."""
        table = prediction.to_frame(alpha, allow_empty=allow_empty)
        if isinstance(self.outputs, ClassOutputs):
            return table
        # The table has the predictions already, and knows several targets by its own names.
        ends = table.select(pl.col("^(lower|upper).*$")).fill_nan(None)
        if len(self.outputs.targets) > 1:
            ends.columns = [
                f"{end}_{y}" for y in self.outputs.targets for end in ("lower", "upper")
            ]
        return ends


def save_model(calibration: Any, path: Path, columns: object, fingerprint: str) -> None:
    """Save a calibration with the names of its table's columns and a digest of the numbers."""
    provenance = calibration.provenance | {"columns": columns, "fingerprint": fingerprint}
    replace(calibration, provenance=provenance).save(path)


def load_model(path: Path, seed: int | None) -> Model:
    """Open a calibration, and make sure that it can predict with this seed."""
    try:
        model = _described(plausibly.load(path))
    except InputError as error:
        raise InputError(str(error)) from None  # Its options are Python's, and not the command's.
    if model.randomized and seed is None:
        raise InputError("This calibration is smoothed or randomised. Pass --seed, as in --seed 0.")
    return model


def _described(calibration: Any) -> Model:
    # Python code is free to replace the provenance.
    saved = calibration.provenance.get("columns")
    roles = saved.items() if isinstance(saved, dict) else ()
    columns = {role: list(map(str, names)) for role, names in roles if isinstance(names, list)}
    outputs: ClassOutputs | RealOutputs
    if calibration.kind == "regression":
        usual = range(calibration.target_shape[0]) if calibration.target_shape else ["target"]
        targets = columns.get("truth") or calibration.target_names or usual
        outputs = RealOutputs(list(map(str, targets)), isinstance(calibration.score, Quantile))
    else:
        scorer = calibration.scorer
        outputs = ClassOutputs(scorer.known, scorer.binary, scorer.logits)
    return Model(
        calibration,
        outputs,
        scaled=getattr(calibration, "scaled", False),
        weighted=calibration.weighted,
        randomized=calibration.randomized,
        by_class=calibration.basis.class_names is not None,
        group_names=calibration.group_names,
        columns=columns,
        fingerprint=calibration.provenance.get("fingerprint"),
    )
