"""What a field's module says of each job."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np

jit = numba.njit(cache=True, fastmath=True, error_model="numpy")
# For a recurrence, whose chain of dependent operations LLVM would lengthen by regrouping it.
jit_in_order = numba.njit(cache=True, fastmath={"contract"}, error_model="numpy")


@dataclass(frozen=True)
class Job:
    """Each peer gives the outputs, and the fastest counts. Work that rests on no input's values,
    such as allocating, is done beforehand."""

    arguments: dict[str, Any]
    peers: dict[str, Callable[[], Any]]
    tolerance: float = 0  # of the largest expected magnitude; for integers, in units
    may_differ: float = 0  # the share of elements, where a comparison rests on rounding


def agrees(job: Job, got: np.ndarray, wanted: np.ndarray) -> bool:
    wanted = np.asarray(wanted)
    if got.shape != wanted.shape:
        return False
    scale = np.abs(wanted).max() if got.dtype.kind == "f" else 1
    close = np.abs(got.astype(float) - wanted) <= job.tolerance * scale
    return bool(np.mean(~close) <= job.may_differ)
