"""Jobs on sequences."""

import numpy as np

from .job import Job, jit


@jit
def _scan(bases, weight, score):
    for first in range(0, len(score), 2048):
        part = score[first : first + 2048]
        part[:] = 0
        for j in range(len(weight)):
            (a, c, g, t), seen = weight[j], bases[first + j :]
            for i in range(len(part)):
                part[i] += (t if seen[i] & 1 else g) if seen[i] & 2 else (c if seen[i] & 1 else a)
    return score


def motif(random):
    bases, weight = random.integers(0, 4, 1_000_000, np.uint8), random.random((12, 4), np.float32)
    score = np.empty(len(bases) - len(weight) + 1, np.float32)
    peers = {"Numba": lambda: _scan(bases, weight, score)}
    return Job({"bases": bases, "weight": weight}, peers, 1e-6)


@jit
def _count(bases, k, counts):
    counts[:] = 0
    code = 0
    for base in bases[: k - 1]:
        code = code << 2 | base
    for base in bases[k - 1 :]:
        code = (code << 2 | base) & (len(counts) - 1)
        counts[np.uint64(code)] += 1
    return counts


def kmers(random):
    bases, counts = random.integers(0, 4, 2_000_000, np.uint8), np.empty(4**8, np.int32)
    return Job({"bases": bases, "k": 8}, {"Numba": lambda: _count(bases, 8, counts)})
