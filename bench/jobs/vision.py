"""Jobs of computer vision and graphics."""

import cv2
import numpy as np

from .job import Job, jit


def peaks(random):
    score = random.random((720, 1280), np.float32)
    top, window = np.empty_like(score), np.ones((5, 5), np.uint8)

    def find():
        cv2.dilate(score, window, dst=top)
        return ((score == top) & (score > 0.9)).view(np.uint8)

    return Job({"score": score, "least": 0.9}, {"OpenCV": find})


@jit
def _patterns(img, out):
    for y in range(len(out)):
        a, b, c, row = img[y], img[y + 1], img[y + 2], out[y]
        for x in range(len(row)):
            mid = b[x + 1]
            upper = (a[x] >= mid) | (a[x + 1] >= mid) << 1 | (a[x + 2] >= mid) << 2
            lower = (c[x + 2] >= mid) << 4 | (c[x + 1] >= mid) << 5 | (c[x] >= mid) << 6
            row[x] = upper | (b[x + 2] >= mid) << 3 | lower | (b[x] >= mid) << 7
    return out


def local_patterns(random):
    img, out = random.integers(0, 256, (1080, 1920), np.uint8), np.empty((1078, 1918), np.uint8)
    return Job({"img": img}, {"Numba": lambda: _patterns(img, out)})


@jit
def _expose(light, exposure, out):
    for i in range(len(light)):
        r, g, b = light[i, 0], light[i, 1], light[i, 2]
        luma = np.float32(0.2126) * r + np.float32(0.7152) * g + np.float32(0.0722) * b
        gain = exposure / (np.float32(1) + luma * exposure)
        out[i, 0], out[i, 1], out[i, 2] = r * gain, g * gain, b * gain


def tone_map(random):
    light = random.exponential(size=(540, 960, 3)).astype("f4")
    room = np.empty_like(light)

    def show():
        _expose(light.reshape(-1, 3), np.float32(0.6), room.reshape(-1, 3))
        return cv2.convertScaleAbs(np.power(room, np.float32(1 / 2.2), out=room), alpha=255)

    return Job({"light": light, "exposure": 0.6}, {"Numba, NumPy": show}, 1)
