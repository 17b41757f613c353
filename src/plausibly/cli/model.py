"""A saved calibration, as the commands see it. No other file of theirs looks inside one."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import plausibly
from plausibly._inputs.errors import InputError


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

    def needed(self, conditions: Mapping[str, object]) -> dict[str, object]:
        """Return the arguments of ``predict``, less groups that only break results down."""
        unused = "groups" if self.group_names is None else None
        return {name: values for name, values in conditions.items() if name != unused}

    def results(self, prediction: Any, alpha: float, allow_empty: bool) -> pl.DataFrame:
        """Return the columns that ``predict`` adds to a table."""
        if isinstance(self.outputs, ClassOutputs):
            return prediction.to_frame(alpha, allow_empty=allow_empty)
        region = prediction.region(alpha, allow_empty=allow_empty)
        ends = {"lower": region.lower, "upper": region.upper}
        if region.joint:
            targets = enumerate(self.outputs.targets)
            ends = {f"{end}_{name}": ends[end][:, at] for at, name in targets for end in ends}
        return pl.DataFrame(ends, nan_to_null=True)


def save_model(calibration: Any, path: Path, columns: object, fingerprint: str) -> None:
    """Save a calibration with the names of its table's columns and a digest of the numbers."""
    provenance = calibration.provenance | {"columns": columns, "fingerprint": fingerprint}
    replace(calibration, provenance=provenance).save(path)


def load_model(path: Path, seed: int | None) -> Model:
    """Open a calibration, and make sure that it can predict with this seed."""
    try:
        model = _described(plausibly.load(path))
        _try_out(model)
    except InputError as error:
        raise InputError(str(error)) from None  # Its options are Python's, and not the command's.
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        raise InputError(
            f"Cannot load {path}. Its contents do not fit together. Calibrate anew."
        ) from None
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
        outputs = RealOutputs(list(map(str, targets)), calibration.score == "quantile")
    else:
        scorer = calibration.scorer
        outputs = ClassOutputs(calibration.classes.tolist(), scorer.binary, scorer.logits)
    return Model(
        calibration,
        outputs,
        scaled=getattr(calibration, "scaled", False),
        weighted=calibration.weighted,
        randomized=getattr(calibration, "randomized", False),
        by_class=getattr(calibration, "by_class", False),
        group_names=calibration.group_names,
        columns=columns,
        fingerprint=calibration.provenance.get("fingerprint"),
    )


def _try_out(model: Model) -> None:
    """Predict one made-up row, which shows settings that were edited into nonsense."""
    if isinstance(outputs := model.outputs, ClassOutputs):
        shape = [] if outputs.binary else [len(outputs.classes)]
    else:
        shape = [len(outputs.targets)] if len(outputs.targets) > 1 else []
        shape += [2] if outputs.quantiles else []
    taken = {"scale": model.scaled, "weights": model.weighted, "rng": model.randomized}
    conditions: dict[str, object] = {name: 1 for name, needed in taken.items() if needed}
    if model.group_names is not None:
        conditions["groups"] = np.fromiter(model.group_names, object, 1)
    row = np.full((1, *shape), 1 / prod(shape))
    with warnings.catch_warnings(action="ignore"):
        prediction = model.calibration.predict(row, **conditions)
        prediction.region(0.5)
        if getattr(model.calibration, "acceptance", None) is not None:
            np.less(prediction.accept, model.calibration.acceptance.error)
