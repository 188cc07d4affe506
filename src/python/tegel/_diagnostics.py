"""What the compiler says about a source, as data and as exceptions."""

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


def collect(handle: "_native.Handle") -> tuple[Diagnostic, ...]:
    """The kernel's warnings. Raises CompileError if it has errors."""
    found = tuple(
        Diagnostic(_SEVERITIES[remark[0]], *remark[1:]) for remark in _native.diagnostics(handle)
    )
    if any(diagnostic.severity == "error" for diagnostic in found):
        raise CompileError(found)
    return found
