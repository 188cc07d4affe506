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


@jit
def _shorten(edge, d):
    d[:] = edge
    for k in range(len(d)):
        through = d[k].copy()
        for i in range(len(d)):
            row, first = d[i], d[i, k]
            for j in range(len(row)):
                row[j] = min(row[j], first + through[j])
    return d


def floyd(random):
    edge, d = random.random((2, 500, 500), np.float32)
    return Job({"edge": edge}, {"Numba": lambda: _shorten(edge, d)}, 1e-6)


@jit
def _eliminate(a, m):
    m[:] = a
    for k in range(len(m)):
        pivots = m[k, k + 1 :]
        for i in range(k + 1, len(m)):
            factor, row = m[i, k] / m[k, k], m[i, k + 1 :]
            for j in range(len(row)):
                row[j] -= factor * pivots[j]
    return m


def elimination(random):
    a, m = random.random((2, 500, 500), np.float32) + 20 * np.eye(500, dtype="f4")
    return Job({"a": a}, {"Numba": lambda: _eliminate(a, m)}, 1e-5)


@jit
def _topple(first, now, then):
    """Each of `now` and `then` has a border of zeros."""
    height, width = first.shape
    now[1:-1, 1:-1] = first
    bits = np.uint8(4)
    while bits > 3:
        bits = np.uint8(0)
        for y in range(height):
            up, row, down, out = now[y], now[y + 1], now[y + 2], then[y + 1]
            for x in range(width):
                falls = (up[x + 1] >> 2) + (down[x + 1] >> 2) + (row[x] >> 2) + (row[x + 2] >> 2)
                grains = np.uint8((row[x + 1] & 3) + falls)
                out[x + 1], bits = grains, np.uint8(bits | grains)
        now, then = then, now
    return now[1:-1, 1:-1]


def sandpile(random):
    first = random.integers(0, 5, (512, 512), np.uint8)
    now, then = np.zeros((2, 514, 514), np.uint8)
    return Job({"first": first}, {"Numba": lambda: _topple(first, now, then)})


@jit
def _radiate(first, speed, steps, fields):
    """The fields have a border of zeros."""
    height, width = first.shape
    fields[:] = 0
    e, hx, hy, half = fields[0], fields[1], fields[2], np.float32(0.5)
    e[1:-1, 1:-1] = first
    for _ in range(steps):
        for y in range(height):
            row, below, above, across, along = e[y + 1], e[y + 2], hx[y], hx[y + 1], hy[y + 1]
            for x in range(width):
                across[x + 1] -= half * (below[x + 1] - row[x + 1])
                along[x + 1] += half * (row[x + 2] - row[x + 1])
            for x in range(width):
                curl = (along[x + 1] - along[x]) - (across[x + 1] - above[x + 1])
                row[x + 1] += speed[y, x] * curl
    return e[1:-1, 1:-1]


def maxwell(random):
    first, speed = random.random((2, 600, 600), np.float32) / 2
    fields = np.empty((3, 602, 602), np.float32)
    arguments = {"first": first, "speed": speed, "steps": 100}
    return Job(arguments, {"Numba": lambda: _radiate(first, speed, 100, fields)}, 1e-4)


@jit
def _slope(a, b, c):
    return np.float32(10) * (b - a), a * (np.float32(28) - c) - b, a * b - np.float32(2.5) * c


@jit
def _convect(first, steps, last):
    """A block at a time, which stays in the nearest cache."""
    last[:] = first
    half, whole = np.float32(0.002), np.float32(0.004)
    for at in range(0, last.shape[1], 1024):
        x, y, z = last[0, at : at + 1024], last[1, at : at + 1024], last[2, at : at + 1024]
        for _ in range(steps):
            for i in range(len(x)):
                a, b, c = _slope(x[i], y[i], z[i])
                p, q, r = _slope(x[i] + half * a, y[i] + half * b, z[i] + half * c)
                x[i], y[i], z[i] = x[i] + whole * p, y[i] + whole * q, z[i] + whole * r
    return last[0], last[1], last[2]


def lorenz(random):
    first, last = random.random((2, 3, 200_000), np.float32)
    return Job({"first": first, "steps": 100}, {"Numba": lambda: _convect(first, 100, last)}, 1e-3)


