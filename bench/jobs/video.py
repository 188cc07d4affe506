"""Jobs on the frames of a video."""

import cv2
import numpy as np
import torch

from .job import Job, jit


@jit
def _key(front, back, out):
    for y in range(front.shape[0]):
        for x in range(front.shape[1]):
            green = np.float32(front[y, x, 1]) - np.float32(max(front[y, x, 0], front[y, x, 2]))
            alpha = (green - np.float32(10)) * np.float32(0.025)
            alpha = min(max(alpha, np.float32(0)), np.float32(1))
            for c in range(3):
                near = np.float32(front[y, x, c])
                mixed = near + alpha * (np.float32(back[y, x, c]) - near)
                out[y, x, c] = np.uint8(mixed + np.float32(0.5))
    return out


def chroma_key(random):
    front, back, out = random.integers(0, 256, (3, 720, 1280, 3), np.uint8)
    return Job({"front": front, "back": back}, {"Numba": lambda: _key(front, back, out)}, 1)


def focus(random):
    img, edge = random.integers(0, 256, (1080, 1920), np.uint8), np.empty((1080, 1920), np.int16)

    def score():
        return cv2.meanStdDev(cv2.Laplacian(img, cv2.CV_16S, edge))[1][0, 0] ** 2

    return Job({"img": img}, {"OpenCV": score}, 1e-9)


def undistort(random):
    img = cv2.GaussianBlur(random.integers(0, 256, (720, 1280, 3), np.uint8), (0, 0), 3)
    camera, out = np.array([[1280.0, 0, 640], [0, 1280, 360], [0, 0, 1]]), np.empty_like(img)
    lens = np.array([-0.2, 0, 0, 0])
    maps = cv2.initUndistortRectifyMap(camera, lens, None, camera, (1280, 720), cv2.CV_32FC1)
    peers = {"OpenCV": lambda: cv2.remap(img, *maps, cv2.INTER_LINEAR, out)}
    return Job({"img": img, "k": -0.2}, peers, 1)


def pyramid_edges(random):
    img, smooth = random.random((2, 720, 1280, 3), np.float32)
    small = np.empty((360, 640, 3), np.float32)

    def detail():
        return cv2.subtract(img, cv2.pyrUp(cv2.pyrDown(img, small), smooth), smooth)

    return Job({"img": img}, {"OpenCV": detail}, 1e-5)


def outline(random):
    (mask, rim), square = random.integers(0, 256, (2, 1080, 1920), np.uint8), np.ones((5, 5), "u1")
    peers = {"OpenCV": lambda: cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, square, rim)}
    return Job({"mask": mask}, peers)


@jit
def _relax(ix, iy, it, u, v, next_u, next_v):
    for f in (u, v):
        f[0], f[-1] = f[1], f[-2]
        f[:, 0], f[:, -1] = f[:, 1], f[:, -2]
    for y in range(ix.shape[0]):
        for x in range(ix.shape[1]):
            a = np.float32(0.25) * (u[y, x + 1] + u[y + 2, x + 1] + u[y + 1, x] + u[y + 1, x + 2])
            b = np.float32(0.25) * (v[y, x + 1] + v[y + 2, x + 1] + v[y + 1, x] + v[y + 1, x + 2])
            gx, gy = ix[y, x], iy[y, x]
            miss = (gx * a + gy * b + it[y, x]) / (np.float32(1) + gx * gx + gy * gy)
            next_u[y + 1, x + 1], next_v[y + 1, x + 1] = a - gx * miss, b - gy * miss


def optical_flow(random):
    ix, iy, it = random.standard_normal((3, 480, 640), np.float32)
    fields = np.empty((2, 2, 482, 642), np.float32)

    def flow():
        fields[0] = 0
        for step in range(40):
            _relax(ix, iy, it, *fields[step % 2], *fields[1 - step % 2])
        return tuple(fields[0, :, 1:-1, 1:-1])

    return Job({"ix": ix, "iy": iy, "it": it, "steps": 40}, {"Numba": flow}, 1e-4)


@jit
def _lift(img, low, high):
    half = img.shape[1] // 2
    for y in range(len(img)):
        row, details, means = img[y], high[y], low[y]
        for x in range(half - 1):
            details[x] = row[2 * x + 1] - ((row[2 * x] + row[2 * x + 2]) >> 1)
        details[half - 1] = row[2 * half - 1] - row[2 * half - 2]
        means[0] = row[0] + ((2 * details[0] + 2) >> 2)
        for x in range(half - 1):
            means[x + 1] = row[2 * x + 2] + ((details[x] + details[x + 1] + 2) >> 2)
    return low, high


def wavelet(random):
    img, bands = random.integers(0, 4096, (1080, 1920), np.int16), np.empty((2, 1080, 960), "i2")
    return Job({"img": img}, {"Numba": lambda: _lift(img, *bands)})


def digit_net(random):
    shapes = {"picture": (64, 28, 28, 1), "w1": (16, 1, 3, 3), "b1": 16, "w2": (32, 16, 3, 3)}
    shapes |= {"b2": 32, "w3": (10, 32), "b3": 10}
    arrays = {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    picture, w1, b1, w2, b2, w3, b3 = map(torch.from_numpy, arrays.values())
    w1, w2 = (w.to(memory_format=torch.channels_last) for w in (w1, w2))
    layer = torch.nn.functional

    @torch.inference_mode()
    def score():
        first = layer.conv2d(picture.permute(0, 3, 1, 2), w1, b1, padding=1).relu_()
        second = layer.conv2d(layer.max_pool2d(first, 2), w2, b2, padding=1).relu_()
        return layer.linear(second.mean((2, 3)), w3, b3)

    return Job(arrays, {"PyTorch": score}, 1e-4)
