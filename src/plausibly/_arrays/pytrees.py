"""Results as JAX pytrees, without importing JAX."""

import sys
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import numpy as np

from plausibly._arrays.libraries import torch_is_compiling

Kind = TypeVar("Kind", bound=type)

_waiting: list[tuple[type, tuple[str, ...]]] = []


def pytree(*leaves: str) -> Callable[[Kind], Kind]:
    """Declare a class a pytree whose named fields hold arrays or pytrees; the rest is static.

    A pandas ``index`` stays behind. A class may define ``_as_pytree()`` to be flattened as another
    instance of itself.
    """

    def declare(kind: Kind) -> Kind:
        _waiting.append((kind, leaves))
        register_pytrees()
        return kind

    return declare


def register_pytrees() -> None:
    """Make calibrations, predictions and credal sets JAX pytrees.

    Making or loading one does this, if JAX has been imported. Call it yourself only if you import
    JAX later.
    """
    if "jax" not in sys.modules or torch_is_compiling():
        return
    while _waiting and hasattr(sys.modules.get("jax"), "tree_util"):
        _register(*_waiting.pop())


def _register(kind: type, leaves: tuple[str, ...]) -> None:
    def flatten(value: Any) -> tuple[list[Any], _Static]:
        value = value._as_pytree() if hasattr(value, "_as_pytree") else value
        names = [field.name for field in fields(kind)] if is_dataclass(kind) else vars(value)
        settings = {name: getattr(value, name) for name in sorted(names) if name not in leaves}
        settings |= dict.fromkeys({"index"} & settings.keys())
        return [getattr(value, name) for name in leaves], _Static(settings)

    def unflatten(rest: _Static, children: list[Any]) -> Any:
        # JAX passes placeholders for leaves, so no constructor may see them.
        value: Any = object.__new__(kind)
        vars(value).update(zip(leaves, children, strict=True), **rest.settings)
        return value

    sys.modules["jax"].tree_util.register_pytree_node(kind, flatten, unflatten)


class _Static:
    """Settings that JAX can hash and compare, even where they are arrays or dictionaries."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings

    def __hash__(self) -> int:
        return hash(tuple(self.settings))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Static) or self.settings.keys() != other.settings.keys():
            return False
        return all(
            ours is theirs
            or (np.array_equal(ours, theirs) if isinstance(ours, np.ndarray) else ours == theirs)
            for ours, theirs in zip(self.settings.values(), other.settings.values(), strict=True)
        )
