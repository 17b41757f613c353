"""The result of every method of classification."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from plausibly import credal
from plausibly._arrays.chunks import map_batch
from plausibly._arrays.indexing import choose
from plausibly._arrays.lazy import lazy
from plausibly._arrays.libraries import NUMPY, Array, Home, home_of, library_of, on_host, to_numpy
from plausibly._arrays.lookup import gather
from plausibly._arrays.pytrees import pytree, register_pytrees
from plausibly._arrays.rows import least_column, with_least_column
from plausibly._inputs.errors import InputError
from plausibly._inputs.names import name_array
from plausibly._inputs.numbers import as_floats, check_alpha, exceeds, require, require_shape
from plausibly.prediction import class_tables, consonance
from plausibly.prediction.consonance import check_consonance
from plausibly.prediction.transducer import Known, Transducer


@pytree("transducer", "inputs")
@dataclass(frozen=True, eq=False, repr=False)
class ClassPrediction:
    """Conformal p-values for a batch of rows, and all that follows from them.

    Everything is computed when first asked for, and comes back in the library and on the device of
    the input. The guarantees are averages over exchangeable rows, never promises about one row.

    Attributes
    ----------
    consonance
        The repair that gives each row's p-values a maximum of 1: "stretch" or "rescale".
    calibration_size
        The number of rows behind the p-values, if known.
    acceptance_threshold
        The largest uncertainty that `accept` allows, if one was calibrated.

    >>> prediction = ClassPrediction.from_p_values([[0.8, 0.2, 0.05]], classes=["a", "b", "c"])
    >>> prediction.sets(0.1), prediction.uncertainty
    ([['a', 'b']], array([0.25]))
    """

    transducer: Transducer
    inputs: tuple[Any, ...]
    """The scores, then the transducer's context. The last axis of each belongs to one row."""
    names: tuple[Any, ...]
    consonance: str = "stretch"
    home: Home | None = NUMPY
    calibration_size: int | None = None
    acceptance_threshold: float | None = None

    @classmethod
    def from_p_values(
        cls,
        p_values: Any,
        *,
        classes: Iterable[Any] | None = None,
        scores: Any = None,
        consonance: str = "stretch",
        calibration_size: int | None = None,
    ) -> Self:
        """Wrap raw p-values from any method. ``scores`` decide `label` and break ties."""
        register_pytrees()
        home, values = home_of(p_values), as_floats(p_values, "p_values")
        values = (to_numpy(values) if on_host(values) else values) * 1
        if values.ndim == 0 or values.shape[-1] == 0:
            raise InputError("The last axis of p_values must hold one value for each class.")
        require((values >= 0) & (values <= 1), values, "p_values", "It must be between 0 and 1.")
        scores = -values if scores is None else home_of(values).put(as_floats(scores, "scores")) * 1
        require_shape(scores, values.shape, "scores")
        names = tuple(name_array(range(values.shape[-1]) if classes is None else classes).tolist())
        if len(names) != values.shape[-1]:
            raise InputError(f"There are {values.shape[-1]} columns but {len(names)} classes.")
        repair = check_consonance(consonance)
        return cls(Known(), (scores, values), names, repair, home, calibration_size)

    @lazy
    def classes(self) -> np.ndarray:
        """The name of each column."""
        return name_array(self.names)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch; () for a single row."""
        return tuple(self.inputs[0].shape[:-1])

    def __len__(self) -> int:
        return self.shape[0] if self.shape else 1

    def __getitem__(self, rows: Any) -> Self:
        if not self.shape:
            raise IndexError("A prediction for a single row has no rows to choose from.")
        inputs = tuple(x if x is None else choose(x, rows, trailing=1) for x in self.inputs)
        return replace(self, inputs=inputs)

    def __repr__(self) -> str:
        return class_tables.summary(self)

    @property
    def scores(self) -> Array:
        """The nonconformity score of every class."""
        scores = self._give(self.inputs[0])
        # PyTorch has no read-only tensors, and every region is cut from the scores.
        return scores.clone() if library_of(scores) == "torch" else scores

    @property
    def p_values(self) -> Array:
        """The raw p-value of every class: the share of calibration rows at least as strange."""
        return self._give(self._p_values)

    @property
    def label_index(self) -> Array:
        """The column of each row's class of lowest score."""
        return self._give(self._label_index)

    @property
    def label(self) -> Array:
        """Each row's class of lowest score. Names that are not numbers come as a NumPy array."""
        if all(isinstance(name, int | float) for name in self.names):
            return self._give(gather(np.array(self.names), self._label_index), shared=False)
        return self.classes[to_numpy(self._label_index)]

    def region(self, alpha: float, *, allow_empty: bool = False) -> Array:
        """Return a mask of the classes in each row's set.

        The true class is in it with probability at least ``1 - alpha``. It is never empty, being
        cut from the repaired p-values; ``allow_empty=True`` gives the raw ``{p > alpha}``.
        """
        alpha = check_alpha(alpha)
        self.transducer.warn_if_vacuous(alpha, self.calibration_size, *self.inputs[1:])
        cut = self.transducer.exceeds if allow_empty else self._repaired_region
        return self._give(map_batch(partial(cut, alpha), *self.inputs), shared=False)

    def _repaired_region(self, alpha: float, *inputs: Any) -> Array:
        if self.consonance == "rescale":
            return exceeds(consonance.rescale(self.transducer.p_values(*inputs)), alpha)
        p_values = None if self.transducer.ordered else self.transducer.p_values(*inputs)
        order = self._order(p_values, inputs[0])
        return with_least_column(self.transducer.exceeds(alpha, *inputs), order)

    def _order(self, p_values: Array | None, scores: Array) -> Array:
        """Return values whose first minimum is the class to stretch."""
        return scores if self.transducer.ordered else consonance.stretch_order(p_values, scores)

    def sets(self, alpha: float, *, allow_empty: bool = False) -> list[Any]:
        """Return `region` as lists of class names, nested like the batch."""
        region = to_numpy(self.region(alpha, allow_empty=allow_empty))
        return class_tables.nested_sets(region, self.classes)

    @lazy
    def credal_set(self) -> "credal.Possibility":
        """The distributions that each row's p-values allow, as a batch of possibility measures."""
        # A float64 p-value keeps its count, so the set's regions are the ones decided on integers.
        return credal.Possibility._of(contour=self.contour, outcomes=self.names)

    @property
    def contour(self) -> Array:
        """The p-values after the repair, with a maximum of 1 in each row."""
        if self.consonance == "rescale":
            return self._give(map_batch(consonance.rescale, self._p_values), shared=False)

        def stretch(p_values: Array, scores: Array) -> Array:
            return consonance.stretch(p_values, self._order(p_values, scores))

        return self._give(map_batch(stretch, self._p_values, self.inputs[0]), shared=False)

    @property
    def credibility(self) -> Array:
        """The largest raw p-value. It is small when no class fits."""
        return self._give(self._two_largest[0])

    @property
    def mmi_tv(self) -> Array:
        """Maximum Mean Imprecision in total variation: the contour's second largest value."""
        first, second = self._two_largest
        return self._give(
            second if self.consonance == "stretch" else consonance.ratio(second, first)
        )

    @lazy
    def mmi_pi(self) -> Array:
        """Maximum Mean Imprecision with the contour as the test function; at most 1/2.

        It is not monotone: total ignorance gives 0. Rank rows by `uncertainty` instead.
        """

        def measure(p_values: Array) -> Array:
            if self.consonance == "rescale":
                return consonance.mmi_pi(consonance.rescale(p_values))
            return consonance.mmi_pi(p_values, self.transducer.denominator)

        return self._give(map_batch(measure, self._p_values))

    @lazy
    def uncertainty(self) -> Array:
        """The best other class's raw p-value over the label's, at most 1.

        This is the ranking to abstain or ask for labels by. It is 1 when nothing fits.
        """
        if self.transducer.ordered:
            return self._give(consonance.ratio(*self._two_largest[::-1]))
        labels = self._label_index[..., None]
        return self._give(map_batch(consonance.uncertainty, self._p_values, labels))

    @property
    def accept(self) -> Array:
        """Whether each row's `uncertainty` is within the calibrated threshold."""
        if self.acceptance_threshold is None:
            raise InputError(
                "This calibration has no acceptance threshold. "
                "Choose one with plausibly.evaluate.calibrate_abstention."
            )
        return self.uncertainty <= self.acceptance_threshold

    def to_frame(
        self, alpha: float = 0.1, *, allow_empty: bool = False, backend: str = "polars"
    ) -> Any:
        """Return a Polars or pandas table with a line for each row of the flattened batch."""
        return class_tables.frame(self, self.region(alpha, allow_empty=allow_empty), backend)

    @lazy
    def _p_values(self) -> Array:
        if isinstance(self.transducer, Known):
            return self.inputs[1]
        if self.transducer.denominator is not None:  # One look-up, which writes its own chunks.
            return self.transducer.p_values(*self.inputs)
        return map_batch(self.transducer.p_values, *self.inputs)

    @lazy
    def _label_index(self) -> Array:
        return map_batch(least_column, self.inputs[0])

    @lazy
    def _two_largest(self) -> tuple[Array, Array]:
        return map_batch(consonance.two_largest, self._p_values)

    def _give(self, values: Array, *, shared: bool = True) -> Array:
        """Hand a result over. What other results are computed from is read-only in NumPy."""
        values = values if self.home is None else self.home.put(values)
        if shared and type(values) is np.ndarray:
            values = values.view()
            values.flags.writeable = False
        return values

    def _as_pytree(self) -> Self:
        # Every leaf then leads with the batch, as `jax.vmap` needs of a result.
        inputs = (self.inputs[0], self._p_values)
        return replace(self, transducer=Known(), inputs=inputs, home=None)
