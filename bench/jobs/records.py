"""Jobs on many small records."""

import numpy as np

from .job import Job, jit


@jit
def _cholesky(a, out):
    size = a.shape[1]
    for b in range(len(a)):
        for i in range(size):
            for j in range(i + 1):
                rest = a[b, i, j]
                for k in range(j):
                    rest -= out[b, i, k] * out[b, j, k]
                out[b, i, j] = np.sqrt(rest) if i == j else rest / out[b, j, j]
            for j in range(i + 1, size):
                out[b, i, j] = 0
    return out


def cholesky(random):
    a = random.standard_normal((10000, 6, 12))
    a = a @ a.transpose(0, 2, 1)
    out = np.empty_like(a)
    peers = {"NumPy": lambda: np.linalg.cholesky(a), "Numba": lambda: _cholesky(a, out)}
    return Job({"a": a}, peers, 1e-10)


@jit
def _buckets(x, edges, out):
    for n, f in np.ndindex(x.shape):
        count, value = np.int32(0), x[n, f]
        for e in range(edges.shape[1]):
            count = np.int32(count + (edges[f, e] <= value))
        out[n, f] = count
    return out


def buckets(random):
    x = random.standard_normal((20000, 20), "f4")
    edges, out = np.sort(random.standard_normal((20, 63), "f4")), np.empty(x.shape, "u1")

    def by_search():
        return np.stack([e.searchsorted(v, "right") for e, v in zip(edges, x.T, strict=True)], 1)

    return Job(
        {"x": x, "edges": edges}, {"NumPy": by_search, "Numba": lambda: _buckets(x, edges, out)}
    )


@jit
def _heat_map(at, weight, count, total):
    count[:], total[:], side = 0, 0, len(count)
    for n in range(len(at)):
        i = np.uint32(min(max(np.int32(at[n, 0] * np.float32(side)), 0), side - 1))
        j = np.uint32(min(max(np.int32(at[n, 1] * np.float32(side)), 0), side - 1))
        count[i, j] += 1
        total[i, j] += weight[n]
    return count, total


def heat_map(random):
    at, weight = random.normal(0.5, 0.15, (1000000, 2)).astype("f4"), random.random(1000000, "f4")
    outputs = np.empty((200, 200), "i4"), np.empty((200, 200), "f4")
    peers = {"Numba": lambda: _heat_map(at, weight, *outputs)}
    return Job({"at": at, "weight": weight, "G": 200}, peers, 1e-4)


@jit
def _forest(x, feature, threshold, leaf, out):
    for n in range(len(x)):
        total = np.float32(0)
        for t in range(len(leaf)):
            at = np.uint64(0)
            for _ in range(6):
                goes_right = x[n, np.uint32(feature[t, at])] >= threshold[t, at]
                at = np.uint64(2) * at + np.uint64(1) + np.uint64(goes_right)
            total += leaf[t, at - np.uint64(63)]
        out[n] = total
    return out


def forest(random):
    arguments = {
        "x": random.standard_normal((5000, 28), "f4"),
        "feature": random.integers(0, 28, (100, 63), "i4"),
        "threshold": random.standard_normal((100, 63), "f4"),
        "leaf": random.standard_normal((100, 64), "f4"),
    }
    out = np.empty(5000, "f4")
    return Job(arguments, {"Numba": lambda: _forest(*arguments.values(), out)}, 1e-5)


def mahalanobis(random):
    x, mean, root = (random.standard_normal(shape) for shape in ((50000, 24), 24, (24, 24)))
    precision = root @ root.T

    def peer():
        d = x - mean
        return np.sqrt(np.einsum("ni,ni->n", d @ precision, d))

    return Job({"x": x, "mean": mean, "precision": precision}, {"NumPy": peer}, 1e-10)
