"""Figures as people read them, and as strict JSON holds them."""

from math import isfinite
from typing import Any

import numpy as np


def number(value: float, digits: int = 3) -> str:
    """Write a size or a target for reading.

    >>> number(1.2345), number(123456.7), number(float("inf"))
    ('1.23', '123,457', 'inf')
    """
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:,.{digits}g}"


def strict(value: Any) -> Any:
    """Return a value that strict JSON can hold: None for infinity, and text for a date."""
    value = value.tolist() if isinstance(value, np.ndarray | np.floating) else value
    if isinstance(value, float):
        return value if isfinite(value) else None
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [strict(item) for item in value]
    return value if value is None or isinstance(value, int | str) else str(value)
