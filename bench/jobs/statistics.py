"""Jobs on samples."""

import numpy as np

from .job import Job, jit


def density(random):
    samples, bandwidth = random.standard_normal(10_000, np.float32), 0.5
    grid = np.linspace(-2, 2, 512, dtype=np.float32)
    block, ones = np.empty((16, len(samples)), np.float32), np.ones_like(samples)

    def in_blocks():
        sums = []
        for part in grid.reshape(-1, len(block), 1):
            np.square(np.subtract(part, samples, block), block)
            sums.append(np.exp(np.multiply(block, -0.5 / bandwidth**2, block), block) @ ones)
        return np.concatenate(sums) / (len(samples) * bandwidth * np.sqrt(2 * np.pi))

    arguments = {"samples": samples, "grid": grid, "bandwidth": bandwidth}
    return Job(arguments, {"NumPy": in_blocks}, 1e-4)


def correlation(random):
    x = random.standard_normal((5000, 100))
    return Job({"x": x}, {"NumPy": lambda: np.corrcoef(x, rowvar=False)}, 1e-10)


@jit
def _running(x, window, std):
    total, squares = x[: window - 1].sum(), (x[: window - 1] ** 2).sum()
    entering = x[window - 1 :]
    for i in range(len(std)):
        total, squares = total + entering[i], squares + entering[i] * entering[i]
        std[i] = squares - total * total / window
        total, squares = total - x[i], squares - x[i] * x[i]
    for i in range(len(std)):
        std[i] = np.sqrt(std[i] / (window - 1))
    return std


def rolling_std(random):
    x, std = random.standard_normal(500_000), np.empty(500_000 - 19)
    return Job({"x": x, "window": 20}, {"Numba": lambda: _running(x, 20, std)}, 1e-9)


@jit
def _by_key(key, value, groups):
    total, count = np.zeros(groups), np.zeros(groups, np.int32)
    for i in range(len(key)):
        total[np.uint32(key[i])] += value[i]
        count[np.uint32(key[i])] += 1
    return total / count


def group_means(random):
    key, value = random.integers(0, 1000, 1_000_000, np.int32), random.random(1_000_000)
    peers = {
        "NumPy": lambda: np.bincount(key, value) / np.bincount(key),
        "Numba": lambda: _by_key(key, value, 1000),
    }
    return Job({"key": key, "value": value, "G": 1000}, peers, 1e-12)


@jit
def _describe(table):
    least, greatest = table[0].copy(), table[0].copy()
    mean, spread = np.zeros_like(least), np.zeros_like(least)
    for n in range(len(table)):
        for c in range(len(least)):
            value = table[n, c]
            least[c], greatest[c] = min(least[c], value), max(greatest[c], value)
            mean[c] += value
    mean /= len(table)
    for n in range(len(table)):
        for c in range(len(least)):
            spread[c] += (table[n, c] - mean[c]) ** 2
    return least, greatest, mean, np.sqrt(spread / len(table))


def describe(random):
    table = random.random((50_000, 40), np.float32)
    peers = {
        "NumPy": lambda: (table.min(0), table.max(0), table.mean(0), table.std(0)),
        "Numba": lambda: _describe(table),
    }
    return Job({"table": table}, peers, 1e-3)
