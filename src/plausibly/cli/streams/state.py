"""A state file, and the order of writing that lets a killed job be run again."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import plausibly
from plausibly._inputs.errors import InputError
from plausibly.cli.paths import check_output, write_page


def check_outputs(outputs: dict[str, Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse files to write, by option, that are an input or each other."""
    others = list(inputs)
    for option, path in outputs.items():
        if path is not None or option == "-o":
            check_output(path, others, option)
        if path is not None and path.resolve() in [other and other.resolve() for other in others]:
            raise InputError(f"{path} is named twice. Give {option} another name.")
        others.append(path)


def load_state(path: Path | None, kind: type, command: str) -> Any:
    """Return what an earlier run saved, or None before the first."""
    if path is None or not path.exists():
        return None
    if not isinstance(state := plausibly.load(path), kind):
        raise InputError(f"{path} is no state of {command}. Give --state another name.")
    return state


def require_same(path: Path | None, **settings: tuple[object, object]) -> None:
    """Refuse an option, given as its value and the state's, that would change the state's."""
    for name, (given, saved) in settings.items():
        if given is not None and given != saved:
            option = "--" + name.replace("_", "-")
            raise InputError(
                f"{path} was started with another {option}, or none. Leave {option} out, or give "
                "--state a new name."
            )


def finish(state: Any, path: Path | None, page: str | None, report: Path | None) -> None:
    """Write the report, and last of all the state, so that nothing is lost if the job is killed."""
    if page is not None and report is not None:
        write_page(page, report)
    if path is not None:
        state.save(path)
