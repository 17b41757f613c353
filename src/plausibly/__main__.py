"""``python -m plausibly`` is the ``plausibly`` command."""

from plausibly.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
