"""Jobs that fit, score or solve a model."""

import numpy as np
import scipy.signal
import scipy.spatial
import torch
import torch.nn.functional as F

from .job import Job, jit


@jit
def _relax(f, sweeps):
    u = np.zeros((f.shape[0] + 2, f.shape[1] + 2), np.float32)
    for t in range(2 * sweeps):
        for y in range(len(f)):
            first = (y + t) % 2
            up, row, down = u[y, first:], u[y + 1, first:], u[y + 2, first:]
            source = f[y, first:]
            for k in range((len(source) + 1) // 2):
                x = 2 * k
                near = up[x + 1] + down[x + 1] + row[x] + row[x + 2] + source[x]
                row[x + 1] = np.float32(0.375) * near - np.float32(0.5) * row[x + 1]
    return u[1:-1, 1:-1]


def red_black(random):
    f = random.standard_normal((256, 256), np.float32)
    return Job({"f": f, "sweeps": 50}, {"Numba": lambda: _relax(f, 50)}, 1e-4)


@jit
def _filter(move, emit, seen):
    belief, ahead = np.full((2, len(move)), np.float32(1 / len(move)))
    score = np.float32(0)
    for symbol in seen:
        ahead[:] = 0
        for r in range(len(move)):
            weight, row = belief[r], move[r]
            for s in range(len(ahead)):
                ahead[s] += weight * row[s]
        total = np.float32(0)
        for s in range(len(ahead)):
            ahead[s] *= emit[symbol, s]
            total += ahead[s]
        for s in range(len(ahead)):
            belief[s] = ahead[s] / total
        score += np.log(total)
    return score


def forward(random):
    move, emit = random.random((32, 32), np.float32) / 16, random.random((20, 32), np.float32)
    seen = random.integers(0, 20, 5000, np.uint8)
    peers = {"Numba": lambda: _filter(move, emit, seen)}
    return Job({"move": move, "emit": emit, "seen": seen}, peers, 1e-4)


@jit
def _count_right(score, label):
    right = 0
    for b in range(len(score)):
        row, above = score[b], np.int32(0)
        own = row[label[b]]
        for c in range(len(row)):
            above = np.int32(above + (row[c] > own))
        right += above < 5
    return right


def top_five(random):
    score, label = random.random((2000, 1000), np.float32), random.integers(0, 1000, 2000, np.int32)
    return Job({"score": score, "label": label}, {"Numba": lambda: _count_right(score, label)})


def batch_norm(random):
    a = random.standard_normal((16, 64, 28, 28), np.float32)
    gain, bias = random.random((2, 64), np.float32)
    tensors = [torch.from_numpy(array) for array in (a, gain, bias)]
    peers = {"PyTorch": lambda: F.batch_norm(tensors[0], None, None, *tensors[1:], True).relu_()}
    return Job({"a": a, "gain": gain, "bias": bias}, peers, 1e-4)


@jit
def _add_charges(atom, volt):
    volt[:] = 0
    for z in range(len(volt)):
        for y in range(len(volt)):
            row = volt[z, y]
            for a in range(len(atom)):
                at, charge = atom[a, 0], atom[a, 3]
                far = (np.float32(y) - atom[a, 1]) ** 2 + (np.float32(z) - atom[a, 2]) ** 2
                for x in range(len(row)):
                    row[x] += charge / np.sqrt((np.float32(x) - at) ** 2 + far)
    return volt


def potential(random):
    atom, volt = 32 * random.random((300, 4), np.float32), np.empty((32, 32, 32), np.float32)
    return Job({"atom": atom, "N": 32}, {"Numba": lambda: _add_charges(atom, volt)}, 1e-4)


@jit
def _count_pairs(data, target, tau):
    n = len(target)
    for f in range(len(data)):
        row, agree = data[f], 0
        for i in range(n):
            for j in range(i):
                both = (row[i] - row[j]) * (target[i] - target[j])
                agree += np.int64(both > 0) - np.int64(both < 0)
        tau[f] = agree / (n * (n - 1) // 2)
    return tau


def kendall(random):
    data, target, tau = random.random((20, 600)), random.random(600), np.empty(20)
    peers = {"Numba": lambda: _count_pairs(data, target, tau)}
    return Job({"data": data, "target": target}, peers, 1e-12)


@jit
def _turn(q, p, turned):
    two = np.float32(2)
    for i in range(len(p) // 3):
        x, y, z, w = q[4 * i], q[4 * i + 1], q[4 * i + 2], q[4 * i + 3]
        a, b, c = p[3 * i], p[3 * i + 1], p[3 * i + 2]
        r, s, t = two * (y * c - z * b), two * (z * a - x * c), two * (x * b - y * a)
        turned[3 * i] = a + w * r + y * t - z * s
        turned[3 * i + 1] = b + w * s + z * r - x * t
        turned[3 * i + 2] = c + w * t + x * s - y * r
    return turned.reshape(-1, 3)


def turn_points(random):
    q, (p, turned) = random.random((200_000, 4), "f"), random.random((2, 200_000, 3), "f")
    peers = {"Numba": lambda: _turn(q.ravel(), p.ravel(), turned.ravel())}
    return Job({"q": q, "p": p}, peers, 1e-5)


def zero_phase(random):
    x, sos = (
        random.standard_normal((32, 20_000), "f"),
        np.float32(scipy.signal.butter(2, 0.2, output="sos")),
    )

    def twice():
        return scipy.signal.sosfilt(sos, scipy.signal.sosfilt(sos, x)[:, ::-1])[:, ::-1]

    return Job({"x": x, "section": sos[0]}, {"SciPy": twice}, 1e-4)


def trend(random):
    a, out = random.random((2, 2000, 250))
    line = np.stack([np.ones(250), np.arange(250) - 124.5])
    line /= np.linalg.norm(line, axis=1, keepdims=True)
    peers = {"NumPy": lambda: np.subtract(a, np.matmul(a @ line.T, line, out=out), out=out)}
    return Job({"a": a}, peers, 1e-12)


def city_blocks(random):
    a, b = random.random((2, 500, 24))
    peers = {"SciPy": lambda: scipy.spatial.distance.cdist(a, b, "cityblock")}
    return Job({"a": a, "b": b}, peers, 1e-12)


def mixture(random):
    x, (mean, spread) = random.random((20_000, 13), "f"), random.random((2, 32, 13), "f") + 0.5

    def density():
        each = (mean / spread) @ x.T - (0.5 / spread) @ (x * x).T
        each -= 0.5 * (mean * mean / spread + np.log(spread)).sum(1, keepdims=True)
        peak = each.max(0)
        each -= peak
        return peak + np.log(np.exp(each, out=each).sum(0))

    return Job({"x": x, "mean": mean, "spread": spread}, {"NumPy": density}, 1e-4)
