"""What differs between array libraries: which arrays will do, how to lend one and how to make one.

A library is never imported here. If one of its arrays has been passed, it is loaded already.
"""

import functools
import math
import operator
import os
import sys
import threading
from typing import Any

import numpy as np

from tegel import _native

Shape = tuple[int, ...]

_LINE_BYTES = 64
_PAGE_BYTES = 4096
_LARGE_BYTES = 128 << 10  # from which malloc maps pages
_CPU_DEVICES = (1, 3)  # DLPack's ordinary and pinned memory
_IMMUTABLE = {"jax", "jaxlib", "tensorflow", "pyarrow"}  # whose DLPack capsules need not say so
TYPE_NAMES = {
    "bool": "bool",
    "index": "int64",
    "bf16": "bfloat16",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
}

# A child forked during an import would inherit the module's lock held, so a fork waits for this.
_importing = threading.RLock()
os.register_at_fork(
    before=_importing.acquire, after_in_parent=_importing.release, after_in_child=_importing.release
)


@functools.cache
def numpy_type(element: str) -> np.dtype[Any]:
    if element != "bf16":
        return np.dtype(TYPE_NAMES[element])
    with _importing:
        import ml_dtypes  # only now, since it takes longer than all the rest
    bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return bfloat16


def make_array(shape: Shape, element: str) -> np.ndarray[Any, Any]:
    """It starts on a cache line, as NumPy's own need not, so that no vector straddles two.

    A large one starts on a page. Its first line would lie just ahead of a large input's place in
    its own page, and the processor would take each load for one of the stores before it.
    """
    dtype = numpy_type(element)
    size = math.prod(shape) * dtype.itemsize
    alignment = _PAGE_BYTES if size >= _LARGE_BYTES else _LINE_BYTES
    memory = np.empty(size + alignment, np.uint8)
    return np.ndarray(shape, dtype, memory, -_native.address(memory) % alignment)


def from_sequence(name: str, element: str, items: object) -> np.ndarray[Any, Any]:
    """Lists or tuples as an array of the type, if that loses no more than a float's last digits."""
    dtype, natural = numpy_type(element), np.array(items)
    kinds = "biuf" if "f" in element else "b" if element == "bool" else "biu"
    if natural.size and natural.dtype.kind not in kinds:
        raise TypeError(f"{name} holds {natural.dtype}, but must hold {element}")
    array = natural.astype(dtype)
    if "f" not in element and not np.array_equal(array, natural):
        raise ValueError(f"{name} is {element}, which cannot hold {natural[array != natural][0]}")
    return array


def _has_read_only_buffer(array: Any) -> bool:
    try:
        return memoryview(array).readonly
    except (TypeError, ValueError, BufferError):
        return False


class Library:
    """Any library with DLPack. Its results are NumPy's, for want of a way to make its own."""

    def __init__(self, kind: type) -> None:
        self.kind = kind
        self.is_immutable = kind.__module__.partition(".")[0] in _IMMUTABLE

    def check(self, name: str, value: Any) -> None:
        """Raises unless the value means just what its memory holds."""

    def lend(
        self, name: str, element: str, is_output: bool, array: Any, stream: int | None
    ) -> object:
        """A DLPack capsule or a buffer, which work on the stream may use."""
        if is_output and (self.is_immutable or _has_read_only_buffer(array)):
            raise ValueError(f"the output {name} is read-only")
        on_card = stream and array.__dlpack_device__()[0] not in _CPU_DEVICES
        options = {"stream": stream} if on_card else {}
        try:
            try:
                return array.__dlpack__(max_version=(1, 0), **options)
            except TypeError:
                return array.__dlpack__(**options)
        except BufferError as error:
            raise TypeError(f"{name} cannot be passed through DLPack: {error}") from error

    def conversion(self, name: str, element: str) -> str:
        """What to write for an array of another type."""
        dtype = "ml_dtypes.bfloat16" if element == "bf16" else f"np.{TYPE_NAMES[element]}"
        return (
            f"{name}.astype({dtype})"
            if hasattr(self.kind, "astype")
            else f"np.asarray({name}, {dtype})"
        )

    def make(self, shape: Shape, element: str, like: Any) -> Any:
        return make_array(shape, element)

    def make_on_card(self, shape: Shape, element: str, like: Any) -> Any:
        raise TypeError(
            "an output is made on the card only if the first input is a PyTorch tensor there: "
            "pass out="
        )

    def finish(self, made: Any, like: Any) -> Any:
        """What the caller gets for a result that `make` made."""
        return made

    def stream(self, array: Any) -> int | None:
        """The CUDA stream on which the array's library will use it next, if that is known."""
        return None


