"""Imprecise probability. Leading axes are a batch, and the last axis is the outcomes."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
