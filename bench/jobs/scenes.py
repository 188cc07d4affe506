"""Jobs on points, rays and graphs."""

import numpy as np

from .job import Job, jit


@jit
def _cast(ray, sphere, depth):
    rx, ry, rz = ray[:, 0].copy(), ray[:, 1].copy(), ray[:, 2].copy()
    depth[:] = 1000
    for x, y, z, radius in sphere:
        beyond = x * x + y * y + z * z - radius * radius
        for n in range(len(ray)):
            along = rx[n] * x + ry[n] * y + rz[n] * z
            inside = along * along - beyond
            hit = along - np.sqrt(max(inside, np.float32(0)))
            depth[n] = min(depth[n], hit if inside > 0 and along > 0 else np.float32(1000))
    return depth


def ray_cast(random):
    ray, sphere = random.standard_normal((40_000, 3), np.float32), random.random((60, 4), "f4")
    ray /= np.linalg.norm(ray, axis=1, keepdims=True)
    sphere[:, :3] = 20 * sphere[:, :3] - 10
    depth = np.empty(len(ray), np.float32)
    peers = {"Numba": lambda: _cast(ray, sphere, depth)}
    return Job({"ray": ray, "sphere": sphere}, peers, 1e-4, 1e-3)


@jit
def _approach(point, path, distance):
    xs, ys = point[:, 0].copy(), point[:, 1].copy()
    distance[:] = 1e30
    for m in range(len(path) - 1):
        x, y = path[m]
        ex, ey = path[m + 1, 0] - x, path[m + 1, 1] - y
        for n in range(len(point)):
            px, py = xs[n] - x, ys[n] - y
            t = min(max((px * ex + py * ey) / (ex * ex + ey * ey), np.float32(0)), np.float32(1))
            distance[n] = min(distance[n], (px - t * ex) ** 2 + (py - t * ey) ** 2)
    return np.sqrt(distance, distance)


def path_distance(random):
    point, path = random.random((10_000, 2), np.float32), random.random((300, 2), np.float32)
    distance = np.empty(len(point), np.float32)
    peers = {"Numba": lambda: _approach(point, path, distance)}
    return Job({"point": point, "path": path}, peers, 1e-4)


@jit
def _pool(point, colour, total, mean):
    total[:] = 0
    for n in range(len(point)):
        x = min(max(int(point[n, 0] * np.float32(32)), 0), 31)
        y = min(max(int(point[n, 1] * np.float32(32)), 0), 31)
        z = min(max(int(point[n, 2] * np.float32(32)), 0), 31)
        cell = (z * 32 + y) * 32 + x
        for c in range(3):
            total[cell, c] += colour[n, c]
        total[cell, 3] += 1
    for cell in range(len(total)):
        for c in range(3):
            mean[cell, c] = total[cell, c] / max(total[cell, 3], np.float32(1))
    return mean.reshape(32, 32, 32, 3)


def voxels(random):
    point, colour = random.random((2, 300_000, 3), np.float32)
    total, mean = np.empty((32**3, 4), np.float32), np.empty((32**3, 3), np.float32)
    peers = {"Numba": lambda: _pool(point, colour, total, mean)}
    return Job({"point": point, "colour": colour}, peers, 1e-5)


@jit
def _spread(neighbour, label, after):
    for v in range(len(label)):
        label[v] = v
    changed = True
    while changed:
        changed = False
        for v in range(len(label)):
            least = label[v]
            for d in range(neighbour.shape[1]):
                least = min(least, label[np.uint32(neighbour[v, d])])
            changed |= least != label[v]
            after[v] = least
        label, after = after, label
    return label


def components(random):
    neighbour, labels = random.integers(0, 50_000, (50_000, 6), "i4"), np.empty((2, 50_000), "i4")
    return Job({"neighbour": neighbour}, {"Numba": lambda: _spread(neighbour, *labels)})


@jit
def _escape(limit, count):
    height, width = count.shape
    for y in range(height):
        for x in range(width):
            re = np.float32(3 * x) / np.float32(width) - np.float32(2)
            im = np.float32(2 * y) / np.float32(height) - np.float32(1)
            a = b = np.float32(0)
            steps = 0
            while steps < limit and a * a + b * b <= 4:
                a, b, steps = a * a - b * b + re, np.float32(2) * a * b + im, steps + 1
            count[y, x] = steps
    return count


def escape_time(random):
    count = np.empty((300, 450), np.int32)
    peers = {"Numba": lambda: _escape(200, count)}
    return Job({"limit": 200, "H": 300, "W": 450}, peers, 1, 0.01)
