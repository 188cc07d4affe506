"""Jobs that take many steps."""

import numpy as np
from scipy import special

from .job import Job, jit


@jit
def _viterbi(move, emit, seen):
    score, best = emit[:, seen[0]].copy(), np.empty(len(move), np.float32)
    for symbol in seen[1:]:
        best[:] = -1e30
        for r in range(len(move)):
            so_far, row = score[r], move[r]
            for s in range(len(best)):
                best[s] = max(best[s], so_far + row[s])
        for s in range(len(best)):
            score[s] = best[s] + emit[s, symbol]
    return score


def viterbi(random):
    move, emit = (np.log(random.random(shape, np.float32)) for shape in ((96, 96), (96, 20)))
    arguments = {"move": move, "emit": emit, "seen": random.integers(0, 20, 2000, np.uint8)}
    return Job(arguments, {"Numba": lambda: _viterbi(*arguments.values())}, 1e-5)


@jit
def _react(first, steps, now, then):
    """Each of `now` and `then` has both chemicals, with a border."""
    height, width = first[0].shape
    now[0, 1:-1, 1:-1], now[1, 1:-1, 1:-1] = first
    du, dv, feed, loss, four, one = np.array([0.16, 0.08, 0.035, 0.1, 4, 1], np.float32)
    for _ in range(steps):
        for f in now:
            f[0], f[-1] = f[-2], f[1]
            for y in range(height + 2):
                f[y, 0], f[y, -1] = f[y, -2], f[y, 1]
        u, v, new_u, new_v = now[0], now[1], then[0], then[1]
        for y in range(height):
            for x in range(width):
                a, b = u[y + 1, x + 1], v[y + 1, x + 1]
                around_u = u[y, x + 1] + u[y + 2, x + 1] + u[y + 1, x] + u[y + 1, x + 2]
                around_v = v[y, x + 1] + v[y + 2, x + 1] + v[y + 1, x] + v[y + 1, x + 2]
                new_u[y + 1, x + 1] = a + du * (around_u - four * a) - a * b * b + feed * (one - a)
                new_v[y + 1, x + 1] = b + dv * (around_v - four * b) + a * b * b - loss * b
        now, then = then, now
    return now[0, 1:-1, 1:-1], now[1, 1:-1, 1:-1]


def reaction(random):
    u, v = random.random((2, 256, 256), np.float32) / 2
    now, then = np.empty((2, 2, 258, 258), np.float32)
    arguments = {"first_u": u, "first_v": v, "steps": 100}
    return Job(arguments, {"Numba": lambda: _react((u, v), 100, now, then)}, 1e-3)


def logistic(random):
    x = random.standard_normal((20_000, 50), np.float32)
    label = (x[:, 0] + x[:, 1] > 0).astype("f4")

    def fit():
        w = np.zeros(50, np.float32)
        for _ in range(20):
            w -= np.float32(0.5 / len(x)) * ((special.expit(x @ w) - label) @ x)
        return w

    return Job({"x": x, "label": label, "steps": 20}, {"NumPy": fit}, 1e-4)


@jit
def _fill(weight, value, capacities):
    best, new = np.zeros(capacities, np.int32), np.zeros(capacities, np.int32)
    for n in range(len(weight)):
        w, v = weight[n], value[n]
        for c in range(w):
            new[c] = best[c]
        without, rest = best[w:], new[w:]
        for c in range(len(rest)):
            rest[c] = max(without[c], np.int32(best[c] + v))
        best, new = new, best
    return best


def knapsack(random):
    weight, value = random.integers(1, 200, (2, 500), np.int32)
    arguments = {"weight": weight, "value": value, "C": 10_000}
    return Job(arguments, {"Numba": lambda: _fill(weight, value, 10_000)})


def sinkhorn(random):
    kernel = random.random((400, 500), np.float32)

    def scale():
        u = np.ones(400, np.float32)
        for _ in range(50):
            u = 1 / (kernel @ (1 / (u @ kernel)))
        return u

    return Job({"kernel": kernel, "steps": 50}, {"NumPy": scale}, 1e-3)


def denoise(random):
    img = random.random((480, 640), np.float32) / 4

    def diffuse():
        u = img.copy()
        for _ in range(10):
            down, across = u[1:] - u[:-1], u[:, 1:] - u[:, :-1]
            for d in (down, across):
                d *= np.exp(np.float32(-100) * d * d)
                d *= np.float32(0.2)
            u[:-1] += down
            u[1:] -= down
            u[:, :-1] += across
            u[:, 1:] -= across
        return u

    return Job({"img": img, "steps": 10}, {"NumPy": diffuse}, 1e-4)


@jit
def _roll_back(spot, steps):
    """The growths of one level lie side by side in one of two tables."""
    growth = np.exp(0.01 * np.arange(-steps, steps + 1))
    tables, price = (growth[::2].copy(), growth[1::2].copy()), np.empty_like(spot)
    new = np.empty(steps + 1)
    for b in range(len(spot)):
        value = np.maximum(100 - spot[b] * tables[0], 0)
        for t in range(steps - 1, -1, -1):
            level = tables[(steps - t) % 2][(steps - t) // 2 :]
            for i in range(t + 1):
                new[i] = max(0.499 * (value[i] + value[i + 1]), 100 - spot[b] * level[i])
            value, new = new, value
        price[b] = value[0]
    return price


def lattice(random):
    spot = 80 + 40 * random.random(200)
    return Job({"spot": spot, "steps": 200}, {"Numba": lambda: _roll_back(spot, 200)}, 1e-9)
