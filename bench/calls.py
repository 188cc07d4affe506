"""Binds a contestant's entry point to a problem's arrays, and times calls to it from C."""

import ctypes
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from .cases import Size
from .problems import Array, Problem, filled
from .processes import BenchError

BATCH_SECONDS = 0.001
TURN_SECONDS = 0.05


class Convention(Enum):
    """What an entry point takes. Each starts from pointers to the inputs, outputs and sizes."""

    PLAIN = auto()  # those pointers
    HALIDE = auto()  # the same, with each array described by a halide_buffer_t
    PLAN = auto()  # the entry point makes a plan from them, untimed, for `run_plan`


@dataclass(frozen=True)
class Contestant:
    name: str
    library: Path
    symbol: str
    convention: Convention = Convention.PLAIN
    may_saturate: bool = False  # whether it may add pairs of 8-bit products in 16 bits


class HalideBuffer(ctypes.Structure):
    _fields_ = (
        ("device", ctypes.c_uint64),
        ("device_interface", ctypes.c_void_p),
        ("host", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("type_code", ctypes.c_uint8),
        ("type_bits", ctypes.c_uint8),
        ("type_lanes", ctypes.c_uint16),
        ("dimensions", ctypes.c_int32),
        ("dim", ctypes.POINTER(ctypes.c_int32)),  # minimum, extent, stride and flags of each
        ("padding", ctypes.c_void_p),
    )


def halide_buffer(array: Array) -> HalideBuffer:
    axes = reversed(list(zip(array.shape, array.strides, strict=True)))
    fields = [field for extent, step in axes for field in (0, extent, step // array.itemsize, 0)]
    return HalideBuffer(
        host=array.ctypes.data,
        type_code="iuf".index(array.dtype.kind),
        type_bits=8 * array.itemsize,
        type_lanes=1,
        dimensions=array.ndim,
        dim=(ctypes.c_int32 * len(fields))(*fields),
    )


class Call:
    """An entry point with its argument, and the least time that it has taken."""

    def __init__(
        self, timer: Path, library: ctypes.CDLL, symbol: str, argument: int, keep: object = None
    ) -> None:
        self._time_calls = ctypes.CDLL(str(timer)).time_calls
        self._time_calls.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)
        self._time_calls.restype = ctypes.c_double
        self._library = library
        self._entry = library[symbol]
        self._argument = argument
        self._keep = keep  # whatever the argument points to
        self.seconds = math.inf

    def run(self, count: int = 1) -> None:
        seconds = self._time_calls(self._entry, self._argument, count)
        if seconds < 0:
            raise BenchError(self._error())
        self.seconds = min(self.seconds, seconds)

    def _error(self) -> str:
        if not hasattr(self._library, "call_error"):
            return "the call failed"
        self._library.call_error.restype = ctypes.c_char_p
        return f"the call failed: {self._library.call_error().decode().strip()}"

    def take_turn(self) -> None:
        """Runs at least twice, since the first call finds another contestant's data in cache."""
        end = time.perf_counter() + TURN_SECONDS
        self.run()
        while True:
            self.run(math.ceil(BATCH_SECONDS / max(self.seconds, 1e-8)))
            if time.perf_counter() > end:
                return


def bind(timer: Path, contestant: Contestant, problem: Problem, size: Size) -> Call:
    arrays = [*problem.inputs, *problem.outputs, *(filled(extent, "int64") for extent in size)]
    addresses = [array.ctypes.data for array in arrays]
    buffers = {}
    if contestant.convention is Convention.HALIDE:
        buffers = {place: halide_buffer(array) for place, array in enumerate(arrays) if array.ndim}
        for place, buffer in buffers.items():
            addresses[place] = ctypes.addressof(buffer)
    pointers = (ctypes.c_void_p * len(addresses))(*addresses)

    library = ctypes.CDLL(str(contestant.library))
    symbol, argument = contestant.symbol, ctypes.addressof(pointers)
    if contestant.convention is Convention.PLAN:
        make_plan = library[symbol]
        make_plan.restype = ctypes.c_void_p
        symbol, argument = "run_plan", make_plan(pointers)
    return Call(timer, library, symbol, argument, keep=(arrays, buffers, pointers))


def busy_share(seconds: float) -> float:
    """Sleeps, and returns how much of a core the process's other threads used meanwhile."""
    before = time.process_time()
    time.sleep(seconds)
    return (time.process_time() - before) / seconds


def alternate(calls: Sequence[Call], rounds: int, threads: int) -> None:
    for _ in range(rounds):
        for call in calls:
            call.take_turn()
            # A pool's workers spin for a while after a call, on cores that the next one needs.
            for _ in range(50 if threads > 1 else 0):
                if busy_share(0.01) < 0.1:
                    break
