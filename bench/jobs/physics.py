"""Jobs on grids and systems of equations."""

import numpy as np

from .job import Job, jit, jit_in_order


@jit
def _generation(cells, out):
    height, width = cells.shape
    columns = np.empty(width + 2, np.uint8)
    for y in range(height):
        above, row, below = cells[y - 1], cells[y], cells[(y + 1) % height]
        for x in range(width):
            columns[x + 1] = above[x] + row[x] + below[x]
        columns[0], columns[-1] = columns[-2], columns[1]
        for x in range(width):
            around = np.uint8(columns[x] + columns[x + 1] + columns[x + 2] - row[x])
            out[y, x] = (around == 3) | ((around == 2) & (row[x] == 1))
    return out


def life(random):
    cells = random.integers(0, 2, (1024, 1024), np.uint8)
    out = np.empty_like(cells)
    return Job({"cells": cells}, {"Numba": lambda: _generation(cells, out)})


@jit
def _diffuse(u, rate, out):
    depth, height, width = u.shape
    out[0], out[-1] = u[0], u[-1]
    for z in range(depth - 2):
        out[z + 1, 0], out[z + 1, -1] = u[z + 1, 0], u[z + 1, -1]
        for y in range(height - 2):
            row, new = u[z + 1, y + 1], out[z + 1, y + 1]
            a, b, c, d = u[z, y + 1], u[z + 2, y + 1], u[z + 1, y], u[z + 1, y + 2]
            new[0], new[-1] = row[0], row[-1]
            for x in range(width - 2):
                around = a[x + 1] + b[x + 1] + c[x + 1] + d[x + 1] + row[x] + row[x + 2]
                new[x + 1] = row[x + 1] + rate * (around - 6 * row[x + 1])
    return out


def heat(random):
    u = random.random((100, 100, 100))
    out = np.empty_like(u)
    return Job({"u": u, "rate": 0.1}, {"Numba": lambda: _diffuse(u, 0.1, out)}, 1e-12)


@jit_in_order
def _thomas(lower, diagonal, upper, right, x):
    count = x.shape[1]
    c, d = np.empty(count), np.empty(count)
    for b in range(len(x)):
        last_c = last_d = 0.0
        for i in range(count):
            pivot = diagonal[b, i] - lower[b, i] * last_c
            c[i] = last_c = upper[b, i] / pivot
            d[i] = last_d = (right[b, i] - lower[b, i] * last_d) / pivot
        value = 0.0
        for i in range(count - 1, -1, -1):
            x[b, i] = value = d[i] - c[i] * value
    return x


def tridiagonal(random):
    lower, diagonal, upper, right, x = random.random((5, 1000, 200))
    arguments = {"lower": lower, "diagonal": diagonal + 2, "upper": upper, "right": right}
    return Job(arguments, {"Numba": lambda: _thomas(*arguments.values(), x)}, 1e-12)


def interpolate(random):
    at, knots, values = random.random(200_000), np.sort(random.random(500)), random.random(500)
    arguments = {"at": at, "knots": knots, "values": values}
    return Job(arguments, {"NumPy": lambda: np.interp(at, knots, values)}, 1e-9)
