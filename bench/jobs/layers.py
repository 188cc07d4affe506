"""Layers of networks, against PyTorch."""

import numpy as np
import torch
from torch.nn import functional

from .job import Job, jit


def _normal(random, **shapes):
    """Arrays by name, and tensors that share their memory."""
    arrays = {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    return arrays, [torch.from_numpy(array) for array in arrays.values()]


def group_norm(random):
    arrays, (x, gain, bias) = _normal(random, x=(2, 320, 32, 32), gain=320, bias=320)
    peers = {"PyTorch": lambda: functional.silu(functional.group_norm(x, 32, gain, bias), True)}
    return Job(arrays, peers, 1e-5)


def pixel_shuffle(random):
    arrays, (x,) = _normal(random, x=(48, 135, 240))
    return Job(arrays, {"PyTorch": lambda: functional.pixel_shuffle(x, 2)})


def causal_conv(random):
    arrays, (x, w) = _normal(random, x=(64, 4000), w=(128, 64, 3))
    w /= 14

    def gate():
        z = functional.conv1d(functional.pad(x, (24, 0))[None], w, dilation=12)[0]
        return z[:64].tanh_().mul_(z[64:].sigmoid_())

    return Job({**arrays, "dilation": 12}, {"PyTorch": gate}, 1e-5)


def embedding_bag(random):
    arrays, (table,) = _normal(random, table=(30_000, 96))
    ids = random.integers(0, 30_000, (2048, 20))
    bags = torch.from_numpy(ids)
    peers = {"PyTorch": lambda: functional.embedding_bag(bags, table, mode="mean")}
    return Job({**arrays, "ids": ids}, peers, 1e-5)


@jit
def _overlaps(a, columns, out):
    left, top, right, bottom = columns
    areas, zero = (right - left) * (bottom - top), np.float32(0)
    for i in range(len(a)):
        x0, y0, x1, y1 = a[i]
        for j in range(len(left)):
            width = max(min(x1, right[j]) - max(x0, left[j]), zero)
            both = width * max(min(y1, bottom[j]) - max(y0, top[j]), zero)
            out[i, j] = both / ((x1 - x0) * (y1 - y0) + areas[j] - both)
    return out


def box_overlap(random):
    a, b = (
        random.random((count, 4), np.float32) + np.float32([0, 0, 1, 1]) for count in (300, 2000)
    )
    out = np.empty((len(a), len(b)), np.float32)
    return Job({"a": a, "b": b}, {"Numba": lambda: _overlaps(a, b.T.copy(), out)}, 1e-5)


def separable_block(random):
    shapes = {"depth": (128, 1, 3, 3), "depth_bias": 128, "point": (128, 128, 1, 1)}
    arrays, (x, *weights) = _normal(random, x=(1, 56, 56, 128), **shapes, point_bias=128)

    def block():
        spread = functional.conv2d(x.permute(0, 3, 1, 2), *weights[:2], padding=1, groups=128)
        return functional.conv2d(spread.relu_(), *weights[2:]).relu_().permute(0, 2, 3, 1)

    return Job(arrays, {"PyTorch": block}, 1e-5)


def encoder_block(random):
    weights = {"up": (1024, 256), "up_bias": 1024, "down": (256, 1024), "down_bias": 256}
    arrays, (x, *w) = _normal(random, x=(197, 256), gain=256, bias=256, **weights)

    def block():
        wide = functional.linear(functional.layer_norm(x, (256,), *w[:2]), *w[2:4])
        return functional.linear(functional.gelu(wide), *w[4:]).add_(x)

    return Job(arrays, {"PyTorch": block}, 1e-5)


def adaptive_pool(random):
    arrays, (x,) = _normal(random, x=(256, 38, 50))
    return Job(arrays, {"PyTorch": lambda: functional.adaptive_avg_pool2d(x, 7)}, 1e-5)


def focal_loss(random):
    arrays, (logits, target) = _normal(random, logits=(8000, 80), target=(8000, 80))
    target.gt_(2)

    def loss():
        entropy = functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
        return logits.sigmoid().sub_(target).square_().mul_(entropy).mean()

    return Job(arrays, {"PyTorch": loss}, 1e-4)


def vocoder_up(random):
    arrays, (x, w) = _normal(random, x=(128, 800), w=(128, 64, 8))
    return Job(arrays, {"PyTorch": lambda: functional.conv_transpose1d(x, w, None, 4, 2)}, 1e-5)


def late_interaction(random):
    arrays, (query, documents) = _normal(random, query=(32, 128), documents=(200, 180, 128))
    return Job(arrays, {"PyTorch": lambda: (documents @ query.T).amax(1).sum(1)}, 1e-5)
