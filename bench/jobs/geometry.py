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


@jit
def _normals(vertex, face, normal):
    for f in range(len(face)):
        a, b, c = np.uint32(face[f, 0]), np.uint32(face[f, 1]), np.uint32(face[f, 2])
        ux, uy, uz = (
            vertex[b, 0] - vertex[a, 0],
            vertex[b, 1] - vertex[a, 1],
            vertex[b, 2] - vertex[a, 2],
        )
        vx, vy, vz = (
            vertex[c, 0] - vertex[a, 0],
            vertex[c, 1] - vertex[a, 1],
            vertex[c, 2] - vertex[a, 2],
        )
        x, y, z = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        scale = np.float32(1) / np.sqrt(x * x + y * y + z * z)
        normal[f, 0], normal[f, 1], normal[f, 2] = x * scale, y * scale, z * scale
    return normal


def normals(random):
    vertex = random.random((100_000, 3), np.float32)
    face = (np.arange(200_000)[:, None] // 2 + [0, 1, 300]).astype(np.int32) % len(vertex)
    normal = np.empty(face.shape, np.float32)
    peers = {"Numba": lambda: _normals(vertex, face, normal)}
    return Job({"vertex": vertex, "face": face}, peers, 1e-3)


@jit
def _pull(at, mass, pull):
    xs, ys, zs = at[:, 0].copy(), at[:, 1].copy(), at[:, 2].copy()
    for i in range(len(mass)):
        x = y = z = np.float32(0)
        for j in range(len(mass)):
            dx, dy, dz = xs[j] - xs[i], ys[j] - ys[i], zs[j] - zs[i]
            square = dx * dx + dy * dy + dz * dz + np.float32(0.01)
            weight = mass[j] / (square * np.sqrt(square))
            x, y, z = x + weight * dx, y + weight * dy, z + weight * dz
        pull[i, 0], pull[i, 1], pull[i, 2] = x, y, z
    return pull


def gravity(random):
    at, mass = random.random((2000, 3), np.float32), random.random(2000, np.float32)
    pull = np.empty_like(at)
    return Job({"at": at, "mass": mass}, {"Numba": lambda: _pull(at, mass, pull)}, 1e-4)