class NumPy(Library):
    def __init__(self, kind: type) -> None:
        super().__init__(kind)
        self.has_own_arithmetic = issubclass(kind, np.ndarray) and (
            kind.__array_ufunc__ is not np.ndarray.__array_ufunc__
            or kind.__array_function__ is not np.ndarray.__array_function__
        )

    def check(self, name: str, value: Any) -> None:
        if isinstance(value, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
            if np.ma.is_masked(value):
                raise TypeError(
                    f"{name} has masked elements, and a kernel knows no masks: "
                    f"pass {name}.filled(VALUE), or {name}.data and {name}.mask"
                )
        elif self.has_own_arithmetic:
            raise TypeError(
                f"{name} is a {self.kind.__name__}, whose own rules a kernel would not follow: "
                f"pass np.asarray({name}) for its bare numbers"
            )

    def lend(
        self, name: str, element: str, is_output: bool, array: Any, stream: int | None
    ) -> object:
        array = np.asarray(array)
        if array.dtype.name == "bfloat16" and element == "bf16":
            array = array.view(np.uint16)
        if array.dtype.kind not in "biuf" or not array.dtype.isnative or array.dtype.isbuiltin == 2:
            raise TypeError(f"{name} holds {array.dtype}, but must hold {element}")
        if all(stride % array.itemsize == 0 for stride in array.strides):
            return array
        if is_output:
            raise ValueError(f"the strides of the output {name} are not whole elements")
        return np.ascontiguousarray(array)


class Buffers(Library):
    def lend(
        self, name: str, element: str, is_output: bool, array: Any, stream: int | None
    ) -> object:
        return array

    def finish(self, made: Any, like: Any) -> Any:
        if like is None:
            return made
        return (made.view(np.uint16) if made.dtype.name == "bfloat16" else made).data


class Sequences(Library):
    def lend(
        self, name: str, element: str, is_output: bool, array: Any, stream: int | None
    ) -> object:
        if is_output:
            raise TypeError(f"the output {name} must be an array, not a {self.kind.__name__}")
        made = from_sequence(name, element, array)
        return made.view(np.uint16) if element == "bf16" else made


class Torch(Library):
    """PyTorch marks all that makes a tensor more than its memory by dispatch keys, and likewise all
    that watches a thread's operations. Only the ordinary keys are let through."""

    def __init__(self, kind: type) -> None:
        super().__init__(kind)
        torch = sys.modules["torch"]
        self.torch: Any = torch
        self.types = {key: getattr(torch, name, None) for key, name in TYPE_NAMES.items()}
        self.is_subclass = kind not in (torch.Tensor, torch.nn.Parameter)
        self.unusual = ~self._mask(
            *("BackendSelect", "ADInplaceOrView"),
            *(role + device for role in ("", "Autograd", "Autocast") for device in ("CPU", "CUDA")),
        )
        self.functorch = self._mask(
            "FuncTorchDynamicLayerFrontMode", "FuncTorchDynamicLayerBackMode"
        )
        self.thread_keys = torch._C._dispatch_tls_local_include_set
        self.tensor_keys = torch._C._dispatch_keys
        self.forward_ad = torch.autograd.forward_ad
        self.increment_version = torch.autograd.graph.increment_version

    def _mask(self, *names: str) -> int:
        native = self.torch._C
        sets = (native.DispatchKeySet(getattr(native.DispatchKey, name)) for name in names)
        return functools.reduce(operator.or_, (keys.raw_repr() for keys in sets), 0)

    def check(self, name: str, value: Any) -> None:
        watchers = self.thread_keys().raw_repr() & self.unusual
        # In an autograd.Function, torch.func has set its transforms aside but left their keys on.
        if watchers and (
            watchers & ~self.functorch or self.torch._C._functorch.peek_interpreter_stack()
        ):
            raise TypeError(
                f"{name} is being traced or transformed by PyTorch, which cannot see into a "
                "kernel: call tegel.torch.op(kernel) instead"
            )
        if self.tensor_keys(value).raw_repr() & self.unusual:
            if value.is_neg():
                raise TypeError(f"{name} is negated lazily: pass {name}.resolve_neg()")
            raise TypeError(
                f"{name} must be a dense tensor whose memory holds its values, "
                f"not one with {self.tensor_keys(value)}"
            )
        if (value.requires_grad and self.torch.is_grad_enabled()) or (
            self.forward_ad._current_level >= 0
            and self.forward_ad.unpack_dual(value).tangent is not None
        ):
            raise TypeError(
                f"{name} requires a gradient, and a kernel has none: pass {name}.detach(), "
                "or call tegel.torch.op(kernel) instead"
            )

    def lend(
        self, name: str, element: str, is_output: bool, array: Any, stream: int | None
    ) -> object:
        try:
            # The method lets a subclass have its say, but takes several times as long.
            capsule = (
                super().lend(name, element, is_output, array.detach(), stream)
                if self.is_subclass
                else self.torch.to_dlpack(array)
            )
        except (BufferError, RuntimeError) as error:
            raise TypeError(f"{name} cannot be passed through DLPack: {error}") from error
        if is_output:  # so that autograd refuses to use values that it saved
            self.increment_version(array)
        return capsule

    def conversion(self, name: str, element: str) -> str:
        return f"{name}.to(torch.{TYPE_NAMES[element]})"

    def make(self, shape: Shape, element: str, like: Any) -> Any:
        return self.torch.empty(shape, dtype=self.types[element], device=like.device)

    def make_on_card(self, shape: Shape, element: str, like: Any) -> Any:
        return (self.make if like.is_cuda else super().make_on_card)(shape, element, like)

    def stream(self, array: Any) -> int | None:
        # torch.cuda.current_stream would take as long as all the rest of a call.
        if not array.is_cuda:
            return None
        stream: int = self.torch._C._cuda_getCurrentRawStream(array.get_device())
        return stream


class Standard(Library):
    """The array API standard. Its arrays may be immutable, so results are filled in first."""

    def check(self, name: str, value: Any) -> None:
        if isinstance(value, getattr(sys.modules.get("jax.core"), "Tracer", ())):
            raise TypeError(
                f"{name} is being traced by JAX, which cannot see into a kernel: "
                "call tegel.jax.op(kernel) instead"
            )

    def finish(self, made: Any, like: Any) -> Any:
        space = like.__array_namespace__()
        if made.dtype.name == "bfloat16":
            return space.asarray(made)
        # JAX, unless it is told otherwise, cuts 64 bits to 32 without a word.
        if made.itemsize == 8:
            sample = space.from_dlpack(np.zeros(1, made.dtype))
            if np.from_dlpack(sample).dtype != made.dtype:
                return made
        return space.from_dlpack(made)


class _Libraries(dict[type, Library]):
    def __missing__(self, kind: type) -> Library:
        library: type[Library]
        if issubclass(kind, np.ndarray | np.generic):
            library = NumPy
        elif issubclass(kind, getattr(sys.modules.get("torch"), "Tensor", ())):
            library = Torch
        elif issubclass(kind, list | tuple):
            library = Sequences
        elif issubclass(kind, getattr(sys.modules.get("jax.core"), "Tracer", ())):
            library = Standard
        elif hasattr(kind, "__dlpack__"):
            library = Standard if hasattr(kind, "__array_namespace__") else Library
        else:
            library = Buffers
        return self.setdefault(kind, library(kind))


libraries = _Libraries()


def export(
    name: str, element: str | None, is_output: bool | None, value: Any, stream: int | None
) -> Any:
    """What a call may use in a value's place.

    `element` is None for a param or a size, and `is_output` for an array that `make` has just made.
    """
    library = libraries[type(value)]
    if is_output is not None:
        library.check(name, value)
    if element is None:  # NumPy would give a complex number's real part
        return complex(value) if isinstance(value, np.complexfloating) else value
    return library.lend(name, element, bool(is_output), value, stream)
