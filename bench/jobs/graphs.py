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


@jit
def _spread(source, target, degree, rank, out):
    share = np.float32(0.85) * rank / degree
    out[:] = 0.15 / len(rank)
    for e in range(len(source)):
        out[np.uint32(target[e])] += share[np.uint32(source[e])]
    return out


def pagerank(random):
    source, target = random.integers(0, 50_000, (2, 1_000_000), np.int32)
    degree = np.maximum(np.bincount(source, minlength=50_000), 1).astype(np.float32)
    rank, out = random.random(50_000, np.float32), np.empty(50_000, np.float32)
    arguments = {"source": source, "target": target, "degree": degree, "rank": rank}
    return Job(arguments, {"Numba": lambda: _spread(*arguments.values(), out)}, 1e-5)


def spmm(random):
    count = 10_000
    start = np.append(0, np.cumsum(random.integers(1, 30, count))).astype(np.int32)
    column = random.integers(0, count, start[-1], np.int32)
    value, features = random.random(len(column), np.float32), random.random((count, 64), np.float32)
    matrix = sparse.csr_array((value, column, start), (count, count))
    arguments = {"start": start, "column": column, "value": value, "features": features}
    return Job(arguments, {"SciPy": lambda: matrix @ features}, 1e-5)
