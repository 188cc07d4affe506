"""Jobs on sound, pictures and scans."""

import cv2
import numpy as np

from .job import Job, jit


def brightness(random):
    (magnitude, logs), bins = random.random((2, 2000, 513), np.float32), np.arange(513, dtype="f4")
    weights = np.stack([np.ones_like(bins), bins], 1)

    def describe():
        total, moment = (magnitude @ weights).T
        np.log(np.add(magnitude, np.float32(1e-10), out=logs), out=logs)
        return moment / total, np.exp(logs @ weights[:, 0] / 513) * 513 / total

    return Job({"magnitude": magnitude}, {"NumPy": describe}, 1e-4)


@jit
def _fade(first, second, out):
    for n in range(len(out)):
        share = np.float32(n) / np.float32(len(out))
        a, b = np.sqrt(np.float32(1) - share), np.sqrt(share)
        for c in range(2):
            out[n, c] = np.int16(
                np.rint(a * np.float32(first[n, c]) + b * np.float32(second[n, c]))
            )
    return out


def crossfade(random):
    first, second, out = random.integers(-20_000, 20_000, (3, 441_000, 2), np.int16)
    return Job({"first": first, "second": second}, {"Numba": lambda: _fade(first, second, out)}, 1)


@jit
def _repeat(sound, delay, gain, out):
    out[:] = sound
    for k in range(len(delay)):
        late, early = out[delay[k] :], sound[: len(sound) - delay[k]]
        for n in range(len(late)):
            late[n] += gain[k] * early[n]
    return out


def echo(random):
    sound, out = random.standard_normal((2, 480_000), np.float32)
    delay, gain = random.integers(100, 20_000, 12, np.int32), random.random(12, np.float32)
    peers = {"Numba": lambda: _repeat(sound, delay, gain, out)}
    return Job({"sound": sound, "delay": delay, "gain": gain}, peers, 1e-5)


@jit
def _unproject(depth, focal, point):
    height, width = depth.shape
    for y in range(height):
        for x in range(width):
            z = np.float32(depth[y, x]) * np.float32(0.001)
            point[y, x, 0] = (np.float32(x) - np.float32(width / 2)) * z / focal
            point[y, x, 1] = (np.float32(y) - np.float32(height / 2)) * z / focal
            point[y, x, 2] = z
    return point


def depth_points(random):
    depth, point = random.integers(0, 8000, (480, 640), np.uint16), np.empty((480, 640, 3), "f4")
    peers = {"Numba": lambda: _unproject(depth, np.float32(525), point)}
    return Job({"depth": depth, "focal": 525}, peers, 1e-5)


def half_pixel(random):
    luma, half = random.integers(0, 256, (2, 1080, 1920), np.uint8)
    taps, edge = np.array([[1, -5, 20, 20, -5, 1]], np.float32) / 32, cv2.BORDER_REPLICATE
    peers = {"OpenCV": lambda: cv2.filter2D(luma, -1, taps, half, (2, 0), borderType=edge)}
    return Job({"luma": luma}, peers, 1)


@jit
def _butterfly(a, b, c, d):
    return (a + b) + (c + d), (a + b) - (c + d), (a - b) - (c - d), (a - b) + (c - d)


@jit
def _transformed(now, guess, cost):
    rows = np.empty((4, now.shape[1]), np.int16)
    for i in range(len(cost)):
        a, b = now[4 * i : 4 * i + 4], guess[4 * i : 4 * i + 4]
        for x in range(now.shape[1]):
            top = np.int16(a[0, x]) - np.int16(b[0, x]), np.int16(a[1, x]) - np.int16(b[1, x])
            low = np.int16(a[2, x]) - np.int16(b[2, x]), np.int16(a[3, x]) - np.int16(b[3, x])
            rows[0, x], rows[1, x], rows[2, x], rows[3, x] = _butterfly(*top, *low)
        cost[i] = 0
        for row in rows:
            for j in range(cost.shape[1]):
                p, q, r, s = _butterfly(row[4 * j], row[4 * j + 1], row[4 * j + 2], row[4 * j + 3])
                cost[i, j] += abs(p) + abs(q) + abs(r) + abs(s)
    return cost


def hadamard_cost(random):
    (now, guess), cost = random.integers(0, 256, (2, 1080, 1920), "u1"), np.empty((270, 480), "i4")
    return Job({"now": now, "guess": guess}, {"Numba": lambda: _transformed(now, guess, cost)})


def vignette(random):
    img, out = random.integers(0, 256, (2, 1080, 1920, 3), np.uint8)
    y, x = np.ogrid[:1080, :1920]
    fade = np.exp(-2 * ((x / 1920 - 0.5) ** 2 + (y / 1080 - 0.5) ** 2)).astype("f4")
    fade = np.repeat(fade[..., None], 3, 2)
    return Job({"img": img}, {"OpenCV": lambda: cv2.multiply(img, fade, out, dtype=cv2.CV_8U)}, 1)


def clean_mask(random):
    frame, before, a, b = random.integers(0, 256, (4, 1080, 1920, 1), np.uint8)
    small, large = np.ones((3, 3), np.uint8), np.ones((7, 7), np.uint8)

    def clean():
        cv2.threshold(cv2.absdiff(frame, before, a), 25, 255, cv2.THRESH_BINARY, a)
        return cv2.dilate(cv2.morphologyEx(a, cv2.MORPH_OPEN, small, b), large, a)

    return Job({"frame": frame, "before": before}, {"OpenCV": clean})


def bone_view(random):
    scan = random.integers(-1000, 900, (120, 256, 256), np.int16)

    def view():
        return (np.clip((scan.max(1) - np.float32(500)) / 1000 + 0.5, 0, 1) * 255).astype("u1")

    return Job({"scan": scan, "level": 500, "width": 1000}, {"NumPy": view}, 1)
