"""What every prediction answers, whatever its outcomes are."""

from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from plausibly._arrays.libraries import Array, Home, to_numpy
from plausibly._inputs.frames import make_frame
from plausibly._inputs.index import Index
from plausibly._inputs.types import Backend, Names
from plausibly.prediction.basis import Basis
from plausibly.prediction.batch import Batch
from plausibly.prediction.noise import Noise
from plausibly.prediction.outcomes import Outcomes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Prediction(Batch):
    """A p-value for every outcome of each row in a batch, and all that follows from them.

    Everything is computed when first asked for, and comes back in the library and on the device of
    the input. The guarantees are averages over exchangeable rows, never promises about one row.
    Metrics, figures, Dask and the commands use only what is declared here.

    Attributes
    ----------
    home
        Where results go, if they are computed in NumPy for a caller who may use another library.
    index
        The index of the pandas rows that the prediction is for, or None.
    ignore, whole_units
        How calibration counted rows, and so how `plausibly.evaluate` does: the label that it left
        out, and whether each entry of the first axis is covered as a whole.
    """

    home: Home | None = None
    index: Index | None = None
    ignore: Hashable | None = None
    whole_units: bool = False

    @property
    @abstractmethod
    def basis(self) -> Basis:
        """The labelled rows behind the p-values."""

    @property
    @abstractmethod
    def uncertainty(self) -> Array:
        """The measure to rank rows by, for abstention and querying. Larger is less sure."""

    @property
    def size_name(self) -> str:
        """What `size` measures, in words for a figure."""
        return "size of the region"

    @abstractmethod
    def read_truth(self, truth: Names) -> np.ndarray:
        """Return the checked truth of each row as numbers, with names matched."""

    @abstractmethod
    def p_value(self, truth: Names, /) -> Array:
        """Return the raw p-value of each row's truth."""

    @abstractmethod
    def plausibility(self, truth: Names, /) -> Array:
        """Return `p_value` after the repair that gives each row a maximum of 1.

        A region holds the truths whose plausibility exceeds alpha.
        """

    @abstractmethod
    def region(self, alpha: float, *, allow_empty: bool = False) -> Any:
        """Return the outcomes that hold the truth with probability at least ``1 - alpha``."""

    @abstractmethod
    def covers(self, truth: Names, alpha: float, *, allow_empty: bool = False) -> Array:
        """Return whether each row's region holds its truth."""

    @abstractmethod
    def size(self, alpha: float, *, allow_empty: bool = False) -> Array:
        """Return the size of each row's region."""

    def outcomes(self, truth: Names, alpha: float, *, allow_empty: bool = False) -> Outcomes:
        """Return `covers` and `size` at once. A subclass adds what else a metric can use."""
        covered = to_numpy(self.covers(truth, alpha, allow_empty=allow_empty)).ravel()
        sizes = to_numpy(self.size(alpha, allow_empty=allow_empty)).ravel()
        return Outcomes(self.shape, covered, sizes)

    @abstractmethod
    def _columns(self, region: Any, backend: Backend) -> dict[str, Any]:
        """Return the columns of `to_frame`."""

    @property
    @abstractmethod
    def _groups(self) -> Array | None:
        """The position of each row's group among those of the `basis`."""

    @property
    def calibration_size(self) -> int | None:
        """The number of labelled rows behind the p-values, if it is known."""
        return self.basis.size

    def coverage_noise(self, truth: Names, basis: Basis | None = None) -> Noise:
        """Return the noise to expect of these rows' coverage, on their own basis or another."""
        if basis is None or self._groups is not None:
            basis = self.basis
        columns = None if basis.class_names is None else self.read_truth(truth)
        return basis.noise(self._groups, columns)

    def to_frame(
        self, alpha: float = 0.1, *, allow_empty: bool = False, backend: Backend = "polars"
    ) -> Any:
        """Return a Polars or pandas table with a line for each row of the flattened batch.

        A pandas table has the `index` of the input.
        """
        region = self.region(alpha, allow_empty=allow_empty)
        return make_frame(self._columns(region, backend), backend, self.index)
