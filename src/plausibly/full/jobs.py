"""Many independent refits, in parallel and with a progress bar."""

from collections.abc import Callable, Sequence

import numpy as np

from plausibly._progress import progress_bar


def count_each(
    count: Callable[..., int],
    jobs: Sequence[tuple[object, ...]],
    n_jobs: int | None,
    show: bool | None,
) -> np.ndarray:
    """Return ``count(*job)`` for each job. ``n_jobs`` is joblib's."""
    from joblib import Parallel, delayed

    counts = np.empty(len(jobs), np.intp)
    if jobs:
        with progress_bar("Trying candidates", len(jobs), show=show) as advance:
            results = Parallel(n_jobs, return_as="generator")(delayed(count)(*job) for job in jobs)
            for position, result in enumerate(results):
                counts[position] = result
                advance(1)
    return counts
