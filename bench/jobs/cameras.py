"""Jobs on frames from cameras and scanners."""

import cv2
import numpy as np
from scipy import ndimage

from .job import Job


def _frame(random, *channels):
    return random.integers(0, 256, (1080, 1920, *channels), np.uint8)


def rotate(random):
    img, out = _frame(random, 3), np.empty((1920, 1080, 3), np.uint8)
    return Job({"img": img}, {"OpenCV": lambda: cv2.rotate(img, cv2.ROTATE_90_CLOCKWISE, out)})


def bilateral(random):
    img, out = _frame(random), _frame(random)
    return Job({"img": img}, {"OpenCV": lambda: cv2.bilateralFilter(img, 7, 25, 2, out)}, 1)


def remap(random):
    img, out = _frame(random), _frame(random)
    offset = np.stack(np.meshgrid(np.arange(1920) - 960, np.arange(1080) - 540), -1)
    source = (offset * (1 + 1e-7 * (offset**2).sum(-1, keepdims=True)) + (960, 540)).astype("f4")
    peers = {"OpenCV": lambda: cv2.remap(img, source, None, cv2.INTER_LINEAR, out)}
    return Job({"img": img, "from": source}, peers, 1)


def top_hat(random):
    img, out, square = _frame(random, 3), _frame(random, 3), np.ones((9, 9), np.uint8)
    peers = {"OpenCV": lambda: cv2.morphologyEx(img, cv2.MORPH_TOPHAT, square, out)}
    return Job({"img": img}, peers)


def network_input(random):
    img, how = _frame(random, 3), cv2.dnn.Image2BlobParams()
    how.size, how.mean = (640, 384), (123.675, 116.28, 103.53)
    how.scalefactor = tuple(1 / (255 * deviation) for deviation in (0.229, 0.224, 0.225))
    return Job({"img": img}, {"OpenCV": lambda: cv2.dnn.blobFromImageWithParams(img, how)[0]}, 1e-2)


def moments(random):
    img = _frame(random)

    def raw():
        found = cv2.moments(img)
        return np.array([found[f"m{order}"] for order in ("00", "10", "01", "20", "11", "02")])

    return Job({"img": img}, {"OpenCV": raw}, 1e-9)


def nv12_to_rgb(random):
    frame, rgb = random.integers(0, 256, (1620, 1920), np.uint8), _frame(random, 3)
    arguments = {"luma": frame[:1080], "chroma": frame[1080:].reshape(540, 960, 2)}
    return Job(arguments, {"OpenCV": lambda: cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12, rgb)}, 1)


def smooth_volume(random):
    volume, out = random.random((2, 96, 160, 160), np.float32)
    peers = {"SciPy": lambda: ndimage.gaussian_filter(volume, 1.5, output=out)}
    return Job({"volume": volume, "sigma": 1.5}, peers, 1e-5)


def sharpen(random):
    img, out = _frame(random, 3), _frame(random, 3)
    taps = np.float32([[0, -1, 0], [-1, 5, -1], [0, -1, 0]])
    return Job({"img": img}, {"OpenCV": lambda: cv2.filter2D(img, -1, taps, out)})


def corners(random):
    img, out = random.random((2, 720, 1280), np.float32)
    return Job({"img": img}, {"OpenCV": lambda: cv2.cornerMinEigenVal(img, 3, out)}, 1e-4)


def white_balance(random):
    img, out = _frame(random, 3) // np.uint8([1, 2, 3]), _frame(random, 3)

    def balance():
        mean = np.array(cv2.mean(img)[:3])
        return cv2.transform(img, np.diag(mean.mean() / mean), out)

    return Job({"img": img}, {"OpenCV": balance}, 1)


def thumbnail(random):
    img, out = _frame(random, 3), np.empty((270, 480, 3), np.uint8)
    peers = {"OpenCV": lambda: cv2.resize(img, (480, 270), out, interpolation=cv2.INTER_AREA)}
    return Job({"img": img, "factor": 4}, peers, 1)


def scale_space(random):
    img, fine, coarse = random.random((3, 720, 1280, 1), np.float32)

    def differ():
        cv2.GaussianBlur(img, (11, 11), 1.6, fine)
        cv2.GaussianBlur(img, (17, 17), 2.6, coarse)
        return np.subtract(fine, coarse, out=fine)

    return Job({"img": img}, {"OpenCV": differ}, 1e-4)


def yuyv_grey(random):
    frame, grey, out = _frame(random, 2), _frame(random), _frame(random)
    peers = {"OpenCV": lambda: cv2.flip(cv2.cvtColor(frame, cv2.COLOR_YUV2GRAY_YUYV, grey), 1, out)}
    return Job({"frame": frame}, peers)
