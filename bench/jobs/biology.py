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


@jit
def _differ(reads, distance):
    places, counts = reads.T.copy(), np.empty(len(reads), np.uint16)
    for i in range(len(reads)):
        counts[:] = 0
        for k in range(len(places)):
            own, others = reads[i, k], places[k]
            for j in range(len(counts)):
                counts[j] += own != others[j]
        distance[i] = counts
    return distance


def hamming(random):
    reads, distance = random.integers(0, 4, (512, 300), np.uint8), np.empty((512, 512), np.int32)
    return Job({"reads": reads}, {"Numba": lambda: _differ(reads, distance)})


@jit
def _levenshtein(reads, query):
    """All the reads at once, so that the inner loop is long."""
    places, one = reads.T.copy(), np.int32(1)
    last = np.empty((len(query) + 1, len(reads)), np.int32)
    this = np.empty_like(last)
    for j in range(len(last)):
        last[j] = j
    for i in range(len(places)):
        this[0] = i + 1
        for j in range(len(query)):
            up, left, corner, out, own = last[j + 1], this[j], last[j], this[j + 1], places[i]
            letter = query[j]
            for n in range(len(out)):
                swap = np.int32(corner[n] + (own[n] != letter))
                out[n] = min(np.int32(min(up[n], left[n]) + one), swap)
        last, this = this, last
    return last[-1]


def edit_distance(random):
    reads, query = random.integers(0, 4, (500, 100), np.uint8), random.integers(0, 4, 100, np.uint8)
    return Job({"reads": reads, "query": query}, {"Numba": lambda: _levenshtein(reads, query)})
