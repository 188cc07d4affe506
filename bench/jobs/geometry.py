"""Jobs on points."""

import cv2
import numpy as np

from .job import Job, jit


@jit
def _project(points, m, out):
    for n in range(len(points) // 3):
        x, y, z = points[3 * n], points[3 * n + 1], points[3 * n + 2]
        w = m[3][0] * x + m[3][1] * y + m[3][2] * z + m[3][3]
        for i in range(3):
            out[3 * n + i] = (m[i][0] * x + m[i][1] * y + m[i][2] * z + m[i][3]) / w
    return out.reshape(-1, 3)


def project(random):
    points, m = random.random((500_000, 3), np.float32), random.random((4, 4), np.float32) + 1
    out, rows = np.empty_like(points), tuple(map(tuple, m))
    peers = {
        "OpenCV": lambda: cv2.perspectiveTransform(points[None], m, out[None])[0],
        "Numba": lambda: _project(points.ravel(), rows, out.ravel()),
    }
    return Job({"points": points, "m": m}, peers, 1e-5)


@jit
def _inside(points, corners, inside):
    xs, ys = points[:, 0].copy(), points[:, 1].copy()
    inside[:] = False
    for v in range(len(corners)):
        (xa, ya), (xb, yb) = corners[v], corners[(v + 1) % len(corners)]
        slope = (xb - xa) / (yb - ya)
        for n in range(len(xs)):
            inside[n] ^= ((ya > ys[n]) != (yb > ys[n])) & (xs[n] < slope * (ys[n] - ya) + xa)
    return inside


def in_polygon(random):
    angles, radii = np.linspace(0, 2 * np.pi, 100, False), random.uniform(0.4, 1, 100)
    corners = np.stack([radii * np.cos(angles), radii * np.sin(angles)], 1).astype(np.float32)
    points = random.uniform(-1, 1, (100_000, 2)).astype(np.float32)
    inside = np.empty(len(points), bool)
    peers = {"Numba": lambda: _inside(points, corners, inside)}
    return Job({"points": points, "corners": corners}, peers, may_differ=1e-4)
