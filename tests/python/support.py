from pathlib import Path

import numpy as np

import tegel

ROOT = Path(__file__).resolve().parents[2]


def example(name, variant="cpu"):
    return tegel.load(ROOT / f"examples/{name}.alg", ROOT / f"schedules/{name}/{variant}.sched")


def random(shape, dtype=np.float32, seed=0):
    generator = np.random.default_rng(seed)
    if np.issubdtype(dtype, np.integer):
        return generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, True)
    return generator.random(shape).astype(dtype)


def blurred(img):
    windows = np.lib.stride_tricks.sliding_window_view(img, (3, 3))
    return (windows.sum((2, 3)) // 9).astype(np.uint8)


def assert_identical(got, expected):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    assert np.asarray(got).tobytes() == expected.tobytes(), np.argwhere(got != expected)[:5]


def library_call(library, statements, like, schedule=None, **inputs):
    """Runs statements that define `out`, an array like the given one."""

    def declared(array, extents):
        kind = {"b": "bool"}.get(array.dtype.kind, f"{array.dtype.kind}{8 * array.itemsize}")
        return f"{kind}[{', '.join(map(str, extents))}]"

    lines = [f'import "{library}.alg"']
    for name, array in inputs.items():
        sizes = [f"{name}{axis}" for axis in range(array.ndim)]
        lines.append(f"input {name}: {declared(array, sizes)}")
    lines += [f"output out: {declared(like, like.shape)}", statements]
    return tegel.compile("\n".join(lines), schedule)(**inputs)
