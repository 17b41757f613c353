"""The list of commands, and what every failure turns into: a message and an exit status."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module

from cyclopts import App, CycloptsError, Group, Parameter

from plausibly import __version__
from plausibly._inputs.errors import InputError, PlausiblyWarning
from plausibly.cli.terminal import say
from plausibly.cli.wording import with_options

COMMANDS = (
    "demo",
    "calibrate",
    "update",
    "predict",
    "evaluate",
    "abstain",
    "threshold",
    "risk",
    "screen",
    "track",
    "monitor",
    "summarize",
    "merge",
)

POLARS_SETTINGS = {
    "POLARS_IGNORE_TIMEZONE_PARSE_ERROR": "1",  # It would panic at a zone such as +05:30.
    "POLARS_UNKNOWN_EXTENSION_TYPE_BEHAVIOR": "load_as_extension",  # A Period is no number.
}


def application(names: Sequence[str] = COMMANDS) -> App:
    """Return the program with these of its commands, importing no others."""
    app = App(
        name="plausibly",
        help="Turn a model's outputs into sets, intervals, flags and alarms with a guarantee.",
        help_format="markdown",
        version=__version__,
        default_parameter=Parameter(negative=()),
        group_parameters=Group("Options", sort_key=1),
        result_action="return_int_as_exit_code_else_zero",
        suppress_keyboard_interrupt=False,
    )
    for place, name in enumerate(names):
        app.command(getattr(import_module(f"plausibly.cli.commands.{name}"), name), sort_key=place)
    return app


def run(arguments: list[str]) -> int:
    """Run a command. The status is 1 for unusable input and 2 for a malformed command line."""
    os.environ.update(POLARS_SETTINGS)
    names = [name for name in arguments[:1] if name in COMMANDS] or COMMANDS
    try:
        with _warnings_as_messages(), _signals_as_exits():
            return int(application(names)(arguments, exit_on_error=False, print_error=False))
    except CycloptsError as error:
        error.verbose = False
        say(f"Error: {error} See --help.")
        return 2
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. Python would try to flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError, MemoryError, ImportError) as error:
        say(f"Error: {_describe(error)}")
        return 1


def _describe(error: Exception) -> str:
    if isinstance(error, OSError):
        return (f"{error.filename}: " if error.filename else "") + f"{error.strerror or error}."
    if isinstance(error, MemoryError):
        return "There is not enough memory. Use fewer rows; only predict reads a table in parts."
    return with_options(error)


@contextmanager
def _warnings_as_messages() -> Iterator[None]:
    @cache  # Every batch of a large file raises the same warning.
    def tell(message: str) -> None:
        say(f"Warning: {message}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", PlausiblyWarning)
        warnings.showwarning = lambda message, *_, **__: tell(with_options(message))
        yield


@contextmanager
def _signals_as_exits() -> Iterator[None]:
    """Unwind on a request to end, so that the draft of an output is removed."""
    names = ["SIGTERM", "SIGHUP"] if threading.current_thread() is threading.main_thread() else []
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    # A signal that is ignored, as under nohup, stays ignored.
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
