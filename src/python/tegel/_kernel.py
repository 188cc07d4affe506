"""A compiled kernel: making one, calling it, looking into it and pickling it."""

import collections
import functools
import html
import json
import os
import re
import sys
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tegel import _cache, _diagnostics, _native, _shapes
from tegel._arrays import export, libraries, numpy_type

Sizes = Mapping[str, object] | Iterable[Mapping[str, object]]
Names = str | Iterable[str]

_KINDS = ("input", "output", "param", "size", "inout")


class Argument(NamedTuple):
    name: str
    kind: str  # "input", "output", "inout", "param" or "size"
    type: str  # as the algorithm spells it: "f32"
    rank: int


class ArrayType(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Request(NamedTuple):
    """All that a kernel is made from, in the order that _native.compile takes it."""

    algorithm_path: bytes
    algorithm_text: bytes
    schedule_path: bytes | None
    schedule_text: bytes | None
    imports: tuple[bytes, ...] | None  # each path and then its text; None to read them from disk
    target: str
    defines: tuple[bytes, ...]
    exact: bool
    windowed: bool = False


class Explanation:
    """A report on a kernel, which prints as text and shows in a notebook as a page."""

    def __init__(self, handle: "_native.Handle", values: tuple[bytes, ...]) -> None:
        self._handle, self._values = handle, values
        self.text = _native.explain(handle, values, False)

    @property
    def html(self) -> str:
        """One page that needs no other file."""
        return _native.explain(self._handle, self._values, True)

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        # In a frame, so that the page's styles and the notebook's leave each other alone.
        return (
            f'<iframe srcdoc="{html.escape(self.html)}" sandbox="allow-scripts" '
            'style="width: 100%; height: 40em; border: 0"></iframe>'
        )


class Kernel:
    """An algorithm under a schedule, made by `load` or `compile`. Any thread may call it."""

    def __init__(self, request: Request, threads: int | None = None) -> None:
        self._entry = entry = _cache.locate(request._replace(imports=None))
        self._handle = handle = _native.compile(*request, _cache.read(entry))
        self.diagnostics = _diagnostics.collect(handle)
        self.name = _native.text(handle, "name")
        self.threads = threads
        self._is_on_card = request.target.startswith("cuda")
        imports = tuple(part for file in _native.imports(handle) for part in file)
        self._request = request._replace(imports=imports)
        self._is_prepared = False
        self._describe()

    def _describe(self) -> None:
        self.arguments = tuple(
            Argument(name, _KINDS[kind], element, rank)
            for name, kind, element, rank in _native.arguments(self._handle)
        )
        self._places = {argument.name: at for at, argument in enumerate(self.arguments)}
        self._inputs = self._places_of("input", "inout")
        self._outputs = self._places_of("output")
        self._arrays = self._inputs + self._outputs
        self._results = results_type(tuple(self.arguments[at].name for at in self._outputs))
        self._save()

    def _save(self) -> None:
        _cache.write(self._entry, _native.save(self._handle))

    def _places_of(self, *kinds: str) -> list[int]:
        return [at for at, argument in enumerate(self.arguments) if argument.kind in kinds]

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """Runs the kernel on inputs, given in order or by name, and on params and sizes by name.

        `out=`, or an output's name, gives an array to fill; other outputs are made like the first
        input. Several come back as a named tuple. An inout is given as an input is, and changed.
        """
        if "torch._dynamo" in sys.modules:
            compiler = sys.modules["torch"].compiler
            if compiler.is_dynamo_compiling():
                return compiler.disable(self.__call__)(*inputs, **named)
        return self._run(self._bind(inputs, named), self.threads)

    # torch.compile must not trace a call, or it might keep the stream that it saw. These marks keep
    # it from inlining one, and the test above from tracing one on its own.
    vars(__call__).update(
        _torchdynamo_disable=True,
        _torchdynamo_disable_msg="it calls a tegel kernel; use tegel.torch.op(kernel)",
    )

    def _run(self, values: list[Any], threads: int | None) -> Any:
        like = None
        for at in self._arrays:
            if (like := values[at]) is not None:
                break
        library = libraries[type(like)]
        given = values.copy()
        stream, waits = self._choose_stream(values) if self._is_on_card else (0, False)
        make = library.make_on_card if self._is_on_card else library.make
        try:
            if _native.run(self._handle, values, export, make, like, stream, waits, threads or 0):
                self._save()
        except TypeError as error:
            self._advise_conversion(error, given)
            raise
        for at in self._outputs:
            if given[at] is None:
                values[at] = library.finish(values[at], like)
        if len(self._outputs) <= 1:
            return values[self._outputs[0]] if self._outputs else None
        return self._results(*[values[at] for at in self._outputs])

    def _advise_conversion(self, error: TypeError, values: list[Any]) -> None:
        found = re.search(r"error: (\S+) holds \S+, but must hold (\w+)", str(error))
        if found and (at := self._places[found[1]]) in self._inputs:
            conversion = libraries[type(values[at])].conversion(found[1], found[2])
            error.args = (f"{error}\nhelp: convert it: {conversion}",)

    def prepare(self, /, **named: Any) -> "Kernel":
        """A kernel without these inputs, params and sizes, for calls in which they stay the same.

        What rests on them alone is computed now. It keeps its own copy of all that it will read.
        """
        values: list[Any] = [None] * len(self.arguments)
        for name, value in named.items():
            if name not in self._places:
                raise TypeError(f"{self._signature()} has no argument called {name}")
            values[self._places[name]] = value
        stream = self._choose_stream(values)[0] if self._is_on_card else 0
        prepared = object.__new__(type(self))
        vars(prepared).update(vars(self), _is_prepared=True)
        prepared._handle = _native.prepare(self._handle, values, export, stream, self.threads or 0)
        prepared._describe()
        return prepared

    def _choose_stream(self, values: list[Any]) -> tuple[int, bool]:
        """Also whether to wait for the card, since some array's next use may be off the stream."""
        arrays = [values[at] for at in self._arrays if values[at] is not None]
        streams = [libraries[type(array)].stream(array) for array in arrays]
        return next((stream for stream in streams if stream is not None), 0), None in streams

    def _bind(
        self, inputs: tuple[Any, ...], named: Mapping[str, Any], lacks_inputs: bool = False
    ) -> list[Any]:
        """A value or None for each argument."""
        values: list[Any] = [None] * len(self.arguments)
        if len(inputs) > len(self._inputs):
            raise TypeError(
                f"{self._signature()} was given {len(inputs)} inputs; params go by name"
            )
        for position, value in enumerate(inputs):
            values[self._inputs[position]] = value
        for name, value in named.items():
            at = self._places.get(name)
            if name == "out" and (at is None or (type(value) is tuple and at in self._outputs)):
                self._bind_outputs(values, value)
            elif at is None:
                raise TypeError(f"{self._signature()} has no argument called {name}")
            elif value is not None:
                self._bind_once(values, at, value)
        for at in self._inputs:
            if values[at] is None and not lacks_inputs:
                raise TypeError(f"{self._signature()} lacks the input {self.arguments[at].name}")
        return values

    def _bind_outputs(self, values: list[Any], out: Any) -> None:
        arrays = out if isinstance(out, tuple) else (out,)
        if out is not None and len(arrays) != len(self._outputs):
            raise TypeError(
                f"out= must have an array or None for each output of {self._signature()}"
            )
        for position, array in enumerate(arrays):
            if array is not None:
                self._bind_once(values, self._outputs[position], array)

    def _bind_once(self, values: list[Any], at: int, value: Any) -> None:
        if values[at] is not None:
            raise TypeError(f"{self._signature()} was given {self.arguments[at].name} twice")
        values[at] = value

    def _signature(self) -> str:
        taken = [each.name for each in self.arguments if each.kind in ("input", "inout")]
        taken += [each.name + "=" for each in self.arguments if each.kind == "param"]
        return f"{self.name}({', '.join(taken)}) -> {', '.join(self._output_names())}"

    def _output_names(self) -> list[str]:
        return [self.arguments[at].name for at in self._outputs]

    @property
    def algorithm(self) -> str:
        """The text of its algorithm."""
        return self._request.algorithm_text.decode(errors="replace")

    @functools.cached_property
    def _extents(self) -> Any:
        return json.loads(_native.text(self._handle, "extents"))

    def shapes(self, /, *inputs: Any, **named: Any) -> dict[str, ArrayType]:
        """The shape and type of each output of a call, which is checked but not made.

        An input need only have a `shape`, and sizes by name may stand in for the inputs.
        """
        values = self._bind(inputs, named, lacks_inputs=True)
        for at in self._inputs:
            if isinstance(values[at], list | tuple):
                values[at] = np.array(values[at])
        shapes = _shapes.find(self, values)
        return {
            self.arguments[at].name: ArrayType(shapes[at], numpy_type(self.arguments[at].type))
            for at in self._outputs
        }

    def grad(
        self,
        /,
        *of: str,
        saved: Names = (),
        constant: Names = (),
        forward: bool = False,
        schedule: str | None = None,
    ) -> "Kernel":
        """The kernel that `tegel grad` prints, with the same options, under a schedule's text.

        It takes OUT_grad in place of each float output, and gives the gradients of the named inputs
        and params; by default, of every float input. Raises CompileError.
        """
        self._portable_request()
        lists = [
            names if isinstance(names, str) else ",".join(names) for names in (of, saved, constant)
        ]
        try:
            text = _native.grad(self._handle, lists[0], lists[1], lists[2], forward)
        except ValueError as error:
            raise _diagnostics.CompileError(_diagnostics.parse(str(error))) from None
        name = f"{self.name}_{'forward' if forward else 'grad'}"
        target, exact = self._request.target, self._request.exact
        return compile(text, schedule, name=name, target=target, exact=exact, threads=self.threads)

    def stage(self, name: str, /, **values: object) -> str:
        """The text of a stage, named as for `tegel compile --emit`: "tile", "tiny", "asm"...

        It is for a call with these arguments, or with none for any call.
        """
        if not values:
            return _native.text(self._handle, name)
        return _native.text_for(self._handle, self._numbers((), values), name)

    def schedule(self, /, *inputs: Any, **named: Any) -> str:
        """The script that a call gets. Sizes may stand in for arrays; any left out are chosen."""
        return _native.text_for(self._handle, self._numbers(inputs, named), "schedule")

    def tune(self, /, *inputs: Any, seconds: float = 20, **named: Any) -> tuple["Kernel", str]:
        """Searches as `tegel tune` does, for this call. Gives the best kernel and its script."""
        values = self._bind(inputs, named)
        script = _native.tune(self._handle, values, export, self.threads or 0, seconds)
        path = self._request.schedule_path or os.fsencode(f"{self.name}.sched")
        request = self._request._replace(schedule_path=path, schedule_text=script.encode())
        return Kernel(request, self.threads), script

    def _numbers(self, inputs: tuple[Any, ...], named: Mapping[str, Any]) -> tuple[bytes, ...]:
        """The sizes and params of a call whose arrays are all given, or else none of them."""
        arrays = {"out", *(self.arguments[at].name for at in self._arrays)}
        numbers = {name: value for name, value in named.items() if name not in arrays}
        if inputs or len(numbers) < len(named):
            shapes = _native.shapes(self._handle, self._bind(inputs, named), export)
            numbers |= {self.arguments[at].name: shapes[at][0] for at in self._places_of("size")}
        return spell_all(numbers)

    def explain(self, /, **values: object) -> Explanation:
        """What `tegel explain` says, at these sizes and params. Sizes left out are chosen."""
        return Explanation(self._handle, spell_all(values))

    def __repr__(self) -> str:
        return f"<tegel.Kernel {self._signature()}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """As its sources, so that whoever loads it compiles it for their own processor."""
        return Kernel, (self._portable_request(), self.threads)

    def _portable_request(self) -> Request:
        if self._is_prepared:
            raise TypeError(
                "a prepared kernel belongs to its process, and can only be called: "
                "use the kernel that it came from"
            )
        return self._request

    def __dask_tokenize__(self) -> tuple[Any, ...]:
        return "tegel", *self._portable_request()


@functools.cache
def results_type(names: tuple[str, ...]) -> Any:
    """A named tuple that pickles, though it is made here. A name that Python reserves is `_1`..."""
    methods = {"__slots__": (), "__reduce__": lambda self: (_make_results, (names, tuple(self)))}
    return type("Results", (collections.namedtuple("Results", names, rename=True),), methods)


def _make_results(names: tuple[str, ...], arrays: tuple[Any, ...]) -> Any:
    return results_type(names)(*arrays)


def _spell(value: object) -> str:
    """A value as the command line takes it."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_spell, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def spell_all(values: Mapping[str, object]) -> tuple[bytes, ...]:
    return tuple(f"{name}={_spell(value)}".encode() for name, value in values.items())


def _build(
    algorithm: tuple[bytes, bytes],
    schedule: tuple[bytes, bytes] | tuple[None, None],
    target: str,
    defines: Mapping[str, object] | None,
    exact: bool,
    threads: int | None,
    sizes: Sizes | None,
) -> Kernel:
    words = spell_all(defines or {})
    request = Request(*algorithm, schedule[0], schedule[1], None, target, words, exact)
    kernel = Kernel(request, threads)
    if printed := _native.text(kernel._handle, "printed"):
        print(printed, end="")
    if kernel.diagnostics:
        warnings.warn(_diagnostics.render(kernel.diagnostics), _diagnostics.CompileWarning, 3)
    for values in [sizes] if isinstance(sizes, Mapping) else sizes or ():
        _native.text_for(kernel._handle, kernel._numbers((), values), None)
        kernel._save()
    return kernel


def _read(path: str | os.PathLike[str]) -> tuple[bytes, bytes]:
    return os.fsencode(path), Path(path).read_bytes()


def load(
    algorithm: str | os.PathLike[str],
    schedule: str | os.PathLike[str] | None = None,
    *,
    target: str = "host",
    defines: Mapping[str, object] | None = None,
    exact: bool = False,
    threads: int | None = None,
    sizes: Sizes | None = None,
) -> Kernel:
    """Compiles an .alg file under a .sched file, or under a schedule that tegel chooses.

    The options are the command's --target, -D, --exact and --threads. Raises CompileError.
    Machine code is made at a call, for its shape class, or now for each mapping in `sizes`.
    """
    source = _read(algorithm)
    script = (None, None) if schedule is None else _read(schedule)
    return _build(source, script, target, defines, exact, threads, sizes)


def compile(
    algorithm: str,
    schedule: str | None = None,
    *,
    name: str = "kernel",
    target: str = "host",
    defines: Mapping[str, object] | None = None,
    exact: bool = False,
    threads: int | None = None,
    sizes: Sizes | None = None,
) -> Kernel:
    """As `load`, from the texts. Diagnostics call them NAME.alg and NAME.sched."""
    path = os.fsencode(name)
    script = (None, None) if schedule is None else (path + b".sched", schedule.encode())
    source = (path + b".alg", algorithm.encode())
    return _build(source, script, target, defines, exact, threads, sizes)
