"""Jobs on pictures, from a sensor's bytes to a printer's bits."""

import cv2
import numpy as np

from .job import Job, jit


def dither(random):
    img = random.integers(0, 256, (1080, 1920), np.uint8)
    bayer = np.uint8([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]])
    limit, on = np.tile(16 * bayer + 8, (1, 480)), np.empty((270, 4, 1920), bool)

    def pack():
        np.greater(img.reshape(on.shape), limit, out=on)
        return np.packbits(on).reshape(1080, 240)

    return Job({"img": img}, {"NumPy": pack})


@jit
def _mix(a, b, t):
    return a + (b - a) * t


@jit
def _grade(img, cube, out):
    part = np.float32(1 / 16)
    for y in range(img.shape[0]):
        for x in range(img.shape[1]):
            r, g, b = img[y, x, 0], img[y, x, 1], img[y, x, 2]
            i, j, k = r >> 4, g >> 4, b >> 4
            u, v = np.float32(r & 15) * part, np.float32(g & 15) * part
            w = np.float32(b & 15) * part
            for c in range(3):
                a0 = _mix(cube[i, j, k, c], cube[i, j, k + 1, c], w)
                a1 = _mix(cube[i, j + 1, k, c], cube[i, j + 1, k + 1, c], w)
                b0 = _mix(cube[i + 1, j, k, c], cube[i + 1, j, k + 1, c], w)
                b1 = _mix(cube[i + 1, j + 1, k, c], cube[i + 1, j + 1, k + 1, c], w)
                out[y, x, c] = _mix(_mix(a0, a1, v), _mix(b0, b1, v), u) * np.float32(255)
    return out


def colour_cube(random):
    img = random.integers(0, 256, (540, 960, 3), np.uint8)
    cube, out = random.random((17, 17, 17, 3), np.float32), np.empty_like(img)
    return Job({"img": img, "cube": cube}, {"Numba": lambda: _grade(img, cube, out)}, 1)


def stereo(random):
    left, right = random.integers(0, 256, (2, 360, 640), np.uint8)

    def match():
        least, best = np.full((356, 604), 65535, np.uint16), np.zeros((356, 604), np.uint8)
        for d in range(32):
            gap = cv2.absdiff(left[:, 32:], right[:, 32 - d : 640 - d])
            cost = cv2.boxFilter(gap, cv2.CV_16U, (5, 5), normalize=False)[2:-2, 2:-2]
            cv2.max(best, cv2.compare(cost, least, cv2.CMP_LT) & d, best)
            cv2.min(least, cost, least)
        return best

    return Job({"left": left, "right": right}, {"OpenCV": match})


@jit
def _descend(energy, cost):
    cost[0] = energy[0]
    for y in range(1, len(cost)):
        up, own, row = cost[y - 1], energy[y], cost[y]
        row[0], row[-1] = own[0] + min(up[0], up[1]), own[-1] + min(up[-2], up[-1])
        for x in range(len(row) - 2):
            row[x + 1] = own[x + 1] + min(up[x], up[x + 1], up[x + 2])
    return cost


def seam(random):
    energy, cost = random.random((2, 720, 1280), np.float32)
    return Job({"energy": energy}, {"Numba": lambda: _descend(energy, cost)}, 1e-6)


def despeckle(random):
    img, out = random.integers(0, 256, (2, 1080, 1920, 3), np.uint8)
    return Job({"img": img}, {"OpenCV": lambda: cv2.medianBlur(img, 3, out)})


@jit
def _unpack(packed, pixel):
    for y in range(len(pixel)):
        source, row = packed[y], pixel[y]
        for g in range(len(source) // 5):
            for k in range(4):
                row[4 * g + k] = source[5 * g + k] << 2 | source[5 * g + 4] >> 2 * k & 3
    return pixel


def raw10(random):
    packed, pixel = random.integers(0, 256, (1080, 2400), np.uint8), np.empty((1080, 1920), "u2")
    return Job({"packed": packed}, {"Numba": lambda: _unpack(packed, pixel)})


@jit
def _choose(scene, mosaic):
    most = np.empty(scene.shape[3], np.float32)
    for y in range(scene.shape[2]):
        most[:] = -2
        for t in range(len(scene)):
            for x in range(len(most)):
                red, far = np.float32(scene[t, 2, y, x]), np.float32(scene[t, 3, y, x])
                green = (far - red) / (far + red)
                if green > most[x]:
                    most[x] = green
                    for b in range(4):
                        mosaic[b, y, x] = scene[t, b, y, x]
    return mosaic


def greenest(random):
    scene = random.integers(1, 10_000, (12, 4, 256, 512), np.uint16)
    mosaic = np.empty_like(scene[0])
    return Job({"scene": scene}, {"Numba": lambda: _choose(scene, mosaic)}, may_differ=1e-4)
