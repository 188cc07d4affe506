"""Jobs on measured data, meshes and fields."""

import numpy as np
from scipy import ndimage, signal

from .job import Job, jit


@jit
def _look_up(table, codes, distance):
    for n in range(len(codes)):
        total = np.float32(0)
        for m in range(codes.shape[1]):
            total += table[m, codes[n, m]]
        distance[n] = total
    return distance


def code_search(random):
    table, out = random.random((16, 256), np.float32), np.empty(200_000, np.float32)
    codes = random.integers(0, 256, (200_000, 16), np.uint8)
    peers = {"Numba": lambda: _look_up(table, codes, out)}
    return Job({"table": table, "codes": codes}, peers, 1e-5)


def smooth_spectra(random):
    (spectra, out), taps = random.random((2, 500, 1200)), signal.savgol_coeffs(21, 3)
    peers = {"SciPy": lambda: ndimage.correlate1d(spectra, taps, 1, out, "nearest")}
    return Job({"spectra": spectra, "taps": taps}, peers, 1e-12)


def periodogram(random):
    time, value, frequency = 100 * random.random(800), random.random(800), 5 * random.random(500)

    def power():
        phase = np.outer(frequency, time)
        return (np.cos(phase) @ value) ** 2 + (np.sin(phase) @ value) ** 2

    return Job({"time": time, "value": value, "frequency": frequency}, {"NumPy": power}, 1e-10)


def standardise(random):
    table, out = random.random((2, 20_000, 30))

    def score():
        np.subtract(table, np.ones(len(table)) @ table / len(table), out=out)
        return np.divide(out, np.sqrt(np.einsum("nd,nd->d", out, out) / len(out)), out=out)

    return Job({"table": table}, {"NumPy": score}, 1e-10)


@jit
def _skin(vertex, bone, weight, matrix, moved):
    for n in range(len(vertex)):
        x, y, z = vertex[n, 0], vertex[n, 1], vertex[n, 2]
        for i in range(3):
            total = np.float32(0)
            for k in range(4):
                b = bone[n, k]
                row = matrix[b, i, 0] * x + matrix[b, i, 1] * y + matrix[b, i, 2] * z
                total += weight[n, k] * (row + matrix[b, i, 3])
            moved[n, i] = total
    return moved


def skinning(random):
    vertex, moved = random.random((2, 50_000, 3), np.float32)
    arguments = {"vertex": vertex, "bone": random.integers(0, 60, (50_000, 4), np.uint8)}
    arguments["weight"] = random.random((50_000, 4), np.float32)
    arguments["matrix"] = random.random((60, 3, 4), np.float32)
    return Job(arguments, {"Numba": lambda: _skin(*arguments.values(), moved)}, 1e-5)


@jit
def _curl(v, size):
    depth, height, width = size.shape
    along = np.empty((2, width + 2), np.float32)
    for z in range(depth):
        for y in range(height):
            after, below = (z + 1) % depth, (y + 1) % height
            for k in range(2):
                row = v[k + 1, z, y]
                for x in range(width):
                    along[k, x + 1] = row[x]
                along[k, 0], along[k, -1] = row[-1], row[0]
            p, q, r, s = v[2, z, below], v[2, z, y - 1], v[1, after, y], v[1, z - 1, y]
            e, f, g, h = v[0, after, y], v[0, z - 1, y], v[0, z, below], v[0, z, y - 1]
            for x in range(width):
                a = p[x] - q[x] - (r[x] - s[x])
                b = e[x] - f[x] - (along[1, x + 2] - along[1, x])
                c = along[0, x + 2] - along[0, x] - (g[x] - h[x])
                size[z, y, x] = np.sqrt(a * a + b * b + c * c) * np.float32(0.5)
    return size


def vorticity(random):
    v, size = random.random((3, 96, 96, 96), np.float32), np.empty((96, 96, 96), np.float32)
    return Job({"v": v}, {"Numba": lambda: _curl(v, size)}, 1e-5)
