"""Jobs that compare, blend, sample and make pictures."""

import cv2
import numpy as np
import torch
import torch.nn.functional as functional

from .job import Job, jit


def _photo(random, *shape):
    coarse = random.integers(0, 200, (shape[0] // 16, shape[1] // 16), np.uint8)
    return cv2.resize(coarse, shape[::-1]) + random.integers(0, 40, shape, np.uint8)


def clahe(random):
    img, tool = _photo(random, 1080, 1920), cv2.createCLAHE(2.0, (8, 8))
    out = np.empty_like(img)
    return Job({"img": img}, {"OpenCV": lambda: tool.apply(img, out)}, 1)


def similarity(random):
    a, b = _photo(random, 720, 1280), _photo(random, 720, 1280)

    def blur(picture):
        return cv2.GaussianBlur(picture, (11, 11), 1.5)

    def peer():
        p, q = a.astype("f4"), b.astype("f4")
        m, n = blur(p), blur(q)
        mm, nn, mn = m * m, n * n, m * n
        spread, shared = blur(p * p + q * q) - mm - nn, blur(p * q) - mn
        return (2 * mn + 6.5025) * (2 * shared + 58.5225) / (mm + nn + 6.5025) / (spread + 58.5225)

    return Job({"a": a, "b": b}, {"OpenCV": peer}, 1e-3)


def disc_erosion(random):
    img, (r, s) = _photo(random, 1080, 1920), np.ogrid[-6:7, -6:7]
    disc, out = (r * r + s * s <= 36).astype("u1"), np.empty_like(img)
    return Job({"img": img}, {"OpenCV": lambda: cv2.erode(img, disc, out)})


@jit
def _mix_band(a, a_soft, b, b_soft, mask, below):
    for y, x in np.ndindex(mask.shape):
        for c in range(3):
            p, q = a[y, x, c] - a_soft[y, x, c], b[y, x, c] - b_soft[y, x, c]
            below[y, x, c] += p + (q - p) * mask[y, x]
    return below


def pyramid_blend(random):
    left, right = random.random((2, 720, 1280, 3), "f4")
    mask = random.random((720, 1280, 1), "f4")

    def blend(a, b, m, levels):
        if not levels:
            return a + (b - a) * m[..., None]
        a1, b1 = cv2.pyrDown(a), cv2.pyrDown(b)
        below = cv2.pyrUp(blend(a1, b1, cv2.pyrDown(m), levels - 1))
        return _mix_band(a, cv2.pyrUp(a1), b, cv2.pyrUp(b1), m, below)

    arguments = {"left": left, "right": right, "mask": mask}
    return Job(arguments, {"OpenCV": lambda: blend(left, right, mask[..., 0], 2)}, 1e-5)


@jit
def _terrain(order, slope, scale, out):
    one = np.float32(1)

    def fade(t):
        return t * t * t * (t * (t * np.float32(6) - np.float32(15)) + np.float32(10))

    def corner(row, j, dy, dx):
        h = order[(row + j) & 255] & 255
        return slope[h, 0] * dy + slope[h, 1] * dx

    out[:] = 0
    for y, octave in np.ndindex(out.shape[0], 4):
        pitch, gain = scale * np.float32(1 << octave), one / np.float32(1 << octave)
        i = np.int32(np.float32(y) * pitch)
        dy = np.float32(y) * pitch - np.float32(i)
        upper, lower, v = order[i & 255], order[(i + 1) & 255], fade(dy)
        for x in range(out.shape[1]):
            j = np.int32(np.float32(x) * pitch)
            dx = np.float32(x) * pitch - np.float32(j)
            a, b = corner(upper, j, dy, dx), corner(upper, j + 1, dy, dx - one)
            c, d = corner(lower, j, dy - one, dx), corner(lower, j + 1, dy - one, dx - one)
            top, bottom = a + (b - a) * fade(dx), c + (d - c) * fade(dx)
            out[y, x] += (top + (bottom - top) * v) * gain
    return out


def terrain(random):
    order, slope = random.permutation(256).astype("i4"), random.standard_normal((256, 2), "f4")
    scale, out = np.float32(0.013), np.empty((512, 512), "f4")
    arguments = {"order": order, "slope": slope, "scale": 0.013, "H": 512, "W": 512}
    return Job(arguments, {"Numba": lambda: _terrain(order, slope, scale, out)}, 1e-4)


def grid_sample(random):
    a = random.random((4, 32, 96, 96), "f4")
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 96)] * 2), -1)
    grid = (grid + random.normal(0, 0.03, (4, 96, 96, 2))).astype("f4")
    given = torch.from_numpy(a), torch.from_numpy(grid)
    peers = {"PyTorch": lambda: functional.grid_sample(*given, align_corners=False)}
    return Job({"a": a, "grid": grid}, peers, 1e-4)


