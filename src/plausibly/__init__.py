"""Conformal prediction, and the credal sets behind it.

Every name is imported on first use, so that a program pays only for the parts that it touches.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
