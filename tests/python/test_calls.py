"""Calling a kernel: what it takes, what it gives, and what it refuses."""

import array
import gc
import pickle
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from support import assert_identical, blurred, example, random

import tegel

AXPY = """
input x: f32[N]
input y: f32[N]
param a: f32 = 2
param skip: u8 = 0
param flip: bool = false
output total: f32[N]
output out: i32[]
total[i] = if flip then -x[i] else a * x[i] + y[i]
out[] = i32(N) - i32(skip)
"""
X, Y = np.arange(5, dtype=np.float32), np.ones(5, np.float32)


@pytest.fixture(scope="module")
def blur():
    return example("blur", "tiled")


@pytest.fixture(scope="module")
def axpy():
    return tegel.compile(AXPY, "", name="axpy")


class Foreign:
    """An array that has DLPack and nothing else."""

    def __init__(self, held):
        self.held = held

    def __dlpack__(self, **options):
        return self.held.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.held.__dlpack_device__()


class OldForeign(Foreign):
    def __dlpack__(self):
        return self.held.__dlpack__()


class Frozen(bytes):
    """Its buffer says that it is read-only, and its capsule cannot."""

    def __dlpack__(self):
        return np.zeros(5, np.float32).__dlpack__()


class Standard(Foreign):
    from_dlpack = classmethod(lambda cls, other: cls(np.from_dlpack(other)))

    def __array_namespace__(self):
        return Standard


def test_inputs_go_in_order_or_by_name_and_params_by_name(axpy):
    assert_identical(axpy(X, Y).total, 2 * X + 1)
    assert_identical(axpy(y=X, x=Y, a=np.float64(3)).total, 3 + X)
    total, out = axpy(X, y=Y, skip=np.int64(2), flip=np.True_)
    assert_identical(total, -X)
    assert_identical(out, np.array(3, np.int32))


def test_outputs_of_ones_own_are_filled_and_returned(axpy, blur):
    total, count = np.zeros(5, np.float32), np.zeros((), np.int32)
    assert axpy(X, Y, total=total).total is total
    assert axpy(X, Y, out=(None, count)).out is count
    assert axpy(X, Y, out=count, skip=1).out is count
    assert (total.tolist(), count) == ([1, 3, 5, 7, 9], 4)

    img, frame = random((20, 40), np.uint8), np.zeros((20, 40), np.uint8)
    blur(img, out=frame[1:-1, 1:-1])
    assert_identical(frame, np.pad(blurred(img), 1))


def test_a_size_that_no_input_gives_comes_by_name_or_from_the_output():
    ramp = tegel.compile("output ramp: index[N]\nramp[i] = 2 * i", "")
    assert_identical(ramp(N=3), np.array([0, 2, 4]))
    assert_identical(ramp(out=np.empty(2, np.int64)), np.array([0, 2]))
    assert ramp(N=0).shape == (0,)
    with pytest.raises(TypeError, match="size N"):
        ramp()


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a[3:50, 7:90],
        lambda a: a[::-2],
        lambda a: a[:, ::3],
        lambda a: a.T,
        lambda a: np.broadcast_to(a[0], a.shape),
        lambda a: np.frombuffer(a.tobytes(), np.uint8).reshape(a.shape),
    ],
)
def test_views_and_read_only_arrays(blur, view):
    img = view(random((70, 100), np.uint8))
    assert_identical(blur(img), blurred(img))
    assert_identical(blur(Foreign(img)), blurred(img))


def test_a_field_of_a_packed_record(axpy):
    records = np.zeros(5, [("tag", "u1"), ("x", "f4")])
    records["x"] = X
    assert_identical(axpy(records["x"], Y).total, 2 * X + 1)
    with pytest.raises(ValueError, match="strides of the output total"):
        axpy(X, Y, total=records["x"])


def test_a_view_is_read_where_it_lies():
    """Its rows all lie in one place, and a copy of them would take four terabytes."""
    corner = tegel.compile("input a: f32[H, W]\noutput b: f32[]\nb[] = a[H - 1, W - 1]", "")
    row = random(1 << 10)
    huge = np.broadcast_to(row, (1 << 30, 1 << 10))
    assert corner(huge) == corner(Foreign(huge)) == row[-1]


@pytest.mark.parametrize(
    "element, dtype",
    [("bool", bool), ("i8", "i1"), ("u16", "u2"), ("i32", "i4"), ("u64", "u8"), ("i64", "q")]
    + [("f16", "f2"), ("bf16", ml_dtypes.bfloat16), ("f64", "f8")],
)
def test_element_types(element, dtype):
    text = f"input a: {element}[N]\noutput b: {element}[N]\nb[i] = a[N - 1 - i]"
    values = np.array([0, 1, 100, 7]).astype(dtype)
    assert_identical(tegel.compile(text, "")(values), values[::-1])


def test_results_are_of_the_inputs_kind(axpy):
    from_buffers = axpy(array.array("f", X), memoryview(Y)).total
    assert isinstance(from_buffers, memoryview) and from_buffers.tolist() == [1, 3, 5, 7, 9]
    standard = axpy(Standard(X), Y).total
    assert isinstance(standard, Standard) and standard.held.tolist() == [1, 3, 5, 7, 9]
    own = OldForeign(np.zeros(5, np.float32))
    assert axpy(OldForeign(X), Y, total=own).total is own and own.held.tolist() == [1, 3, 5, 7, 9]


