"""What the compiler says about a source, as data and as exceptions."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from tegel import _native

_SEVERITIES = ("error", "warning", "note", "help")


class Diagnostic(NamedTuple):
    """An error or a warning, or a note or help for the one before it."""

    severity: str
    message: str
    path: str | None
    line: int  # from 1, like the column; 0 if there is no path
    column: int
    rendered: str  # as the command prints it, with the source line


class CompileError(Exception):
    """A fault in an algorithm, a schedule or an option."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return render(self.diagnostics)


class CompileWarning(UserWarning):
    """What the compiler said of a kernel that it did compile."""


def render(diagnostics: Iterable[Diagnostic]) -> str:
    return "".join(diagnostic.rendered for diagnostic in diagnostics).rstrip("\n")


def parse(text: str) -> list[Diagnostic]:
    """From the rendered message of a call into libtegel that failed."""
    start = r"^(?:(.*?):(\d+):(\d+): |tegel: )?(error|warning|note|help): (.*)\n(?: .*\n)*"
    return [
        Diagnostic(found[4], found[5], found[1], int(found[2] or 0), int(found[3] or 0), found[0])
        for found in re.finditer(start, text + "\n", re.MULTILINE)
    ]


def collect(handle: "_native.Handle") -> tuple[Diagnostic, ...]:
    """The kernel's warnings. Raises CompileError if it has errors."""
    found = tuple(
        Diagnostic(_SEVERITIES[remark[0]], *remark[1:]) for remark in _native.diagnostics(handle)
    )
    if any(diagnostic.severity == "error" for diagnostic in found):
        raise CompileError(found)
    return found
