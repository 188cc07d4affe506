"""The shapes of a call that is not made. Under a tracer its sizes may be symbols."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tegel import _native
from tegel._arrays import export

if TYPE_CHECKING:
    from tegel._kernel import Kernel

_OPERATIONS: dict[str, Callable[..., Any]] = {
    "convert": lambda value: value,
    "shl": lambda value, count: value * 2**count,
    "shr": lambda value, count: value // 2**count,
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "floordiv", "mod", "neg")},
}


def bind_sizes(kernel: "Kernel", values: Sequence[Any]) -> list[Any]:
    """The params and sizes of a call, with each size taken from the first array that has it."""
    numbers = [None if at in kernel._arrays else value for at, value in enumerate(values)]
    for at in kernel._arrays:
        if values[at] is None:
            continue
        name, _, _, rank = kernel.arguments[at]
        shape = values[at].shape
        if len(shape) != rank:
            raise ValueError(f"{name} has {len(shape)} dimensions, but must have {rank}")
        for formula, extent in zip(kernel._extents[at], shape, strict=True):
            if isinstance(formula, list) and formula[0] == "argument":
                place = kernel._places[formula[1]]
                if numbers[place] is None and kernel.arguments[place].kind == "size":
                    numbers[place] = extent
    return numbers


def find(kernel: "Kernel", values: Sequence[Any]) -> list[tuple[int, ...]]:
    """Each argument's shape, after the checks that need no data. Arrays need only a shape."""
    shapes = _native.shapes(kernel._handle, bind_sizes(kernel, values), export)
    for at in kernel._arrays:
        if values[at] is not None and tuple(values[at].shape) != shapes[at]:
            raise ValueError(
                f"{kernel.arguments[at].name} has the shape {list(values[at].shape)}, "
                f"but must have {list(shapes[at])}"
            )
    return shapes


def evaluate(
    kernel: "Kernel", values: Sequence[Any], extremes: Mapping[str, Callable[..., Any]]
) -> list[tuple[Any, ...]] | None:
    """The outputs' shapes by arithmetic on the sizes as they are, with this `min` and `max`.

    It checks nothing, and is None if an extent takes more than that.
    """
    numbers, operations = bind_sizes(kernel, values), {**_OPERATIONS, **extremes}

    def value_of(formula: Any) -> Any:
        if not isinstance(formula, list):
            return formula
        if formula[0] != "argument":
            return operations[formula[0]](*map(value_of, formula[1:]))
        number = numbers[kernel._places[formula[1]]]
        return value_of(formula[2]) if number is None else number

    try:
        return [tuple(map(value_of, kernel._extents[at])) for at in kernel._outputs]
    except (LookupError, ZeroDivisionError):
        return None
