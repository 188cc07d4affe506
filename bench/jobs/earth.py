"""Jobs of maps and climate."""

import numpy as np

from .job import Job, jit, jit_in_order


@jit
def _shade(height, sun, cell, out):
    rows, columns = height.shape
    scale, one = np.float32(0.5) / cell, np.float32(1)
    row = np.empty(columns + 2, np.float32)
    for y in range(rows):
        above, below, shaded = height[max(y - 1, 0)], height[min(y + 1, rows - 1)], out[y]
        for x in range(columns):
            row[x + 1] = height[y, x]
        row[0], row[-1] = row[1], row[-2]
        for x in range(columns):
            east, south = (row[x + 2] - row[x]) * scale, (below[x] - above[x]) * scale
            light = sun[2] - sun[0] * east - sun[1] * south
            light /= np.sqrt(one + east * east + south * south)
            shaded[x] = np.int32(np.float32(255) * max(light, np.float32(0)))
    return out


def hillshade(random):
    height, sun = random.random((1200, 1200), np.float32) * 20, np.float32([0.5, 0.5, 0.7])
    cell, out = np.float32(30), np.empty(height.shape, np.uint8)
    arguments = {"height": height, "sun": sun, "cell": 30.0}
    return Job(arguments, {"Numba": lambda: _shade(height, sun, cell, out)}, 1)


def _distance(lat, lon, lat2, lon2):
    across = np.cos(lat) * np.cos(lat2) * np.sin((lon2 - lon) / 2) ** 2
    return 12742 * np.arcsin(np.sqrt(np.sin((lat2 - lat) / 2) ** 2 + across))


def haversine(random):
    a, b = random.uniform(-1.5, 1.5, (2, 50_000, 2))
    fused, columns = jit(_distance), (*a.T, *b.T)
    peers = {"NumPy": lambda: _distance(*columns), "Numba": lambda: fused(*columns)}
    return Job({"a": a, "b": b}, peers, 1e-9)


@jit
def _interpolate(at, rain, out):
    weights = np.empty(out.shape[1], np.float32)
    for y in range(out.shape[0]):
        row = out[y]
        row[:], weights[:] = 0, 0
        for g in range(len(rain)):
            down = (at[g, 0] - np.float32(y)) ** 2 + np.float32(0.01)
            gauge, amount = at[g, 1], rain[g]
            for x in range(len(row)):
                across = gauge - np.float32(np.int32(x))
                weight = np.float32(1) / (down + across * across)
                row[x] += weight * amount
                weights[x] += weight
        row /= weights
    return out


def rainfall(random):
    at, rain = random.random((100, 2), np.float32) * 256, random.random(100, np.float32)
    out = np.empty((256, 256), np.float32)
    arguments = {"at": at, "rain": rain, "H": 256, "W": 256}
    return Job(arguments, {"Numba": lambda: _interpolate(at, rain, out)}, 1e-4)


@jit_in_order
def _anomaly(heat, out):
    years, months, places = heat.shape
    zero, one = np.float32(0), np.float32(1)
    for m in range(months):
        total, count = np.zeros(places, np.float32), np.zeros(places, np.float32)
        for y in range(years):
            for p in range(places):
                value = heat[y, m, p]
                total[p] += value if value == value else zero
                count[p] += one if value == value else zero
        total /= count
        for y in range(years):
            for p in range(places):
                value = heat[y, m, p]
                out[y, m, p] = value - total[p] if value == value else zero
    return out


def anomaly(random):
    heat = random.normal(15, 5, (30, 12, 4000)).astype("f4")
    heat[random.random(heat.shape) < 0.05] = np.nan
    out = np.empty_like(heat)
    return Job({"heat": heat}, {"Numba": lambda: _anomaly(heat, out)}, 1e-5)
