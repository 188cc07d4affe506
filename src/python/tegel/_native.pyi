"""libtegel's functions: see tegel.h. `values` has an entry for each argument, or None."""

from array import array
from collections.abc import Callable
from typing import Any, NewType, TypeAlias

Handle = NewType("Handle", object)
_Export: TypeAlias = Callable[[str, str | None, bool | None, Any, int | None], object]

def version() -> str: ...
def compile(
    algorithm_path: bytes,
    algorithm_text: bytes,
    schedule_path: bytes | None,
    schedule_text: bytes | None,
    imports: tuple[bytes, ...] | None,
    target: str,
    defines: tuple[bytes, ...],
    exact: bool,
    windowed: bool,
    saved: bytes,
    /,
) -> Handle:
    """Gives a handle even if the source has errors, which are then among its diagnostics."""

def diagnostics(kernel: Handle, /) -> list[tuple[int, str, str | None, int, int, str]]: ...
def arguments(kernel: Handle, /) -> list[tuple[str, int, str, int]]: ...
def imports(kernel: Handle, /) -> list[tuple[bytes, bytes]]: ...
def text(kernel: Handle, what: str, /) -> str: ...
def explain(kernel: Handle, values: tuple[bytes, ...], html: bool, /) -> str: ...
def tune(
    kernel: Handle, values: list[Any], export: Any, threads: int, seconds: float, /
) -> str: ...
def text_for(kernel: Handle, values: tuple[bytes, ...], what: str | None, /) -> str:
    """With `what` None, it compiles for those values."""

def grad(kernel: Handle, of: str, saved: str, constant: str, forward: bool, /) -> str: ...
def xla_handler(kernel: Handle, key: int, /) -> object: ...
def save(kernel: Handle, /) -> bytes: ...
def run(
    kernel: Handle,
    values: list[Any],
    export: _Export,
    make: Callable[[tuple[int, ...], str, Any], object],
    like: object,
    stream: int,
    waits: bool,
    threads: int,
    /,
) -> bool:
    """Puts `make(shape, type, like)` in `values` for each output that is None.

    Returns whether there is code that `save` has yet to give.
    """

def prepare(
    kernel: Handle, values: list[Any], export: _Export, stream: int, threads: int, /
) -> Handle: ...
def shapes(kernel: Handle, values: list[Any], export: _Export, /) -> list[tuple[int, ...]]:
    """A size's value is given as a shape of one extent."""

def needs(kernel: Handle, values: list[Any], export: _Export, windows: array[int], /) -> None: ...
def address(memory: object, /) -> int:
    """Where a buffer starts."""
