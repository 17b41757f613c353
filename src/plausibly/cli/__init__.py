"""The ``plausibly`` command."""

from plausibly.cli.app import main

__all__ = ["main"]
