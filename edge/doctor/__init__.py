"""Checks of everything that the daemon depends on. Each gives a `Finding`."""

from typing import Literal, NamedTuple

from edge.errors import Failure


class Finding(NamedTuple):
    level: Literal["ok", "skip", "warn", "FAIL"]
    text: str
    fix: str = ""

    @classmethod
    def of(cls, failure: Failure, usual_fix: str = "") -> "Finding":
        problem, _, remedy = str(failure).partition("; ")
        return cls("FAIL", problem, remedy or usual_fix)
