"""Data that drift: regions that keep their rate on any stream, and monitors that raise an alarm."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