@jit
def _discount(strike, growth):
    levels = len(growth) // 2
    even, odd = growth[::2].copy(), growth[1::2].copy()
    price, value, new = np.empty_like(strike), np.empty_like(even), np.empty_like(even)
    for n, k in enumerate(strike):
        for j in range(levels + 1):
            value[j] = max(k - even[j], np.float32(0))
        for t in range(levels - 1, -1, -1):
            spot = (odd if (levels - t) % 2 else even)[(levels - t) // 2 :]
            for j in range(t + 1):
                new[j] = max(np.float32(0.4995) * (value[j] + value[j + 1]), k - spot[j])
            value, new = new, value
        price[n] = value[0]
    return price


def binomial(random):
    growth = np.exp(0.01 * np.arange(-256, 257)).astype("f4")
    arguments = {"strike": 0.5 + random.random(1000, np.float32), "growth": growth}
    return Job(arguments, {"Numba": lambda: _discount(arguments["strike"], growth)}, 1e-4)


@jit
def _relax(matrices, b, steps, x):
    new = np.empty_like(b[0])
    for s in range(len(b)):
        matrix, now = matrices[s], x[s]
        now[:] = 0
        for _ in range(steps):
            for i in range(len(now)):
                total = np.float32(0)
                for j in range(len(now)):
                    total += matrix[i, j] * now[j]
                new[i] = now[i] + (b[s, i] - total) / matrix[i, i]
            for i in range(len(now)):
                now[i] = new[i]
    return x


def jacobi(random):
    matrices = random.random((4000, 32, 32), np.float32) + 32 * np.eye(32, dtype="f4")
    b, x = random.random((2, 4000, 32), np.float32)
    arguments = {"A": matrices, "b": b, "steps": 20}
    return Job(arguments, {"Numba": lambda: _relax(matrices, b, 20, x)}, 1e-5)


@jit
def _denoise(img, steps, fields):
    """p and q start with a border of zeros, and u ends with one that repeats its edge."""
    height, width = img.shape
    fields[:] = 0
    p, q, u = fields[0], fields[1], fields[2]
    one, weight, rate = np.float32(1), np.float32(2.5), np.float32(0.25)
    for t in range(steps + 1):
        for y in range(height):
            for x in range(width):
                u[y, x] = img[y, x] + (p[y + 1, x] - p[y, x]) + (q[y, x + 1] - q[y, x])
            u[y, width] = u[y, width - 1]
        u[height] = u[height - 1]
        for y in range(height if t < steps else 0):
            for x in range(width):
                down, right = u[y + 1, x] - u[y, x], u[y, x + 1] - u[y, x]
                scale = one / (one + weight * np.sqrt(down * down + right * right))
                p[y + 1, x] = (p[y + 1, x] + rate * down) * scale
                q[y, x + 1] = (q[y, x + 1] + rate * right) * scale
    return u[:-1, :-1]


def total_variation(random):
    img, fields = random.random((720, 1280), np.float32), np.empty((3, 721, 1281), np.float32)
    return Job({"img": img, "steps": 30}, {"Numba": lambda: _denoise(img, 30, fields)}, 1e-3)


@jit
def _look_ahead(leads, reward, steps):
    value, new = np.zeros(len(leads), np.float32), np.zeros(len(leads), np.float32)
    for _ in range(steps):
        for s in range(len(value)):
            best = np.float32(-1e30)
            for a in range(4):
                best = max(best, reward[s, a] + np.float32(0.9) * value[np.uint32(leads[s, a])])
            new[s] = best
        value, new = new, value
    return value


def value_iteration(random):
    leads = random.integers(0, 20_000, (20_000, 4), np.int32)
    arguments = {"leads": leads, "reward": random.random((20_000, 4), np.float32), "steps": 100}
    return Job(arguments, {"Numba": lambda: _look_ahead(*arguments.values())}, 1e-5)


@jit
def _steepen(first, steps):
    u, flux = np.empty(len(first) + 2, np.float32), np.empty(len(first) + 1, np.float32)
    u[1:-1] = first
    for _ in range(steps):
        u[0], u[-1] = u[1], u[-2]
        for i in range(len(flux)):
            a, b = u[i], u[i + 1]
            spread = np.float32(0.5) * max(abs(a), abs(b)) * (b - a)
            flux[i] = np.float32(0.25) * (a * a + b * b) - spread
        for i in range(len(first)):
            u[i + 1] -= np.float32(0.4) * (flux[i + 1] - flux[i])
    return u[1:-1]


def burgers(random):
    first = random.random(10_000, np.float32)
    return Job({"first": first, "steps": 1000}, {"Numba": lambda: _steepen(first, 1000)}, 1e-3)
