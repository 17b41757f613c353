"""Full conformal prediction: every row both trains and calibrates.

`p_values` and `Refit` take any score or estimator. The other models give the same p-values for
their own scores with no grid and no refit. The models load scikit-learn when first named.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from plausibly.full.transducer import p_values

if TYPE_CHECKING:
    from plausibly.full.density import KernelDensity
    from plausibly.full.kernel_ridge import KernelRidge
    from plausibly.full.neighbors import NearestNeighbors
    from plausibly.full.prototype import Prototype
    from plausibly.full.refit import Refit
    from plausibly.full.ridge import Mean, Ridge

__all__ = [
    "KernelDensity",
    "KernelRidge",
    "Mean",
    "NearestNeighbors",
    "Prototype",
    "Refit",
    "Ridge",
    "p_values",
]

_MODULES = {
    "KernelDensity": "density",
    "KernelRidge": "kernel_ridge",
    "Mean": "ridge",
    "NearestNeighbors": "neighbors",
    "Prototype": "prototype",
    "Refit": "refit",
    "Ridge": "ridge",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
