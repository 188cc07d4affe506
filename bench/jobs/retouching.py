"""Jobs on pictures that OpenCV does in a few calls."""

import cv2
import numpy as np

from .job import Job


def enlarge(random):
    img, out = random.random((480, 640), np.float32), np.empty((1080, 1440), np.float32)
    peers = {"OpenCV": lambda: cv2.resize(img, (1440, 1080), out, interpolation=cv2.INTER_CUBIC)}
    return Job({"img": img, "OH": 1080, "OW": 1440}, peers, 1e-3)


def edge_angle(random):
    img = random.integers(0, 256, (720, 1280), np.uint8)
    gx, gy, strength, angle = np.empty((4, 720, 1280), np.float32)

    def polar():
        across, down = cv2.Scharr(img, cv2.CV_32F, 1, 0, gx), cv2.Scharr(img, cv2.CV_32F, 0, 1, gy)
        return cv2.cartToPolar(across, down, strength, angle)

    return Job({"img": img}, {"OpenCV": polar}, 1e-3)


def background(random):
    frames = random.integers(0, 256, (20, 480, 640), np.uint8)

    def average():
        still = np.float32(frames[0])
        for frame in frames[1:-1]:
            cv2.accumulateWeighted(frame, still, 0.1)
        return still, cv2.compare(cv2.absdiff(np.float32(frames[-1]), still), 30, cv2.CMP_GT)

    return Job({"frames": frames}, {"OpenCV": average}, 1e-5, 1e-4)


def false_colour(random):
    depth = random.integers(300, 9000, (720, 1280), np.uint16)
    palette, out = random.integers(0, 256, (256, 3), np.uint8), np.empty((720, 1280, 3), np.uint8)

    def show():
        level = cv2.normalize(depth, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        return cv2.applyColorMap(level, palette[:, None], out)

    return Job({"depth": depth, "palette": palette}, {"OpenCV": show}, may_differ=1e-2)


def guided(random):
    img = random.random((720, 1280), np.float32)

    def smooth():
        mean = cv2.blur(img, (9, 9))
        spread = cv2.blur(img * img, (9, 9)) - mean * mean
        gain = spread / (spread + np.float32(0.01))
        return (cv2.blur(gain, (9, 9)) * img + cv2.blur(mean - mean * gain, (9, 9)))[..., None]

    return Job({"img": img[..., None]}, {"OpenCV": smooth}, 1e-4)


def emboss(random):
    img, out = random.integers(0, 256, (2, 720, 1280, 3), np.uint8)
    taps = random.standard_normal((5, 5), np.float32) / 5
    return Job({"img": img, "taps": taps}, {"OpenCV": lambda: cv2.filter2D(img, -1, taps, out)}, 1)


def signal_to_noise(random):
    a, b = random.integers(0, 256, (2, 1080, 1920, 3), np.uint8)
    return Job({"a": a, "b": b}, {"OpenCV": lambda: cv2.PSNR(a, b)}, 1e-9)


def deblur(random):
    seen, blur = random.random((256, 256), np.float32) + 1, random.random((7, 7), np.float32) / 25
    turned, edge = blur[::-1, ::-1].copy(), cv2.BORDER_REPLICATE

    def restore():
        sharp = seen.copy()
        for _ in range(10):
            ratio = seen / cv2.filter2D(sharp, -1, blur, borderType=edge)
            sharp *= cv2.filter2D(ratio, -1, turned, borderType=edge)
        return sharp

    return Job({"seen": seen, "blur": blur, "steps": 10}, {"OpenCV": restore}, 1e-4)
