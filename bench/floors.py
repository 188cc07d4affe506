"""The least time that a problem's arithmetic and memory traffic could take on this machine."""

import ctypes
from pathlib import Path

from .calls import Call
from .problems import Problem, empty


class Traffic(ctypes.Structure):
    _fields_ = (("source", ctypes.c_void_p), ("sink", ctypes.c_void_p), ("bytes", ctypes.c_int64))


class Floors:
    """Calls to time in the contestants' rounds, and what their times imply.

    The traffic has the problem's own footprint, so that it meets the same level of cache.
    """

    def __init__(self, timer: Path, floors: Path, problem: Problem) -> None:
        library = ctypes.CDLL(str(floors))
        library.multiply_add_operations.restype = ctypes.c_int64
        self._peak_operations: int = library.multiply_add_operations()
        self._peak = Call(timer, library, "multiply_add", 0)
        self._operations = problem.operations

        read = sum(array.nbytes for array in problem.inputs)
        written = sum(array.nbytes for array in problem.outputs)
        self.bytes = read + written
        if 100 * written < read:
            self.name, ways = "read floor", ("read_straight", "read_interleaved")
            source = sink = empty((self.bytes,), "uint8")
        else:
            self.name, ways = "copy floor", ("copy_library", "copy_streaming")
            source, sink = (empty((self.bytes // 2,), "uint8") for _ in range(2))
        source[...] = 1  # untouched pages would all be the one page of zeros
        traffic = Traffic(source.ctypes.data, sink.ctypes.data, source.nbytes)
        keep = (traffic, source, sink)
        self._moves = [Call(timer, library, way, ctypes.addressof(traffic), keep) for way in ways]
        self.calls = [self._peak, *self._moves]

    @property
    def operations_per_second(self) -> float:
        return self._peak_operations / self._peak.seconds

    @property
    def memory_seconds(self) -> float:
        return min(move.seconds for move in self._moves)

    @property
    def seconds(self) -> float:
        return max(self._operations / self.operations_per_second, self.memory_seconds)
