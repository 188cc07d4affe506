"""Jobs on photographs."""

import cv2
import numpy as np

from .job import Job, jit


def adaptive_threshold(random):
    img = random.integers(0, 256, (1080, 1920), np.uint8)
    out, how = np.empty_like(img), (cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY)
    peers = {"OpenCV": lambda: cv2.adaptiveThreshold(img, 255, *how, 15, 5, out)}
    return Job({"img": img, "radius": 7, "offset": 5}, peers, may_differ=1e-3)


def demosaic(random):
    raw = random.integers(0, 256, (1080, 1920), np.uint8)
    rgb = np.empty((*raw.shape, 3), np.uint8)
    peers = {"OpenCV": lambda: cv2.cvtColor(raw, cv2.COLOR_BayerRGGB2RGB, rgb)}
    return Job({"raw": raw}, peers, may_differ=3e-3)  # OpenCV repeats the border


def hsv(random):
    rgb = random.random((720, 1280, 3), np.float32)
    out = np.empty_like(rgb)
    return Job({"rgb": rgb}, {"OpenCV": lambda: cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV, out)}, 1e-4)


def match_template(random):
    img, template = (random.integers(0, 256, shape, np.uint8) for shape in ((480, 640), (12, 12)))
    score = np.empty((469, 629), np.float32)
    peers = {"OpenCV": lambda: cv2.matchTemplate(img, template, cv2.TM_SQDIFF, score)}
    return Job({"img": img, "template": template}, peers, 1e-5)


@jit
def _composite(top, bottom, out):
    for n in range(len(top) // 4):
        alpha = np.uint16(top[4 * n + 3])
        for c in range(3):
            mixed = np.uint16(top[4 * n + c] * alpha + bottom[3 * n + c] * (255 - alpha) + 127)
            out[3 * n + c] = mixed // np.uint16(255)
    return out


def composite(random):
    top, bottom = (random.integers(0, 256, (1080, 1920, c), np.uint8) for c in (4, 3))
    out = np.empty(bottom.size, np.uint8)
    peers = {"Numba": lambda: _composite(top.ravel(), bottom.ravel(), out).reshape(bottom.shape)}
    return Job({"top": top, "bottom": bottom}, peers)


@jit
def _count(pixels, count):
    count[:] = 0
    for n in range(len(pixels) // 3):
        for c in range(3):
            count[c, pixels[3 * n + c]] += 1
    return count


def colour_counts(random):
    img, count = random.integers(0, 256, (1080, 1920, 3), np.uint8), np.empty((3, 256), np.int32)

    def by_channel():
        return np.stack([cv2.calcHist([img], [c], None, [256], [0, 256]).ravel() for c in range(3)])

    return Job({"img": img}, {"OpenCV": by_channel, "Numba": lambda: _count(img.ravel(), count)})
