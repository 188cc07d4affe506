"""Jobs on sound."""

import cv2
import numpy as np
from scipy import fft, signal

from .job import Job, jit


@jit
def _polyphase(padded, phases, up, down, y):
    taps = phases.shape[1]
    for n in range(len(y)):
        h, x = phases[n * down % up], padded[n * down // up :]
        total = np.float32(0)
        for k in range(taps):
            total += h[k] * x[k]
        y[n] = total
    return y


def resample(random):
    x, up, down, taps = random.standard_normal(480_000, np.float32), 2, 3, 32
    h = signal.firwin(up * taps, 1 / down).astype(np.float32)
    phases = np.ascontiguousarray(h.reshape(taps, up).T[:, ::-1])
    y, lead = np.empty(len(x) * up // down, np.float32), np.zeros(taps - 1, np.float32)
    peers = {
        "SciPy": lambda: signal.upfirdn(h, x, up, down)[: len(y)],
        "Numba": lambda: _polyphase(np.concatenate([lead, x]), phases, up, down, y),
    }
    return Job({"x": x, "h": h, "up": up, "down": down}, peers, 1e-5)


@jit
def _differences(x, hop, window, diff):
    for t in range(diff.shape[0]):
        a = x[t * hop :]
        for lag in range(diff.shape[1]):
            b, total = a[lag:], np.float32(0)
            for j in range(window):
                total += (a[j] - b[j]) * (a[j] - b[j])
            diff[t, lag] = total
    return diff


def pitch(random):
    x = random.standard_normal(48_000, np.float32)
    diff, tail = np.empty((len(x) // 256, 400), np.float32), np.zeros(1024, np.float32)
    peers = {"Numba": lambda: _differences(np.concatenate([x, tail]), 256, 512, diff)}
    return Job({"x": x, "LAGS": 400}, peers, 1e-5)


@jit
def _six_to_two(pcm, gain, out):
    for n in range(len(out) // 2):
        for d in range(2):
            total = np.float32(0)
            for c in range(6):
                total += gain[d, c] * np.float32(pcm[6 * n + c])
            out[2 * n + d] = np.int16(np.rint(total))
    return out.reshape(-1, 2)


def downmix(random):
    pcm = random.integers(-20_000, 20_000, (480_000, 6), np.int16)
    gain, out = random.random((2, 6), np.float32) / 6, np.empty(2 * len(pcm), np.int16)
    peers = {
        "OpenCV": lambda: cv2.transform(pcm[None], gain)[0],
        "Numba": lambda: _six_to_two(pcm.ravel(), gain, out),
    }
    return Job({"pcm": pcm, "gain": gain}, peers, 1)


@jit
def _follow(x, decay, level):
    held = np.float32(0)
    for n in range(len(x)):
        level[n] = held = max(abs(x[n]), decay * held)
    return level


def envelope(random):
    x, decay = random.standard_normal(480_000, np.float32), np.float32(0.999)
    level = np.empty_like(x)
    return Job({"x": x, "decay": decay}, {"Numba": lambda: _follow(x, decay, level)}, 1e-5)


def mu_law(random):
    x = random.uniform(-1, 1, 480_000).astype(np.float32)
    code, part = np.empty(len(x), np.uint8), np.empty(24_000, np.float32)

    def in_blocks():
        for samples, out in zip(x.reshape(20, -1), code.reshape(20, -1), strict=True):
            np.log(np.add(np.multiply(np.abs(samples, part), 255, part), 1, part), part)
            np.multiply(np.copysign(part, samples, part), float(127.5 / np.log(256)), part)
            out[:] = np.add(part, 128, part)
        return code

    return Job({"x": x}, {"NumPy": in_blocks}, 1)


@jit
def _overlap(frames, window, hop, y):
    y[:] = 0
    for t in range(len(frames)):
        part, frame = y[t * hop :], frames[t]
        for j in range(len(window)):
            part[j] += frame[j] * window[j]
    return y


def overlap_add(random):
    frames, window = random.random((1000, 1024), np.float32), np.hanning(1024).astype(np.float32)
    y = np.empty(999 * 256 + 1024, np.float32)
    peers = {"Numba": lambda: _overlap(frames, window, 256, y)}
    return Job({"frames": frames, "window": window, "hop": 256}, peers, 1e-6)


def spectrogram(random):
    sound = random.standard_normal(160_000, np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(sound, 512)[::128]
    window = signal.get_window("hann", 512).astype("f4")

    def power():
        spectrum = fft.rfft(frames * window, overwrite_x=True)
        return spectrum.real**2 + spectrum.imag**2

    return Job({"sound": sound}, {"SciPy": power}, 1e-5)
