"""Runs a kernel over chunked arrays, on any Dask scheduler.

Each chunk of the result is one task. The compiler says what it needs of each input; the task is
given just the chunks that hold that, and calls a form of the kernel that takes windows of arrays.
"""

import bisect
import functools
import itertools
import math
import operator
import warnings
from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask.array
import dask.base
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef

from tegel import _native
from tegel._arrays import Shape, export, libraries, make_array, numpy_type
from tegel._kernel import Kernel, Request

__all__ = ["WholeInputWarning", "apply"]

_MAX_RANK = 16  # as in tegel.h

Chunks = tuple[tuple[int, ...], ...]


class WholeInputWarning(UserWarning):
    """A chunk of the result needs every chunk of an input, which must then fit in memory."""


class _Window(NamedTuple):
    start: Shape
    extent: Shape


class _Cut(NamedTuple):
    """What a window takes from one chunk."""

    chunk: tuple[int, ...]
    source: tuple[slice, ...]
    target: tuple[slice, ...]


class _Job(NamedTuple):
    """What a task must know. The keys are places among the kernel's arguments."""

    numbers: dict[int, Any]
    windows: dict[int, _Window]
    cuts: dict[int, list[_Cut]]
    wanted: dict[int, _Window]
    threads: int | None


@functools.lru_cache(maxsize=64)
def _windowed(request: Request) -> Kernel:
    return Kernel(request._replace(windowed=True))


def _checked(name: str, value: Any) -> Any:
    libraries[type(value)].check(name, value)
    return value


def _gather(cuts: list[_Cut], chunks: Sequence[Any], window: _Window, element: str) -> Any:
    if len(cuts) == 1:
        return np.asarray(chunks[0])[cuts[0].source]
    held = np.empty(window.extent, chunks[0].dtype if chunks else numpy_type(element))
    for cut, chunk in zip(cuts, chunks, strict=True):
        np.copyto(held[cut.target], np.asarray(chunk)[cut.source], casting="no")
    return held


def _compute(request: Request, job: _Job, *chunks: Any) -> tuple[Any, ...]:
    """One task. The chunks are those of the job's cuts, in order."""
    kernel = _windowed(request)
    values = [job.numbers.get(at) for at in range(len(kernel.arguments))]
    remaining = iter(chunks)
    for at, window in job.windows.items():
        name, kind, element, _ = kernel.arguments[at]
        for axis, start in enumerate(window.start):
            if (place := kernel._places.get(f"{name}.start{axis}")) is not None:
                values[place] = start
        if kind == "input":
            own = [_checked(name, next(remaining)) for _ in job.cuts[at]]
            values[at] = _gather(job.cuts[at], own, window, element)
        else:
            values[at] = make_array(window.extent, element)
    kernel._run(values, job.threads)
    return tuple(_crop(values[at], job.windows[at], wanted) for at, wanted in job.wanted.items())


def _crop(held: Any, window: _Window, wanted: _Window) -> Any:
    """A copy, since a view would keep the rest alive."""
    if window == wanted:
        return held
    if 0 in wanted.extent:
        return np.empty(wanted.extent, held.dtype)
    offsets = map(operator.sub, wanted.start, window.start)
    return held[
        tuple(slice(at, at + n) for at, n in zip(offsets, wanted.extent, strict=True))
    ].copy()


def _cut_axis(edges: list[int], start: int, extent: int) -> list[tuple[int, slice, slice]]:
    """`edges` has where each chunk starts, then the end. A window may wrap round past that."""
    cuts, done = [], 0
    while done < extent:
        at = (start + done) % edges[-1]
        chunk = bisect.bisect_right(edges, at) - 1
        count = min(edges[chunk + 1] - at, extent - done)
        offset = at - edges[chunk]
        cuts.append((chunk, slice(offset, offset + count), slice(done, done + count)))
        done += count
    return cuts


def _cut(edges: list[list[int]], window: _Window) -> list[_Cut]:
    axes = map(_cut_axis, edges, window.start, window.extent)
    return [
        _Cut(*(tuple(axis[part] for axis in cut) for part in range(3)))  # type: ignore[arg-type]
        for cut in itertools.product(*axes)
    ]


def _edges(chunks: Chunks) -> list[list[int]]:
    return [[0, *itertools.accumulate(axis)] for axis in chunks]


