"""Jobs on sparse matrices and graphs."""

import numpy as np
from scipy import sparse

from .job import Job, jit


def spmv(random):
    count = 50_000
    start = np.append(0, np.cumsum(random.integers(1, 30, count))).astype(np.int32)
    column = random.integers(0, count, start[-1], np.int32)
    matrix = sparse.csr_array((random.random(len(column)), column, start), (count, count))
    matrix.sort_indices()
    x = random.random(count)
    arguments = {"start": start, "column": matrix.indices, "value": matrix.data, "x": x}
    return Job(arguments, {"SciPy": lambda: matrix @ x}, 1e-12)


@jit
def _relax(d, out):
    for i in range(len(d)):
        row = out[i]
        row[:] = d[i, 0] + d[0]
        for k in range(1, len(d)):
            first, rest = d[i, k], d[k]
            for j in range(len(row)):
                row[j] = min(row[j], first + rest[j])
    return out


def min_plus(random):
    d = random.random((400, 400), np.float32)
    out = np.empty_like(d)
    return Job({"d": d}, {"Numba": lambda: _relax(d, out)})