@pytest.mark.parametrize(
    "inputs, named, error, words",
    [
        ((X, Y.astype("f8")), {}, TypeError, "y holds f64, but must hold f32"),
        ((X, Y.astype(">f4")), {}, TypeError, "y holds >f4"),
        ((X, Y.astype(object)), {}, TypeError, "y holds object"),
        ((X, Y.astype("c8")), {}, TypeError, "y holds complex64"),
        ((X, {1.0}), {}, TypeError, "y must be an array .* not this .*set"),
        ((X, ["a"] * 5), {}, TypeError, "y holds <U1"),
        ((X, Y.astype("f8")), {}, TypeError, r"help: convert it: y.astype\(np.float32\)"),
        ((X, Y[:4]), {}, ValueError, r"y has the shape \[4\], but must have \[5\], since N is 5"),
        ((X, Y[None]), {}, ValueError, "y has 2 dimensions"),
        ((X, Y.reshape((5,) + (1,) * 20)), {}, TypeError, "y must be an array of f32 with 1 dim"),
        ((X,), {}, TypeError, "lacks the input y"),
        ((X, Y, 2.0), {}, TypeError, "params go by name"),
        ((X, Y), {"x": X}, TypeError, "given x twice"),
        ((X, Y), {"b": 1}, TypeError, "no argument called b"),
        ((X, Y), {"a": "1"}, TypeError, "param a must be a number"),
        ((X, Y), {"a": np.complex64(1j)}, TypeError, "param a must be a number"),
        ((X, Y), {"total": Frozen(20)}, ValueError, "total is read-only"),
        ((X, Y), {"skip": 1.5}, TypeError, "param skip must be an integer"),
        ((X, Y), {"skip": 256}, ValueError, "param skip is u8, which cannot hold 256"),
        ((X, Y), {"skip": -1}, ValueError, "param skip is u8, which cannot hold -1"),
        ((X, Y), {"flip": 2}, ValueError, "param flip is bool, which cannot hold 2"),
        ((X, Y), {"total": Y}, ValueError, "total overlaps y"),
        ((X, Y), {"total": np.frombuffer(bytes(20), "f4")}, ValueError, "total is read-only"),
        ((X, Y), {"total": Foreign(np.frombuffer(bytes(20), "f4"))}, ValueError, "read-only"),
        ((X, Y), {"out": (None,)}, TypeError, "for each output"),
    ],
)
def test_a_wrong_argument_is_named(axpy, inputs, named, error, words):
    with pytest.raises(error, match=words):
        axpy(*inputs, **named)


def test_a_failed_check_shows_its_line():
    text = "input ids: i32[N]\ninput t: f32[T]\noutput b: f32[N]\nb[i] = t[ids[i]]"
    with pytest.raises(ValueError, match=r"look\.alg:4:\d+: error"):
        tegel.compile(text, "", name="look")(np.array([0, 9], np.int32), X)


def test_calls_keep_nothing(axpy):
    x = X.copy()

    def call():
        axpy(x, Foreign(x))
        with pytest.raises(ValueError):
            axpy(Foreign(x), x[:2])

    call()
    references = sys.getrefcount(x)
    tracemalloc.start()
    for _ in range(1000):
        call()
    assert sys.getrefcount(x) == references
    gc.collect()
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 16_000


def test_python_runs_while_a_kernel_does():
    """Only another thread that runs during the call can see the output half filled."""
    text = "output b: u32[N]\nb[i] = sum(u32(i * k) >> u32(k & 7) for k in 0..20000) | 1"
    slow, out = tegel.compile(text, ""), np.zeros(20_000, np.uint32)
    caller = threading.Thread(target=slow, kwargs={"out": out})
    caller.start()
    half_filled = False
    while caller.is_alive() and not half_filled:
        half_filled = out[0] != 0 and out[-1] == 0
    caller.join()
    assert half_filled and out.all()


def test_threads_share_a_kernel(blur):
    images = [random((40 + i, 300), np.uint8, i)[:, i:] for i in range(16)]
    with ThreadPoolExecutor(4) as pool:
        for img, out in zip(images, pool.map(blur, images), strict=True):
            assert_identical(out, blurred(img))


def test_results_pickle(axpy):
    assert_identical(pickle.loads(pickle.dumps(axpy(X, Y))).total, 2 * X + 1)


@pytest.mark.parametrize(
    ("element", "dtype", "channels"),
    [("f32", np.float32, 1), ("u8", np.uint8, 3), ("u16", np.uint16, 4), ("f64", np.float64, 2)],
)
def test_a_streamed_row_is_right_wherever_it_starts(element, dtype, channels):
    kernel = tegel.compile(
        f"input a: {element}[H, W] pad edge\noutput b: {element}[H, W, {channels}]\n"
        f"b[y, x, c] = a[y, x - 1] + {element}(c)",
        f"vectorize b [x = 64, c = {channels}]\nstream b",
    )
    for width in (1000, 8192, 8269):
        a = np.random.default_rng(width).integers(1, 99, (3, width)).astype(dtype)
        wanted = a[:, np.maximum(np.arange(width) - 1, 0), None] + np.arange(channels, dtype=dtype)
        for offset in range(64):
            room = np.zeros(wanted.size + 128, dtype)
            kernel(a, out=room[offset : offset + wanted.size].reshape(wanted.shape))
            assert np.array_equal(room, np.pad(wanted.ravel(), (offset, 128 - offset)))
