"""The result of checking a law."""

import reprlib
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, repr=False)
class Verdict:
    """True if a law held on everything tried, so that ``assert verdict`` prints any failure.

    Attributes
    ----------
    law
        What was checked.
    counterexample
        The first input on which the law failed.
    reason
        What went wrong there. It is empty if the law held.
    """

    law: str
    counterexample: Any = None
    reason: str = ""

    def __bool__(self) -> bool:
        return not self.reason

    def __repr__(self) -> str:
        if self:
            return f"Verdict({self.law} holds)"
        return f"Verdict({self.law} fails at {reprlib.repr(self.counterexample)}: {self.reason})"
