"""When to use a compiled loop, and how to declare one. Numba is imported on first use."""

from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any

import numpy as np

from plausibly._arrays.chunks import job_cells
from plausibly._arrays.libraries import Array

LARGE_JOB_CELLS = 2_000_000
"""Array code gets through a smaller job before Numba has finished loading."""

SMALL_CALLS_CELLS = 50_000_000
"""Small calls that add up to this have spent about as long in array code as Numba takes to load."""
_CALL_CELLS = 5_000
"""What a call costs in array code however small it is."""

_compiled: set[Hashable] = set()
_spent: Counter[Hashable] = Counter()


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a serial loop that releases the GIL; `for_chunks` supplies the threads.

    Numba's own ``parallel=True`` does not survive a fork or being called from several threads.
    Modules that use this decorator are imported only where a kernel is about to run.
    """
    if function is None:
        return lambda function: kernel(function, **options)
    import numba

    from plausibly._arrays.kernel_cache import KernelCache

    compiled = numba.njit(**{"nogil": True, "error_model": "numpy", **options})(function)
    with suppress(RuntimeError):  # No cache folder is writable.
        compiled._cache = KernelCache(function)
    return compiled


def worth_compiling(name: str, values: Array, *variant: Hashable, fewest: int = 1000) -> bool:
    """Whether the primitive of this name should give these values to its kernel.

    Large NumPy jobs do. Smaller ones, of over ``fewest`` cells, do once a large one or many small
    ones have paid for the compiler, for the same ``variant``: whatever else selects the code.
    """
    if type(values) is not np.ndarray:
        return False
    signature = (name, values.dtype, values.flags.writeable, variant)
    if signature not in _compiled:
        if values.size > fewest:
            _spent[signature] += values.size + _CALL_CELLS
        is_large = max(values.size, job_cells()) >= LARGE_JOB_CELLS
        if not is_large and _spent[signature] < SMALL_CALLS_CELLS:
            return False
        _compiled.add(signature)
    return values.size > fewest or not LARGE_JOB_CELLS
