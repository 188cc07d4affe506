"""Jobs that go along a sequence."""

import zlib

import numpy as np
import scipy.fft
import torch
import torch.nn.functional as functional

from .job import Job, jit, jit_in_order


def alignment_loss(random):
    scores = torch.from_numpy(random.standard_normal((300, 16, 40), "f4")).log_softmax(2)
    labels = torch.from_numpy(random.integers(1, 40, (16, 50), "i4"))
    lengths = torch.full((16,), 300), torch.full((16,), 50)
    peers = {"PyTorch": lambda: functional.ctc_loss(scores, labels, *lengths, reduction="none")}
    return Job({"scores": scores.numpy(), "labels": labels.numpy()}, peers, 1e-4)


def gated_recurrence(random):
    layer = torch.nn.GRU(64, 128).requires_grad_(False)
    x = torch.from_numpy(random.standard_normal((100, 8, 64), "f4"))
    weights = (tensor.numpy() for tensor in layer.parameters())
    arguments = {"x": x.numpy(), **dict(zip(("wi", "wh", "bi", "bh"), weights, strict=True))}
    return Job(arguments, {"PyTorch": lambda: layer(x)[1][0]}, 1e-4)


@jit
def _cancel(far, near, rate, out):
    taps = out.shape[1]
    for b in range(len(far)):
        w = np.zeros(taps, np.float32)
        for t in range(taps - 1, far.shape[1]):
            window, error = far[b, t - taps + 1 : t + 1], near[b, t]
            for k in range(taps):
                error -= w[k] * window[k]
            for k in range(taps):
                w[k] += rate * error * window[k]
        out[b] = w[::-1]
    return out


def echo_canceller(random):
    far, near = random.standard_normal((2, 8, 8000), "f4")
    rate, out = np.float32(0.002), np.empty((8, 128), "f4")
    arguments = {"far": far, "near": near, "rate": 0.002, "K": 128}
    return Job(arguments, {"Numba": lambda: _cancel(far, near, rate, out)}, 1e-3)


@jit_in_order
def _variances(r, model, out):
    for s in range(len(r)):
        base, shock, memory = model[s]
        variance = base / (1 - shock - memory)
        for t in range(r.shape[1]):
            out[s, t] = variance
            variance = base + shock * r[s, t] * r[s, t] + memory * variance
    return out


@jit
def _likelihoods(r, variance, logs, out):
    for s in range(len(r)):
        total = 0.0
        for t in range(r.shape[1]):
            total += logs[s, t] + r[s, t] * r[s, t] / variance[s, t]
        out[s] = -0.5 * total
    return out


def volatility(random):
    r = random.normal(0, 0.01, (200, 2500))
    model = random.uniform([1e-6, 0.05, 0.8], [2e-6, 0.1, 0.88], (200, 3))
    variance, logs, out = np.empty_like(r), np.empty_like(r), np.empty(200)

    def peer():
        return _likelihoods(r, variance, np.log(_variances(r, model, variance), logs), out)

    return Job({"r": r, "model": model}, {"Numba": peer}, 1e-9)


def onsets(random):
    x = random.standard_normal(220500, "f4")
    window = (0.5 - 0.5 * np.cos(2 * np.pi * np.arange(1024) / 1024)).astype("f4")
    frames = np.lib.stride_tricks.sliding_window_view(x, 1024)[::256]

    def peer():
        return np.maximum(np.diff(np.abs(scipy.fft.rfft(frames * window)), axis=0), 0).sum(1)

    return Job({"x": x}, {"SciPy": peer}, 1e-4)


def adler(random):
    data = random.integers(0, 256, (64, 65536), np.uint8)
    return Job({"data": data}, {"zlib": lambda: np.array([zlib.adler32(row) for row in data])})
