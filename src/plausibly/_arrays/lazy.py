"""Attributes that are computed on first use."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from plausibly._arrays.libraries import outside_trace

if TYPE_CHECKING:
    from functools import cached_property as lazy
else:

    class lazy:
        """`functools.cached_property` without the lock that Python 3.11 shares between instances.

        That lock makes threads take turns, can be inherited locked by a fork, and stops
        ``torch.compile``.
        """

        def __init__(self, compute: Callable[[Any], Any]) -> None:
            self.compute = compute
            self.__doc__ = compute.__doc__

        def __set_name__(self, owner: type, name: str) -> None:
            self.name = name

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            value = instance.__dict__[self.name] = outside_trace(self.compute, instance)
            return value


__all__ = ["lazy"]