@jit
def _region_align(a, boxes, out):
    one, half, quarter = np.float32(1), np.float32(0.5), np.float32(0.25)
    for n, i, j in np.ndindex(out.shape[:3]):
        top, left, bottom, right = boxes[n]
        cell = out[n, i, j]
        cell[:] = 0
        for r, s in np.ndindex(2, 2):
            y = top + (bottom - top) * (np.float32(2 * i + r) + half) / np.float32(14)
            x = left + (right - left) * (np.float32(2 * j + s) + half) / np.float32(14)
            y0, x0 = int(y), int(x)
            y1, x1 = min(y0 + 1, a.shape[0] - 1), min(x0 + 1, a.shape[1] - 1)
            v, u = y - np.float32(y0), x - np.float32(x0)
            for c in range(len(cell)):
                upper = (one - u) * a[y0, x0, c] + u * a[y0, x1, c]
                lower = (one - u) * a[y1, x0, c] + u * a[y1, x1, c]
                cell[c] += quarter * ((one - v) * upper + v * lower)
    return out


def region_align(random):
    a, corner = random.random((50, 68, 256), "f4"), random.uniform(0, 30, (100, 2))
    boxes = np.hstack([corner, corner + random.uniform(4, 19, (100, 2))]).astype("f4")
    out = np.empty((100, 7, 7, 256), "f4")
    return Job({"a": a, "boxes": boxes}, {"Numba": lambda: _region_align(a, boxes, out)}, 1e-4)


def response_norm(random):
    a = random.standard_normal((4, 96, 55, 55), "f4")
    given = torch.from_numpy(a)
    peers = {"PyTorch": lambda: functional.local_response_norm(given, 5, 0.1, 0.75, 2)}
    return Job({"a": a}, peers, 1e-5)


@jit
def _smoke(start, wind, steps):
    now, later, one = start.copy(), np.empty_like(start), np.float32(1)
    height, width = start.shape
    for _ in range(steps):
        for y in range(height):
            for x in range(width):
                fy = min(max(np.float32(y) - wind[0, y, x], np.float32(0)), np.float32(height - 1))
                fx = min(max(np.float32(x) - wind[1, y, x], np.float32(0)), np.float32(width - 1))
                i, j = np.uint32(fy), np.uint32(fx)
                i1, j1 = np.uint32(min(i + 1, height - 1)), np.uint32(min(j + 1, width - 1))
                v, u = fy - np.float32(i), fx - np.float32(j)
                upper = (one - u) * now[i, j] + u * now[i, j1]
                lower = (one - u) * now[i1, j] + u * now[i1, j1]
                later[y, x] = np.float32(0.99) * ((one - v) * upper + v * lower)
        now, later = later, now
    return now


def smoke(random):
    start = random.random((384, 384), "f4")
    wind = np.stack([cv2.resize(random.normal(0, 2, (8, 8)), (384, 384)) for _ in "yx"])
    wind = wind.astype("f4")
    peers = {"Numba": lambda: _smoke(start, wind, 20)}
    return Job({"start": start, "wind": wind, "steps": 20}, peers, 1e-4)
