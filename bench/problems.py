"""Each case's seeded arguments at a given size, and where NumPy is quick enough, its answer.

A function here takes the sizes in order of their first appearance in the algorithm.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .processes import BenchError

Array = NDArray[Any]
Random = np.random.Generator

CACHE_LINE = 64


@dataclass(frozen=True)
class Problem:
    inputs: list[Array]  # in the order declared, with a param as an array of no dimensions
    outputs: list[Array]
    operations: int  # roughly, as the algorithm is written; one on 16-bit lanes counts half
    answer: Callable[[], Array] | None = None


def empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An array that starts on a cache line, so that no contestant is at the allocator's mercy."""
    if any(extent < 1 for extent in shape):
        raise BenchError("this size leaves no output to time; choose a larger one")
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def filled(values: Array | float, dtype: DTypeLike = np.float32) -> Array:
    array = empty(np.shape(values), dtype)
    array[...] = values
    return array


def like(array: Array) -> Array:
    return empty(array.shape, array.dtype)


def picture(random: Random, height: int, width: int) -> Array:
    """Three planes of noisy waves, well inside 0 to 1. Pure noise would idle the range filters."""
    rows, columns = np.arange(height)[:, None], np.arange(width)
    waves = 0.3 * np.sin(rows / 29) * np.cos(columns / 41)
    return np.asarray(0.5 + waves + random.uniform(-0.1, 0.1, (3, height, width)))


def blur(random: Random, h: int, w: int) -> Problem:
    img = filled(picture(random, h, w)[0] * 256, np.uint8)
    return Problem([img], [empty((h - 2, w - 2), np.uint8)], 5 * h * w // 2)


def sobel(random: Random, h: int, w: int) -> Problem:
    photo = filled(picture(random, h, w).transpose(1, 2, 0) * 256, np.uint8)
    outputs = [empty((h, w), np.uint8), like(photo)]
    return Problem([photo, filled(64, np.uint8)], outputs, 25 * h * w // 2)


def unsharp(random: Random, h: int, w: int) -> Problem:
    img = filled(picture(random, h, w))
    return Problem([img, filled(1.5)], [like(img)], 31 * h * w)


def harris(random: Random, h: int, w: int) -> Problem:
    img = filled(random.random((3, h, w)))
    return Problem([img], [empty((h - 4, w - 4), np.float32)], 53 * h * w)


def stencil_chain(random: Random, h: int, w: int) -> Problem:
    img = filled(random.integers(0, 1 << 16, (h, w)), np.uint16)
    return Problem([img], [like(img)], 32 * 49 * h * w // 2)


def equalize(random: Random, h: int, w: int) -> Problem:
    img = filled(picture(random, h, w) * 256, np.uint8)
    return Problem([img], [like(img)], 14 * h * w // 2)


def iir_blur(random: Random, h: int, w: int) -> Problem:
    img = filled(picture(random, h, w))
    return Problem([img, filled(0.5)], [like(img)], 36 * h * w)


def bilateral_grid(random: Random, h: int, w: int) -> Problem:
    # With few bits in a pixel, both sides put it in the same bin whether or not they fuse.
    img = filled(np.floor(picture(random, h, w)[0] * 256) / 256)
    return Problem([img, filled(10, np.int32)], [like(img)], 63 * h * w)


def local_laplacian(random: Random, h: int, w: int) -> Problem:
    img = filled(picture(random, h, w) * 65536, np.uint16)
    return Problem([img, filled(8, np.int32), filled(1 / 7), filled(1)], [like(img)], 160 * h * w)


def nl_means(random: Random, h: int, w: int) -> Problem:
    img = filled(picture(random, h, w))
    return Problem([img, filled(0.12)], [like(img)], 49 * 29 * h * w)


def conv_layer(random: Random, n: int, h: int, w: int, ci: int, co: int) -> Problem:
    img = filled(random.uniform(-1, 1, (n, h, w, ci)))
    taps = filled(random.uniform(-1, 1, (ci, 3, 3, co)) / np.sqrt(ci))
    out = empty((n, h - 2, w - 2, co), np.float32)
    return Problem([img, taps, filled(random.random(co))], [out], 18 * ci * out.size)


def matmul(random: Random, m: int, k: int, n: int) -> Problem:
    a = filled(random.uniform(-1, 1, (m, k)))
    b = filled(random.uniform(-1, 1, (k, n)) / np.sqrt(k))
    return Problem([a, b], [empty((m, n), np.float32)], 2 * m * k * n, lambda: a.astype(float) @ b)


def matmul_i8(random: Random, m: int, k: int, n: int) -> Problem:
    a = filled(random.integers(0, 256, (m, k)), np.uint8)
    b = filled(random.integers(-128, 128, (k, n)), np.int8)
    shift = 12  # leaves most sums of 1024 products short of saturation, where errors would hide

    def answer() -> Array:
        return np.asarray(np.floor(a.astype(float) @ b / 2**shift).clip(-128, 127))

    return Problem([a, b, filled(shift, np.int32)], [empty((m, n), np.int8)], m * k * n, answer)


def softmax(random: Random, m: int, n: int) -> Problem:
    a = filled(random.uniform(-4, 4, (m, n)))

    def answer() -> Array:
        powers = np.exp(a.astype(float))
        return np.asarray(powers / powers.sum(axis=1, keepdims=True))

    return Problem([a], [like(a)], 5 * m * n, answer)


def layernorm(random: Random, m: int, n: int) -> Problem:
    a, scale, shift = (filled(random.uniform(-1, 2, shape)) for shape in ((m, n), n, n))
    eps = 1e-5

    def answer() -> Array:
        centred = a - a.mean(axis=1, keepdims=True, dtype=float)
        return np.asarray(centred / np.sqrt(centred.var(axis=1)[:, None] + eps) * scale + shift)

    return Problem([a, scale, shift, filled(eps)], [like(a)], 8 * m * n, answer)


def transpose(random: Random, m: int, n: int) -> Problem:
    a = filled(random.random((m, n)))
    return Problem([a], [empty((n, m), np.float32)], 0, lambda: a.T)


def row_dot(random: Random, m: int, k: int) -> Problem:
    a, b = (filled(random.uniform(-1, 1, (m, k)), np.float16) for _ in range(2))
    out = empty((m,), np.float32)
    return Problem([a, b], [out], 2 * m * k, lambda: (a.astype(float) * b).sum(axis=1))
