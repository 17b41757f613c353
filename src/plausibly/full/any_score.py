"""Algorithm 1 of Caprio's paper: the conformal transducer of any score."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import Array, home_of, to_numpy
from plausibly._inputs.errors import InputError, Row
from plausibly._inputs.frames import column_names
from plausibly._inputs.numbers import as_finite
from plausibly._inputs.pairing import require_unmasked
from plausibly.full.features import in_column_order
from plausibly.full.jobs import count_each
from plausibly.full.ties import content_ranks, count_as_strange


def p_values(
    data: ArrayLike,
    score: Callable[[Array, Array], ArrayLike],
    candidates: ArrayLike,
    *,
    tolerance: float | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Array:
    """Return the full conformal p-value of each candidate for the next observation.

    The candidate joins the n rows of data, every row gets ``T_i = score(the other n, row i)``, and
    ``p = #{i : T_i >= T_new} / (n + 1)``. If the data and the next observation Y are exchangeable,
    ``P(p(Y) <= alpha) <= alpha``. Each candidate costs n + 1 calls of the score.

    Parameters
    ----------
    data, candidates
        One observation along the first axis: a number, a name, a vector or an image. The
        columns of two frames are matched by name.
    score
        ``score(bag, point)`` is one number, large where the point is strange among the bag. Bags
        come in the library of the data, and in an order that depends on their content alone.
        NumPy's floats become float64, and a float32 tensor stays one.
    tolerance
        Scores this close count as tied. The default is 1e-12 of the candidate's or the median
        score, whichever is larger in size.
    n_jobs
        Processes to share the candidates, as in joblib.
    progress
        Whether to show a progress bar. By default it shows on a terminal or in a notebook.

    Examples
    --------
    >>> p_values([0.3, 0.4, 0.6, 0.7], lambda bag, y: abs(y - bag.mean()), [0, 0.35, 0.5, 1])
    array([0.2, 0.8, 1. , 0.2])
    """
    if tolerance is not None and not tolerance >= 0:
        raise InputError(f"tolerance={tolerance} must be at least 0.")
    require_unmasked(data=data)
    home = home_of(data, candidates)
    candidates = in_column_order(candidates, column_names(data), "candidates")
    data, candidates = _observations(data, "data"), _observations(candidates, "candidates")
    if len(data) == 0:
        raise InputError("data has no rows. Pass at least one observation.")
    if len(candidates) == 0:
        return home.put(np.empty(0))
    if data.shape[1:] != candidates.shape[1:]:
        raise InputError(
            f"Each row of data has shape {data.shape[1:]}, but each candidate has shape "
            f"{candidates.shape[1:]}. Pass the candidates along the first axis."
        )
    n = len(data)
    pool = np.concatenate([data, candidates])
    if pool.dtype.kind == "f":
        # A score of tensors is often a network, which accepts only its own precision.
        keeps = home.library != "numpy" and data.dtype.kind == "f"
        pool = pool.astype(data.dtype if keeps else np.float64)
    ranks = content_ranks(pool.tolist())

    def count(row: int) -> int:
        members = np.append(np.arange(n), n + row)
        members = members[np.argsort(ranks[members], kind="stable")]
        points = home.put(pool[members])
        bags = (home.put(pool[np.delete(members, i)]) for i in range(n + 1))
        scores = [_as_score(score(bag, points[i]), row) for i, bag in enumerate(bags)]
        return count_as_strange(np.array(scores), int(members.argmax()), tolerance)

    jobs = [(row,) for row in range(len(candidates))]
    return home.put(count_each(count, jobs, n_jobs, progress) / (n + 1))


def _observations(values: ArrayLike, name: str) -> np.ndarray:
    array = np.atleast_1d(to_numpy(values))
    return as_finite(array, name) if array.dtype.kind == "f" else array


def _as_score(value: ArrayLike, row: int) -> float:
    number = to_numpy(value).astype(np.float64)
    if number.size != 1 or np.isnan(number).any():
        raise InputError(
            Row(row, "candidates"),
            f" makes the score return {value!r}. It must return one number, which may be infinite.",
        )
    return number.item()
