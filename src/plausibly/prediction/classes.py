"""The result of every method of classification."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from plausibly import credal
from plausibly._arrays.chunks import map_batch
from plausibly._arrays.indexing import choose
from plausibly._arrays.lazy import lazy
from plausibly._arrays.libraries import (
    Array,
    home_of,
    is_traced,
    library_of,
    like,
    namespace,
    on_host,
    to_numpy,
)
from plausibly._arrays.lookup import gather
from plausibly._arrays.pytrees import pytree, register_pytrees
from plausibly._arrays.rows import least_column, row_counts, with_least_column
from plausibly._inputs.errors import InputError
from plausibly._inputs.frames import name_column
from plausibly._inputs.names import UNSEEN, name_array
from plausibly._inputs.numbers import as_floats, check_alpha, exceeds, require, require_shape
from plausibly._inputs.parameters import check_consonance
from plausibly._inputs.types import Backend, Consonance, Data, Names
from plausibly.prediction import class_tables, consonance
from plausibly.prediction.acceptance import Acceptance
from plausibly.prediction.answers import Answers
from plausibly.prediction.base import Prediction
from plausibly.prediction.basis import Basis
from plausibly.prediction.class_functions import Known, Transducer
from plausibly.prediction.outcomes import Outcomes


@pytree("transducer", "inputs")
@dataclass(frozen=True, eq=False, repr=False)
class ClassPrediction(Answers, Prediction):
    """A `Prediction` with a p-value for each class.

    Attributes
    ----------
    consonance
        The repair that gives each row's p-values a maximum of 1: "stretch" or "rescale".
    acceptance
        The rule behind `accept`, if one was calibrated.
    numbered
        Whether a label may be the number of its class.

    >>> prediction = ClassPrediction.from_p_values([[0.8, 0.2, 0.05]], classes=["a", "b", "c"])
    >>> prediction.sets(0.1), prediction.uncertainty
    ([['a', 'b']], array([0.25]))
    """

    transducer: Transducer
    inputs: tuple[Array, ...]
    """The scores, then the transducer's context. The last axis of each belongs to one row."""
    names: tuple[Hashable, ...]
    consonance: Consonance = "stretch"
    acceptance: Acceptance | None = None
    numbered: bool = False

    size_name = "classes in the set"

    @classmethod
    def from_p_values(
        cls,
        p_values: Data,
        *,
        classes: Iterable[Hashable] | None = None,
        scores: Data | None = None,
        consonance: Consonance = "stretch",
        calibration_size: int | None = None,
    ) -> Self:
        """Wrap raw p-values from any method. ``scores`` decide `label` and break ties."""
        register_pytrees()
        home, values = home_of(p_values), as_floats(p_values, "p_values")
        values = (to_numpy(values) if on_host(values) else values) * 1
        if values.ndim == 0 or values.shape[-1] == 0:
            raise InputError("The last axis of p_values must hold one value for each class.")
        require((values >= 0) & (values <= 1), values, "p_values", "It must be between 0 and 1.")
        order = -values if scores is None else like(as_floats(scores, "scores"), values) * 1
        require_shape(order, values.shape, "scores")
        names = tuple(name_array(range(values.shape[-1]) if classes is None else classes).tolist())
        if len(names) != values.shape[-1]:
            raise InputError(f"There are {values.shape[-1]} columns but {len(names)} classes.")
        inputs, repair = (order, None, values, None), check_consonance(consonance)
        return cls(Known(calibration_size), inputs, names, repair, home=home).indexed_like(p_values)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.inputs[0].shape[:-1])

    @property
    def basis(self) -> Basis:
        return self.transducer.basis

    @property
    def calibration_size(self) -> int | None:
        return self.transducer.size

    @property
    def scores(self) -> Array:
        """The nonconformity score of every class."""
        scores = self._give(self._scores)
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
        return self._named(self._label_index, self._answers)

    @property
    def most_plausible(self) -> Array:
        """Each row's class of largest p-value, which is always in its set.

        It is `label`, unless the classes were calibrated apart or across folds.
        """
        return self._named(self._most_plausible, self.names)

    def p_value(self, truth: Names) -> Array:
        return self._of_truth(self.p_values, truth)

    def plausibility(self, truth: Names) -> Array:
        return self._of_truth(self.contour, truth)

    def region(self, alpha: float, *, allow_empty: bool = False) -> Array:
        """Return a mask of the classes in each row's set.

        The true class is in it with probability at least ``1 - alpha``. It is never empty, being
        cut from the repaired p-values; ``allow_empty=True`` gives the raw ``{p > alpha}``.
        """
        alpha = check_alpha(alpha)
        if not is_traced(self.inputs[0]):
            self.transducer.basis.warn_if_vacuous(alpha, self.inputs[1])
        cut = self.transducer.exceeds if allow_empty else self._repaired_region
        region = map_batch(partial(cut, alpha), *self.inputs)
        return region if self.home is None else self.home.put(region)

    def sets(self, alpha: float, *, allow_empty: bool = False) -> list[Any]:
        """Return `region` as lists of class names, nested like the batch."""
        region = to_numpy(self.region(alpha, allow_empty=allow_empty))
        return class_tables.nested_sets(region, self.classes)

    def covers(self, truth: Names, alpha: float, *, allow_empty: bool = False) -> Array:
        return self._of_truth(self.region(alpha, allow_empty=allow_empty), truth)

    def size(self, alpha: float, *, allow_empty: bool = False) -> Array:
        """Return the number of classes in each row's set."""
        counts = map_batch(row_counts, self.region(alpha, allow_empty=allow_empty))
        return counts.astype(np.intp) if type(counts) is np.ndarray else counts

    def outcomes(self, truth: Names, alpha: float, *, allow_empty: bool = False) -> Outcomes:
        columns, sets = self.read_truth(truth), self.region(alpha, allow_empty=allow_empty)
        return Outcomes.of_sets(to_numpy(sets), columns, self.names)

    @lazy
    def credal_set(self) -> "credal.Possibility":
        """The distributions that each row's p-values allow, as a batch of possibility measures."""
        # A float64 p-value keeps its count, so the set's regions are the ones decided on integers.
        return credal.Possibility._of(
            contour=self.contour, outcomes=self.names, _from_p_values=True
        )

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

    def _columns(self, region: Array, backend: Backend) -> dict[str, Any]:
        classes, labels = self.classes, to_numpy(self._label_index).ravel()
        table = {"prediction": name_column(name_array(self._answers), labels, backend)}
        if self.basis.class_names is not None:
            best = to_numpy(self._most_plausible).ravel()
            table["most_plausible"] = name_column(classes, best, backend)
        table |= class_tables.set_columns(to_numpy(region), classes, backend)
        measures = ["uncertainty", "mmi_tv", "mmi_pi", "credibility"]
        for name in measures if self.acceptance is None else [*measures, "accept"]:
            table[name] = to_numpy(getattr(self, name)).flatten()
        return table | class_tables.by_class("p_value", to_numpy(self._p_values), classes)

    def __repr__(self) -> str:
        return self._text("ClassPrediction", with_rows=not is_traced(self.inputs[0]))

    def _lines(self) -> list[str]:
        return class_tables.profiles(
            self.classes, *map(to_numpy, (self.uncertainty, self.p_values))
        )

    def _take(self, rows: Any) -> Self:
        inputs = tuple(x if x is None else choose(x, rows, trailing=1) for x in self.inputs)
        return replace(self, inputs=inputs)

    @property
    def _groups(self) -> Array | None:
        return self.inputs[1]

    @property
    def _answers(self) -> tuple[Hashable, ...]:
        """The classes that can be a label."""
        return self.names[:-1] if self.names[-1] is UNSEEN else self.names

    def _repaired_region(self, alpha: float, *inputs: Array) -> Array:
        if self.consonance == "rescale":
            return exceeds(consonance.rescale(self.transducer.p_values(*inputs)), alpha)
        if self.transducer.ordered:
            return self.transducer.exceeds_or_least(alpha, *inputs)
        order = consonance.stretch_order(self.transducer.p_values(*inputs), inputs[0])
        return with_least_column(self.transducer.exceeds(alpha, *inputs), order)

    def _order(self, p_values: Array, scores: Array) -> Array:
        """Return values whose first minimum is the class to stretch."""
        return scores if self.transducer.ordered else consonance.stretch_order(p_values, scores)

    @lazy
    def _scores(self) -> Array:
        return self.transducer.scores(*self.inputs)

    @lazy
    def _p_values(self) -> Array:
        if isinstance(self.transducer, Known) or self.transducer.denominator is not None:
            return self.transducer.p_values(*self.inputs)  # One look-up writes its own chunks.
        return map_batch(self.transducer.p_values, *self.inputs)

    @lazy
    def _label_index(self) -> Array:
        return map_batch(self.transducer.labels, *self.inputs)

    @property
    def _most_plausible(self) -> Array:
        return map_batch(least_column, map_batch(self._order, self._p_values, self.inputs[0]))

    @lazy
    def _two_largest(self) -> tuple[Array, Array]:
        return map_batch(consonance.two_largest, self._p_values)

    def _named(self, columns: Array, names: tuple[Hashable, ...]) -> Array:
        if all(isinstance(name, int | float) for name in names):
            return self._give(gather(np.array(names), columns), shared=False)
        return (self.classes if names is self.names else name_array(names))[to_numpy(columns)]

    def _of_truth(self, table: Array, truth: Names) -> Array:
        columns = like(self.read_truth(truth)[..., None], table)
        return namespace(table).take_along_axis(table, columns, axis=-1)[..., 0]

    def _give(self, values: Array, *, shared: bool = True) -> Array:
        """Hand a result over. What other results are computed from is read-only in NumPy."""
        values = values if self.home is None else self.home.put(values)
        if shared and type(values) is np.ndarray:
            values = values.view()
            values.flags.writeable = False
        return values

    def _as_pytree(self) -> Self:
        # Every leaf then leads with the batch, as `jax.vmap` needs of a result.
        if isinstance(self.transducer, Known):
            return replace(self, home=None)
        inputs = (self._scores, None, self._p_values, None)
        return replace(self, transducer=Known(self.transducer.size), inputs=inputs, home=None)
