"""Blocks of networks, beside PyTorch."""

import numpy as np
import torch
import torch.nn.functional as F

from .job import Job, jit


def _normal(random, **shapes):
    """The arguments, and the same as tensors."""
    arrays = {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    return arrays, *map(torch.from_numpy, arrays.values())


def patches(random):
    arrays, img, w, bias = _normal(random, img=(3, 224, 224), w=(384, 3, 16, 16), bias=384)
    return Job(arrays, {"PyTorch": lambda: F.conv2d(img, w, bias, 16).permute(1, 2, 0)}, 1e-4)


def excite(random):
    arrays, a, down, up = _normal(random, a=(8, 240, 14, 14), down=(10, 240), up=(240, 10))

    def gate():
        return a * F.linear(F.linear(a.mean((2, 3)), down).relu_(), up).sigmoid_()[..., None, None]

    return Job(arrays, {"PyTorch": gate}, 1e-4)


@jit
def _scan(x, kept, delta, b, c, y):
    h = np.zeros(kept.shape[1:], np.float32)
    for t in range(len(x)):
        y[t] = 0
        for s in range(len(h)):
            for d in range(h.shape[1]):
                h[s, d] = kept[t, s, d] * h[s, d] + delta[t, d] * b[t, s] * x[t, d]
                y[t, d] += h[s, d] * c[t, s]
    return y


def selective_scan(random):
    x, delta, y = random.random((3, 256, 384), np.float32)
    (b, c), decay = random.random((2, 256, 16), np.float32), -random.random((384, 16), np.float32)
    kept, turned = np.empty((256, 16, 384), np.float32), decay.T.copy()

    def scan():
        np.exp(np.multiply(delta[:, None], turned, out=kept), out=kept)
        return _scan(x, kept, delta, b, c, y)

    return Job({"x": x, "delta": delta, "decay": decay, "b": b, "c": c}, {"Numba": scan}, 1e-4)


def local_attention(random):
    arrays, q, k, v = _normal(random, q=(4, 1024, 64), k=(4, 1024, 64), v=(4, 1024, 64))
    seen = torch.ones(64, 128, dtype=torch.bool).triu(1).tril(64).repeat(16, 1, 1)
    seen[0, :, :64] = False

    def attend():
        keys, values = (F.pad(a, (0, 0, 64, 0)).unfold(1, 128, 64).mT.contiguous() for a in (k, v))
        out = F.scaled_dot_product_attention(q.view(4, 16, 64, 64), keys, values, seen[None])
        return out.reshape(4, 1024, 64)

    return Job(arrays, {"PyTorch": attend}, 1e-4)


def volume_conv(random):
    arrays, a, w = _normal(random, a=(16, 16, 32, 32), w=(32, 16, 3, 3, 3))

    def convolve():
        """PyTorch would not choose oneDNN for one small volume."""
        return torch.mkldnn_convolution(a[None], w, None, [1] * 3, [1] * 3, [1] * 3, 1)[0]

    return Job(arrays, {"PyTorch": convolve}, 1e-4)


def segments(random):
    arrays, score = _normal(random, score=(21, 96, 128))
    last = score[None].contiguous(memory_format=torch.channels_last)

    def classify():
        fine = F.interpolate(last, scale_factor=4, mode="bilinear")
        return fine[0].permute(1, 2, 0).numpy().argmax(-1)

    return Job(arrays, {"PyTorch": classify}, may_differ=1e-4)


def quantise_rows(random):
    arrays, a = _normal(random, a=(512, 1536))

    def quantise():
        scale = a.abs().amax(1) / 127
        return (a / scale[:, None]).round_().to(torch.int8), scale

    return Job(arrays, {"PyTorch": quantise}, 1e-6, 1e-4)


@jit
def _correlate(a, padded, match):
    match[:] = 0
    for y in range(a.shape[1]):
        for r in range(9):
            for c in range(len(a)):
                own = a[c, y]
                for s in range(9):
                    row, other = match[r, s, y], padded[c, y + r, s:]
                    for x in range(len(row)):
                        row[x] += own[x] * other[x] * np.float32(1 / len(a))
    return match


def cost_volume(random):
    (a, b), match = random.random((2, 64, 48, 128), "f"), np.empty((9, 9, 48, 128), "f")
    peers = {"Numba": lambda: _correlate(a, np.pad(b, [(0, 0), (4, 4), (4, 4)]), match)}
    return Job({"a": a, "b": b}, peers, 1e-4)