class _Planner:
    """Lays out the tasks of one `apply`."""

    def __init__(self, kernel: Kernel, values: list[Any], threads: int | None) -> None:
        for argument in kernel.arguments:
            if argument.kind == "inout":
                raise TypeError(f"{argument.name} is an inout, but a Dask array cannot be changed")
        self.kernel, self.threads = kernel, threads
        self.inputs = {at: self._as_input(at, values[at]) for at in kernel._inputs}
        for at, chunked in self.inputs.items():
            values[at] = np.broadcast_to(np.empty((), chunked.dtype), chunked.shape)
        self.shapes = _native.shapes(kernel._handle, values, export)
        self.numbers = {
            at: self.shapes[at][0] if argument.kind == "size" else values[at]
            for at, argument in enumerate(kernel.arguments)
            if argument.kind in ("param", "size")
        }
        self.edges = {at: _edges(chunked.chunks) for at, chunked in self.inputs.items()}
        self.windowed = _windowed(kernel._portable_request())
        self.read_whole: dict[str, None] = {}

    def _as_input(self, at: int, value: Any) -> Any:
        name = self.kernel.arguments[at].name
        if not isinstance(value, dask.array.Array):
            _checked(name, value)
            # Neither conversion drops a mask, so each chunk's can be checked.
            value = dask.array.asanyarray(
                value if hasattr(value, "shape") else np.ma.asarray(value)
            )
        if any(math.isnan(extent) for extent in value.shape):
            raise ValueError(f"the shape of {name} is unknown: call {name}.compute_chunk_sizes()")
        return value

    def find_needs(self, wanted: dict[int, _Window]) -> dict[int, _Window]:
        """The window that a call holds of each array, to compute those that are wanted."""
        count = len(self.windowed.arguments)
        numbers = array("q", bytes(8 * 2 * _MAX_RANK * count))

        def part(at: int, half: int) -> slice:
            first = (2 * at + half) * _MAX_RANK
            return slice(first, first + len(self.shapes[at]))

        for at in self.kernel._outputs:
            window = wanted.get(at) or self._idle_window(at, wanted)
            numbers[part(at, 0)], numbers[part(at, 1)] = (array("q", half) for half in window)
        values = [self.numbers.get(at) for at in range(count)]
        _native.needs(self.windowed._handle, values, export, numbers)
        return {
            at: _Window(tuple(numbers[part(at, 0)]), tuple(numbers[part(at, 1)]))
            for at in self.kernel._arrays
        }

    def _idle_window(self, at: int, wanted: dict[int, _Window]) -> _Window:
        """Bounds take in even an empty window's corner, so it is put near what is wanted."""
        other, near = next(iter(wanted.items()))
        shape = self.shapes[at]
        axes = _match_axes(shape, self.shapes[other])
        start = tuple(0 if axis is None else near.start[axis] for axis in axes)
        return _Window(start, (0,) * len(shape))

    def choose_chunks(self, outputs: list[int]) -> Chunks:
        """Follows the inputs' chunks, along each axis where a part costs less than the whole."""
        shape = self.shapes[outputs[0]]
        if 0 in shape:
            return tuple((extent,) for extent in shape)
        origin = (0,) * len(shape)
        whole = self.find_needs(dict.fromkeys(outputs, _Window(origin, shape)))
        chunks: list[Any] = []
        for axis, extent in enumerate(shape):
            half = _Window(origin, (*shape[:axis], extent // 2, *shape[axis + 1 :]))
            needs = self.find_needs(dict.fromkeys(outputs, half))
            if extent < 2 or needs[outputs[0]].extent[axis] == extent:
                chunks.append(-1)
            else:
                chunks.append(self._follow_inputs(extent, needs, whole))
        return self.normalise(tuple(chunks), outputs[0])

    def _follow_inputs(
        self, extent: int, half: dict[int, _Window], whole: dict[int, _Window]
    ) -> Any:
        """The chunks of the most finely cut axis of an input that halving the output shortens."""
        moved = [
            (chunked.chunks[axis], chunked.shape[axis])
            for at, chunked in self.inputs.items()
            for axis in range(chunked.ndim)
            if half[at].extent[axis] < whole[at].extent[axis]
        ]
        if not moved:
            return "auto"
        lengths, total = max(moved, key=lambda axis: len(axis[0]))
        if total == extent:
            return lengths
        return -(-extent // len(lengths)) if len(lengths) > 1 else "auto"

    def normalise(self, chunks: Any, at: int) -> Chunks:
        dtype = numpy_type(self.kernel.arguments[at].type)
        found: Chunks = dask.array.core.normalize_chunks(chunks, self.shapes[at], dtype=dtype)
        return found

    def _task(self, key: Any, source: str, wanted: dict[int, _Window]) -> Task:
        windows = self.find_needs(wanted)
        cuts = {at: _cut(self.edges[at], windows[at]) for at in self.inputs}
        chunks = []
        for at, chunked in self.inputs.items():
            chunks += [TaskRef((chunked.name, *cut.chunk)) for cut in cuts[at]]
            if chunked.npartitions > 1 and chunked.size and windows[at].extent == chunked.shape:
                self.read_whole[self.kernel.arguments[at].name] = None
        job = _Job(self.numbers, windows, cuts, wanted, self.threads)
        return Task(key, _compute, TaskRef(source), job, *chunks)

    def build(self, outputs: list[int], chunks: Chunks) -> dict[int, Any]:
        """The arrays of outputs that have one shape, and so are computed together."""
        names = [chunked.name for chunked in self.inputs.values()]
        token = dask.base.tokenize(self.kernel, names, self.numbers, outputs, chunks, self.threads)
        name, source = f"{self.kernel.name}-{token}", f"tegel-{token}"
        tasks: dict[Any, Any] = {source: DataNode(source, self.kernel._portable_request())}
        edges = _edges(chunks)
        grid = list(itertools.product(*(range(len(axis)) for axis in chunks)))
        for chunk in grid:
            window = _Window(
                tuple(axis[i] for axis, i in zip(edges, chunk, strict=True)),
                tuple(axis[i] for axis, i in zip(chunks, chunk, strict=True)),
            )
            tasks[name, *chunk] = self._task((name, *chunk), source, dict.fromkeys(outputs, window))

        arrays = {}
        for position, at in enumerate(outputs):
            argument = self.kernel.arguments[at]
            own = f"{self.kernel.name}-{argument.name}-{token}"
            layer = dict(tasks)
            for chunk in grid:
                key = (own, *chunk)
                layer[key] = Task(key, operator.getitem, TaskRef((name, *chunk)), position)
            graph = HighLevelGraph.from_collections(own, layer, list(self.inputs.values()))
            meta = np.empty((0,) * argument.rank, numpy_type(argument.type))
            arrays[at] = dask.array.Array(graph, own, chunks, meta=meta)
        return arrays


def _match_axes(shape: Shape, other: Shape) -> list[int | None]:
    """For each axis, the first of the other's that is as long and not yet taken."""
    axes: list[int | None] = []
    for extent in shape:
        alike = (axis for axis, own in enumerate(other) if own == extent and axis not in axes)
        axes.append(next(alike, None))
    return axes


def apply(kernel: Kernel, /, *inputs: Any, **named: Any) -> Any:
    """Like a call of the kernel, bit for bit, but takes Dask arrays and gives lazy ones.

    Two more keywords are taken, unless the kernel has arguments so named. `chunks` cuts the
    result, in any form that Dask takes, or is a dict of those by output; by default it follows the
    inputs. `threads` is how many each task may use, by default 1. Warns with WholeInputWarning.
    """
    chunks: Any = None if "chunks" in kernel._places else named.pop("chunks", None)
    threads = 1 if "threads" in kernel._places else named.pop("threads", 1)
    values = kernel._bind(inputs, named)
    if any(values[at] is not None for at in kernel._outputs):
        raise TypeError("apply makes its outputs; dask.array.store fills an array of your own")
    by_name = isinstance(chunks, dict) and any(isinstance(key, str) for key in chunks)
    if by_name and (strangers := set(chunks) - set(kernel._output_names())):
        raise TypeError(f"chunks= names {strangers.pop()}, which is no output of {kernel.name}")

    planner = _Planner(kernel, values, threads)
    alike: dict[tuple[Shape, Chunks | None], list[int]] = {}
    for at in kernel._outputs:
        own = chunks.get(kernel.arguments[at].name) if by_name else chunks
        cut = None if own is None else planner.normalise(own, at)
        alike.setdefault((planner.shapes[at], cut), []).append(at)
    arrays: dict[int, Any] = {}
    for (_, cut), outputs in alike.items():
        arrays |= planner.build(outputs, planner.choose_chunks(outputs) if cut is None else cut)

    for name in planner.read_whole:
        message = f"a chunk of {kernel.name}'s result needs all of {name}, so one task holds it"
        warnings.warn(message, WholeInputWarning, 2)
    results = [arrays[at] for at in kernel._outputs]
    return results[0] if len(results) == 1 else kernel._results(*results)
