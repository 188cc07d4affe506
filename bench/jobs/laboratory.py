"""Jobs on genes, prices, shapes and models."""

import numpy as np
import torch

from .job import Job, jit


@jit
def _enclose(corner, start, area):
    for p in range(len(area)):
        ring, total = corner[start[p] : start[p + 1]], 0.0
        for n in range(len(ring) - 1):
            total += ring[n, 0] * ring[n + 1, 1] - ring[n + 1, 0] * ring[n, 1]
        area[p] = abs(total) / 2
    return area


def ring_areas(random):
    start = np.cumsum([0, *random.integers(5, 40, 20_000)]).astype(np.int32)
    corner, area = random.random((start[-1], 2)), np.empty(20_000)
    peers = {"Numba": lambda: _enclose(corner, start, area)}
    return Job({"corner": corner, "start": start}, peers, 1e-12)


def welch(random):
    level, treated = random.standard_normal((20_000, 48)), random.random(48) < 0.5
    squares = np.empty_like(level)

    def statistic():
        groups = np.stack([~treated, treated], 1).astype(float)
        count = groups.sum(0)
        mean = level @ groups / count
        spread = (np.square(level, out=squares) @ groups - count * mean**2) / (count - 1)
        return (mean[:, 1] - mean[:, 0]) / np.sqrt(spread @ (1 / count))

    return Job({"level": level, "treated": treated}, {"NumPy": statistic}, 1e-9)


@jit
def _compare(a, b, distance):
    for i in range(len(a)):
        for j in range(len(b)):
            total = np.float32(0)
            for k in range(a.shape[1]):
                total += (a[i, k] - b[j, k]) ** 2 / (a[i, k] + b[j, k] + np.float32(1e-9))
            distance[i, j] = total
    return distance


def chi_square(random):
    (a, b), distance = random.random((2, 200, 256), np.float32), np.empty((200, 200), np.float32)
    return Job({"a": a, "b": b}, {"Numba": lambda: _compare(a, b, distance)}, 1e-4)


@jit
def _locate(high, low, close, place):
    top, bottom = np.empty((2, high.shape[1]), np.float32)
    for a in range(len(high)):
        top[:], bottom[:] = high[a], low[a]
        for back in range(1, 14):
            tops, bottoms, highs, lows = top[back:], bottom[back:], high[a], low[a]
            for t in range(len(tops)):
                tops[t], bottoms[t] = max(tops[t], highs[t]), min(bottoms[t], lows[t])
        for t in range(len(top)):
            place[a, t] = np.float32(100) * (close[a, t] - bottom[t]) / (top[t] - bottom[t])
    return place


def channel(random):
    close, place = random.random((2, 300, 2500), np.float32)
    high, low = close + np.float32(0.1), close - np.float32(0.1)
    peers = {"Numba": lambda: _locate(high, low, close, place)}
    return Job({"high": high, "low": low, "close": close}, peers, 1e-5)


def scenarios(random):
    shock, loading = (0.1 * random.standard_normal((n, 20), np.float32) for n in (5000, 400))
    holding, moves = random.random(400, np.float32), np.empty((5000, 400), np.float32)

    def gain():
        return np.exp(np.matmul(shock, loading.T, out=moves), out=moves) @ holding - holding.sum()

    return Job({"shock": shock, "loading": loading, "holding": holding}, {"NumPy": gain}, 1e-3)


@jit
def _match(feature, edge, score):
    for e in range(len(edge)):
        a, b, total = feature[edge[e, 0]], feature[edge[e, 1]], np.float32(0)
        for d in range(len(a)):
            total += a[d] * b[d]
        score[e] = total
    return score


def edge_scores(random):
    feature, edge = (
        random.random((20_000, 64), "f4"),
        random.integers(0, 20_000, (200_000, 2), "i4"),
    )
    score = np.empty(len(edge), np.float32)
    peers = {"Numba": lambda: _match(feature, edge, score)}
    return Job({"feature": feature, "edge": edge}, peers, 1e-5)


@jit
def _complement(reads, pairs, other):
    for r in range(len(reads)):
        for i in range(reads.shape[1]):
            other[r, i] = pairs[reads[r, reads.shape[1] - 1 - i]]
    return other


def reverse_complement(random):
    reads = random.choice(np.frombuffer(b"ACGTN", np.uint8), (30_000, 150))
    pairs, other = np.frombuffer(bytes.maketrans(b"ACGT", b"TGCA"), np.uint8), np.empty_like(reads)
    return Job({"reads": reads}, {"Numba": lambda: _complement(reads, pairs, other)})


@jit
def _assess(quality, chance, expected, cut):
    length = quality.shape[1]
    for r in range(len(quality)):
        read, total, first = quality[r], np.float32(0), length
        for i in range(length):
            total += chance[read[i]]
        for i in range(length - 3):
            if read[i] + read[i + 1] + read[i + 2] + read[i + 3] < 40:
                first = i
                break
        expected[r], cut[r] = total, first
    return expected, cut


def read_errors(random):
    quality, chance = random.integers(2, 42, (20_000, 150), "u1"), 10 ** (-np.arange(256.0) / 10)
    arrays = chance.astype("f4"), np.empty(20_000, np.float32), np.empty(20_000, np.int32)
    return Job({"quality": quality}, {"Numba": lambda: _assess(quality, *arrays)}, 1e-4)


@jit
def _slosh(start, steps, height, u, v):
    rate, (rows, width) = np.float32(0.1), start.shape
    height[:], u[:], v[:] = start, 0, 0
    for _ in range(steps):
        for y in range(rows):
            row, below, east, south = height[y], height[(y + 1) % rows], u[y], v[y]
            for x in range(width - 1):
                east[x] -= rate * (row[x + 1] - row[x])
            east[-1] -= rate * (row[0] - row[-1])
            for x in range(width):
                south[x] -= rate * (below[x] - row[x])
        for y in range(rows):
            row, east, south, north = height[y], u[y], v[y], v[y - 1]
            row[0] -= rate * (east[0] - east[-1] + south[0] - north[0])
            for x in range(width - 1):
                row[x + 1] -= rate * (east[x + 1] - east[x] + south[x + 1] - north[x + 1])
    return height


def shallow_water(random):
    start, *fields = random.random((4, 400, 400), np.float32)
    return Job({"start": start, "steps": 60}, {"Numba": lambda: _slosh(start, 60, *fields)}, 1e-4)


def factorise(random):
    shapes = {"data": (1000, 600), "left": (1000, 20), "right": (20, 600)}
    arrays = {name: random.random(shape, np.float32) for name, shape in shapes.items()}

    def fit():
        data, w, h = arrays.values()
        for _ in range(10):
            h = h * (w.T @ data) / (w.T @ w @ h)
            w = w * (data @ h.T) / (w @ (h @ h.T))
        return w, h

    return Job({**arrays, "steps": 10}, {"NumPy": fit}, 1e-3)


def gated_layer(random):
    shapes = {"x": (6, 576), "gain": 576, "gate": (1536, 576), "up": (1536, 576)}
    shapes["down"] = (576, 1536)
    arrays = {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    (x, gain, gate, up, down), layer = map(torch.from_numpy, arrays.values()), torch.nn.functional

    @torch.inference_mode()
    def forward():
        level = layer.rms_norm(x, (576,), gain, 1e-6)
        return torch.addmm(x, layer.silu(level @ gate.T).mul_(level @ up.T), down.T)

    return Job(arrays, {"PyTorch": forward}, 1e-4)
