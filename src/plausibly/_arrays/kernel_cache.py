"""Numba's cache on disk, made optional: it saves time, so its faults must cost only time."""

from contextlib import suppress
from pickle import UnpicklingError

from numba.core.caching import FunctionCache

_FAULTS = (OSError, EOFError, UnpicklingError)


class KernelCache(FunctionCache):
    """Treats a file that cannot be read as a miss, and one that cannot be written as not needed."""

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
