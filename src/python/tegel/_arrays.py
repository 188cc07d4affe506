"""What differs between array libraries: how to lend an array, make one, and find its stream.

A library is never imported here. If one of its arrays has been passed, it is loaded already.
"""

import functools
import sys
from typing import Any

import numpy as np

Shape = tuple[int, ...]

_CPU_DEVICES = (1, 3)  # DLPack's ordinary and pinned memory
_TYPE_NAMES = {
    "bool": "bool",
    "index": "int64",
    "bf16": "bfloat16",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
}


@functools.cache
def numpy_type(element: str) -> np.dtype[Any]:
    if element != "bf16":
        return np.dtype(_TYPE_NAMES[element])
    try:
        import ml_dtypes
    except ImportError:
        return np.dtype(np.uint16)
    bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return bfloat16


class Library:
    """Any library with DLPack. Its results are NumPy's, for want of a way to make its own."""

    def lend(self, name: str, is_output: bool, array: Any) -> object:
        """A capsule or a buffer, for an array whose own buffer, if any, would not do."""
        if not hasattr(array, "__dlpack__"):
            raise TypeError(
                f"{name} must be an array with DLPack or a buffer of plain numbers, "
                f"not {type(array).__name__}"
            )
        stream = self.stream(array)
        options = {"stream": stream} if stream else {}
        try:
            try:
                return array.__dlpack__(max_version=(1, 0), **options)
            except TypeError:
                return array.__dlpack__(**options)
        except BufferError as error:
            raise TypeError(f"{name} cannot be passed through DLPack: {error}") from error

    def make(self, shape: Shape, element: str, like: Any) -> Any:
        return np.empty(shape, numpy_type(element))

    def finish(self, made: Any, like: Any) -> Any:
        """What the caller gets for a result that `make` made."""
        return made

    def stream(self, array: Any) -> int:
        return 0


class NumPy(Library):
    def lend(self, name: str, is_output: bool, array: Any) -> object:
        if array.dtype.name == "bfloat16":
            array = np.asarray(array).view(np.uint16)
        if array.dtype.kind not in "biuf" or not array.dtype.isnative:
            raise TypeError(f"{name} holds {array.dtype}; convert it with astype")
        if all(stride % array.itemsize == 0 for stride in array.strides):
            return array
        if is_output:
            raise ValueError(f"the strides of the output {name} are not whole elements")
        return np.ascontiguousarray(array)


class Buffers(Library):
    def finish(self, made: Any, like: Any) -> Any:
        return (made.view(np.uint16) if made.dtype.name == "bfloat16" else made).data


class Torch(Library):
    def __init__(self) -> None:
        self.torch: Any = sys.modules["torch"]
        self.types = {key: getattr(self.torch, name, None) for key, name in _TYPE_NAMES.items()}

    def lend(self, name: str, is_output: bool, array: Any) -> object:
        # The method __dlpack__ makes these checks too, but takes several times as long.
        if array.requires_grad and self.torch.is_grad_enabled():
            raise TypeError(
                f"{name} requires a gradient, and a kernel has none: pass {name}.detach()"
            )
        if array.is_neg():
            raise TypeError(f"{name} is negated lazily: pass {name}.resolve_neg()")
        try:
            return self.torch.to_dlpack(array)
        except (BufferError, RuntimeError) as error:
            raise TypeError(f"{name} cannot be passed through DLPack: {error}") from error

    def make(self, shape: Shape, element: str, like: Any) -> Any:
        return self.torch.empty(shape, dtype=self.types[element], device=like.device)

    def stream(self, array: Any) -> int:
        return self.torch.cuda.current_stream(array.device).cuda_stream if array.is_cuda else 0


class Standard(Library):
    """The array API standard. Its arrays may be immutable, so results are filled in first."""

    def make(self, shape: Shape, element: str, like: Any) -> Any:
        if like.__dlpack_device__()[0] not in _CPU_DEVICES:
            raise TypeError(f"cannot make a {type(like).__name__} on its device: pass out=")
        return super().make(shape, element, like)

    def finish(self, made: Any, like: Any) -> Any:
        space = like.__array_namespace__()
        return space.asarray(made) if made.dtype.name == "bfloat16" else space.from_dlpack(made)


class _Libraries(dict[type, Library]):
    def __missing__(self, kind: type) -> Library:
        library: Library
        if issubclass(kind, np.ndarray | np.generic):
            library = NumPy()
        elif issubclass(kind, getattr(sys.modules.get("torch"), "Tensor", ())):
            library = Torch()
        elif hasattr(kind, "__dlpack__"):
            library = Standard() if hasattr(kind, "__array_namespace__") else Library()
        else:
            library = Library() if kind is type(None) else Buffers()
        self[kind] = library
        return library


libraries = _Libraries()


def export(name: str, is_output: bool, array: Any) -> object:
    return libraries[type(array)].lend(name, is_output, array)
