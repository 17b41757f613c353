"""NumPy, PyTorch and JAX behind one namespace. A library is imported only for its own arrays."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from plausibly._arrays.chunks import CHUNK_CELLS, aligned

Array: TypeAlias = Any
"""An array of NumPy, PyTorch or JAX."""


def library_of(values: object) -> str:
    """Return "torch", "jax", or "numpy" for everything else."""
    if type(values) is not np.ndarray:
        if "torch" in sys.modules and isinstance(values, sys.modules["torch"].Tensor):
            return "torch"
        if "jax" in sys.modules and isinstance(values, sys.modules["jax"].Array):
            return "jax"
    return "numpy"


def _namespace_of(library: str) -> Any:
    if library == "torch":
        import array_api_compat.torch as torch_namespace

        return torch_namespace
    if library == "jax":
        import jax.numpy as jax_namespace

        return jax_namespace
    return np


def namespace(*arrays: object) -> Any:
    """Return the array-API namespace of the first PyTorch or JAX array, or else NumPy."""
    for values in arrays:
        if type(values) is not np.ndarray and (library := library_of(values)) != "numpy":
            return _namespace_of(library)
    return np


def widest_float(xp: Any) -> Any:
    """Return float64, or float32 where JAX has 64 bits switched off."""
    if xp.__name__ == "jax.numpy":
        return sys.modules["jax"].dtypes.canonicalize_dtype(np.float64)
    return xp.float64


def torch_is_compiling() -> bool:
    """Whether ``torch.compile`` is tracing the caller."""
    return "torch" in sys.modules and sys.modules["torch"].compiler.is_compiling()


def is_traced(values: object) -> bool:
    """Whether the values are placeholders of a compiler, so that no check can read them."""
    if type(values) is np.ndarray:
        return False
    library = library_of(values)
    if library == "torch":
        return torch_is_compiling()
    return library == "jax" and isinstance(values, sys.modules["jax"].core.Tracer)


def explicit_sharding(values: object) -> Any:
    """Return the sharding that is part of a JAX array's type, which a look-up must be told."""
    if library_of(values) != "jax":
        return None
    sharding = sys.modules["jax"].typeof(values).sharding
    return sharding if any(sharding.spec) else None


def outside_trace(compute: Callable[[Any], Any], argument: Any) -> Any:
    """Return ``compute(argument)``, traced by JAX only if the argument holds traced values.

    Inside ``jax.jit`` even constants become placeholders, which must not outlive it in a cache.
    """
    if torch_is_compiling() or not hasattr(sys.modules.get("jax"), "ensure_compile_time_eval"):
        return compute(argument)
    with sys.modules["jax"].ensure_compile_time_eval():
        return compute(argument)


def on_host(values: Array) -> bool:
    """Whether NumPy can view the values where they are."""
    library = library_of(values)
    if library == "numpy":
        return True
    if library == "torch":
        return values.is_cpu and not torch_is_compiling()
    if is_traced(values):
        return False
    return all(device.platform == "cpu" for device in values.devices())


def to_numpy(values: Any) -> np.ndarray:
    """View the values in NumPy, copying only from a device or from bfloat16 (to float32)."""
    if type(values) is np.ndarray:
        return values
    library = library_of(values)
    if library != "numpy" and values.dtype.itemsize == 2 and str(values.dtype).endswith("bfloat16"):
        xp = _namespace_of(library)
        values = xp.astype(values, xp.float32)
    return values.numpy(force=True) if library == "torch" else np.asarray(values)


@dataclass(frozen=True)
class Home:
    """The library and device that arrays came from, and that results go back to.

    For a JAX array on several devices, ``device`` is its sharding, and ``rows`` its length.
    """

    library: str = "numpy"
    device: Any = None
    rows: int | None = None

    def put(self, values: Any) -> Array:
        """Return the values as an array of this library on this device, without a needless copy."""
        library = library_of(values)
        if library not in ("numpy", self.library):
            values = to_numpy(values)
        if self.library == "numpy":
            return np.asarray(values)
        if self.library == "jax":
            if library != "jax":
                listed = not hasattr(values, "dtype")  # A list may hold tracers.
                values = (_namespace_of("jax") if listed else np).asarray(values)
            if type(values) is np.ndarray and values.size > CHUNK_CELLS:
                values = aligned(values, sys.modules["jax"].dtypes.canonicalize_dtype(values.dtype))
            if self.device is None:
                return _namespace_of("jax").asarray(values)
            return sys.modules["jax"].device_put(values, self._placement(values.shape))
        torch = sys.modules["torch"]
        if library == "numpy" and not torch.compiler.is_compiling():
            values = np.asarray(values)
            # PyTorch has neither read-only arrays nor negative strides.
            if not values.flags.writeable or min(values.strides, default=0) < 0:
                values = values.copy()
            if self.device.type == "cpu":
                return torch.from_numpy(values)
        return torch.as_tensor(values, device=self.device)

    def _placement(self, shape: tuple[int, ...]) -> Any:
        """Return the one device, or a sharding: by rows as they came, or else a copy on each."""
        if not hasattr(self.device, "mesh"):
            return self.device
        by_rows = shape[:1] == (self.rows,)
        spec = type(self.device.spec)(*self.device.spec[:1] if by_rows else ())
        return type(self.device)(self.device.mesh, spec)

    def __reduce__(self) -> tuple[Any, ...]:
        # JAX cannot pickle a device, and unpickles its own arrays onto the default one too.
        return Home, (self.library, None if self.library == "jax" else self.device)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Home":
        return self


NUMPY = Home()


def home_of(*arrays: Any) -> Home:
    """Return the home of the first PyTorch or JAX array, or else NumPy's."""
    for values in arrays:
        library = library_of(values)
        if library == "torch":
            return Home(library, values.device)
        if library == "jax":
            if is_traced(values):
                return Home(library)
            if hasattr(values.device, "mesh"):
                return Home(library, values.device, len(values) if values.ndim else None)
            return Home(library, values.device if len(values.devices()) == 1 else None)
    return NUMPY


def positions_beside(count: int, reference: Array) -> Array:
    """Return 0, 1, 2 and so on beside the reference. A GPU counts them itself, with no upload."""
    if library_of(reference) == "torch":
        return sys.modules["torch"].arange(count, device=reference.device)
    return like(np.arange(count), reference)


def like(values: Any, reference: Array) -> Array:
    """Return the values in the library, and on the device, of the reference."""
    return home_of(reference).put(values)
