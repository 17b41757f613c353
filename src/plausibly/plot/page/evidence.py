"""What every section of the report is given, and how it embeds a figure."""

import base64
import io
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from plausibly._arrays.lazy import lazy
from plausibly._inputs.types import Data, Names
from plausibly.evaluate import Coverage
from plausibly.plot.canvas import Axes
from plausibly.prediction.basis import Basis

LISTED_ROWS = 15

# Matplotlib's style is global, so two threads that set and restore it must take turns.
_STYLE = threading.Lock()


@dataclass(frozen=True, eq=False)
class Evidence:
    """The arguments of `report` and their summary. ``noise`` holds options for `evaluate`."""

    prediction: Any
    truth: Names
    summary: Coverage
    basis: Basis
    ids: np.ndarray
    noise: dict[str, Any]
    features: Data | None = None

    @lazy
    def true_values(self) -> np.ndarray:
        """Each row's true column, or its targets."""
        return self.prediction.read_truth(self.truth)


def embedded(draw: Callable[[Axes], object]) -> str:
    """Return a figure as the source of an image. It leaves pyplot and the user's style alone."""
    from matplotlib import style
    from matplotlib.figure import Figure

    drawing = io.BytesIO()
    with _STYLE, style.context(["default", {"svg.hashsalt": "plausibly"}]):
        sheet = Figure(figsize=(6.4, 3), layout="constrained")
        draw(sheet.add_subplot())
        sheet.savefig(drawing, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(drawing.getvalue()).decode()
