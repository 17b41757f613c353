"""Numba's cache on disk, made optional: it saves time, so its faults must cost only time."""

import sys
from contextlib import suppress
from pathlib import Path
from pickle import UnpicklingError

from numba.core.caching import FunctionCache

_FAULTS = (OSError, EOFError, UnpicklingError)


class KernelCache(FunctionCache):
    """Treats a file that cannot be read as a miss, and one that cannot be written as not needed."""

    def _index_key(self, signature: object, codegen: object) -> object:
        # Numba notices a change in a kernel's own file only, and not in what it calls beside it.
        files = Path(self._py_func.__code__.co_filename).parent.glob("*.py")
        changed = max((file.stat().st_mtime for file in files), default=None)
        return super()._index_key(signature, codegen), sys.modules["plausibly"].__version__, changed

    def load_overload(self, signature: object, context: object) -> object:
        try:
            return super().load_overload(signature, context)
        except _FAULTS:
            with suppress(OSError):
                self.flush()  # A damaged index would otherwise stop every later save.
            return None

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(*_FAULTS):
            super().save_overload(signature, compiled)
