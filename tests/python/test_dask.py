"""A kernel over chunks gives the very bits that one call does, from no more input than it needs."""

import warnings

import dask
import dask.array as da
import numpy as np
import pytest
from dask.optimization import cull
from support import assert_identical, example, random

import tegel
from tegel.dask import WholeInputWarning, apply

F16, U8, U16 = np.float16, np.uint8, np.uint16
TILED = "%y, %x = tile out [y = 4, x = 32]\nvectorize out [x = 8]\nparallel %y"


def check(kernel, *inputs, cut, chunks=None, **named):
    lazy = apply(kernel, *(da.from_array(a, chunks=cut) for a in inputs), chunks=chunks, **named)
    expected = kernel(*inputs, **named)
    pairs = zip(lazy, expected, strict=True) if isinstance(lazy, tuple) else [(lazy, expected)]
    for got, whole in pairs:
        assert (got.shape, got.dtype) == (whole.shape, whole.dtype)
        assert_identical(np.asarray(got.compute(scheduler="synchronous")), whole)
    return lazy


def chunks_read(lazy, source, *chunk):
    """Which of the source's chunks one of the result's rests on."""
    graph, _ = cull(dict(lazy.dask), [(lazy.name, *chunk)])
    return sorted(key[1:] for key in graph if key[0] == source.name)


@pytest.mark.filterwarnings("ignore::tegel.dask.WholeInputWarning")
@pytest.mark.parametrize(
    "name, variant, inputs",
    [
        ("attention", "cpu", [((2, 40, 24), F16), ((2, 30, 24), F16), ((2, 30, 24), F16)]),
        ("bilateral_grid", "cpu", [((70, 90), "f4")]),
        ("blur", "sliding", [((70, 90), U8)]),
        ("conv_layer", "cpu", [((2, 30, 28, 5), "f4"), ((5, 3, 3, 40), "f4"), (40, "f4")]),
        ("equalize", "cpu", [((3, 50, 60), U8)]),
        ("harris", "cpu", [((3, 50, 70), "f4")]),
        ("iir_blur", "cpu", [((3, 40, 50), "f4")]),
        ("layernorm", "cpu", [((50, 70), "f4"), (70, "f4"), (70, "f4")]),
        ("matmul", "cpu", [((50, 40), "f4"), ((40, 70), "f4")]),
        ("nearest", "cpu", [((90, 8), "f4"), ((30, 8), "f4")]),
        ("row_dot", "split", [((50, 300), F16), ((50, 300), F16)]),
        ("sobel", "cpu", [((50, 70, 3), U8)]),
        ("softmax", "cpu", [((50, 70), "f4")]),
        ("transpose", "cpu", [((50, 70), "f4")]),
        ("unsharp", "cpu", [((3, 50, 70), "f4")]),
    ],
)
def test_examples(name, variant, inputs):
    arrays = [random(shape, dtype, seed) for seed, (shape, dtype) in enumerate(inputs)]
    check(example(name, variant), *arrays, cut=23)


@pytest.mark.filterwarnings("ignore::tegel.dask.WholeInputWarning")
@pytest.mark.parametrize("pad", ["edge", "reflect", "symmetric", "wrap", "7"])
@pytest.mark.parametrize(
    "schedule", [TILED, "near[v, u] = copy img\n" + TILED + "\nfuse near into %x"]
)
def test_pads_sizes_and_coordinates_are_the_whole_arrays(pad, schedule):
    kernel = tegel.compile(
        f"""input img: i32[H, W] pad {pad}
            param reach: i32
            output out: i32[H, W]
            out[y, x] = img[y - reach, x + 2] - 3 * img[y + 1, x - 3] + i32(y * W + x * H)""",
        schedule,
    )
    img = random((19, 45), np.int32)
    for reach, cut in [(1, (5, 20)), (-4, (1, 43)), (30, (7, 11)), (-70, ((3, 0, 16), (44, 1)))]:
        check(kernel, img, cut=cut, reach=reach)
    check(kernel, img[:1, :2], cut=1, reach=2)
    check(kernel, img[:0], cut=4, reach=2)


@pytest.mark.parametrize(
    "pad, first", [("edge", [0, 1]), ("reflect", [0, 1]), ("0", [0, 1]), ("wrap", [0, 1, 9])]
)
def test_a_chunk_reads_only_its_neighbours(pad, first):
    text = f"input a: f32[N] pad {pad}\noutput b: f32[N]\nb[i] = a[i - 2] + a[i + 1]"
    source = da.from_array(random(100), chunks=10)
    lazy = apply(tegel.compile(text), source)
    assert lazy.chunks == source.chunks
    assert chunks_read(lazy, source, 0) == [(i,) for i in first]
    assert chunks_read(lazy, source, 5) == [(4,), (5,), (6,)]


@pytest.mark.parametrize(
    "total, schedule",
    [
        ("k in 0..K", None),
        ("k in 0..K", "%i = tile b [i = 4]\nvectorize b [k = 8]"),
        ("k in i..K", None),
        ("k in i..K", "%i = tile b [i = 4]\nvectorize b [k = 8]"),
        ("k in i..K", "%i, %k = tile b [i = 1, k = 16]\nsplit_reduction %k"),
        ("k in 0..=i", "%k = tile b [k = 16]\nsplit_reduction %k"),
        ("k in i..K", "%k = tile b [k = 16]\nvectorize b [i = 8]"),
    ],
)
def test_a_reordered_sum_keeps_its_order(total, schedule):
    text = f"input a: f32[M, K]\noutput b: f32[M]\nb[i] = sum(a[i, k] for {total})"
    check(tegel.compile(text, schedule), random((60, 200)), cut=(7, 200))


def test_a_schedule_whose_order_rests_on_the_chunks_is_refused():
    text = "input a: f32[M, K]\noutput b: f32[M]\nb[i] = sum(a[i, k] for k in i..K)"
    kernel = tegel.compile(text, "%k = tile b [k = 16]\nvectorize b [k = 8]")
    with pytest.raises(tegel.CompileError, match="sched:1:.* in chunks, b would round differently"):
        apply(kernel, da.zeros((60, 200), chunks=7, dtype="f4"))


def test_chunks_follow_the_inputs():
    a, b = da.zeros((40, 60), chunks=(10, 30), dtype="f4"), da.ones((60, 50), chunks=25, dtype="f4")
    product = apply(example("matmul"), a, b)
    assert product.chunksize == (10, 25)
    assert chunks_read(product, a, 2, 1) == [(2, 0), (2, 1)]
    assert chunks_read(product, b, 2, 1) == [(0, 1), (1, 1), (2, 1)]
    assert apply(example("transpose"), a).chunksize == (30, 10)
    assert apply(example("softmax"), a).chunksize == (10, 60)


def test_an_array_larger_than_memory():
    img = da.full((1 << 18, 1 << 19), 9, chunks=8192, dtype=U8)
    corner = apply(example("blur", "tiled"), img)[-2:, -2:]
    assert corner.compute().tolist() == [[9, 9], [9, 9]]


def test_a_scan_is_not_cut_unless_that_is_asked_for():
    text = """input a: i32[H, W]
              output b: i32[H, W]
              b[y, x] = a[y, x]
              b[y, x] += b[y, x - 1] for x in 1..W"""
    kernel, a = tegel.compile(text), random((20, 30), np.int32)
    assert check(kernel, a, cut=7).chunksize == (7, 30)
    assert check(kernel, a, cut=7, chunks=(4, 9)).chunksize == (4, 9)


def test_outputs_that_read_each_other():
    text = """input a: i32[H, W]
              output b: i32[H, W] pad edge
              output c: i32[H, W] pad reflect
              output rows: i32[H]
              b[y, x] = a[y, x] + i32(x)
              c[y, x] = b[y - 1, x] * b[y + 2, x + 1]
              rows[y] = sum(c[y + 1, x] for x in 0..W)"""
    kernel, a = tegel.compile(text), random((60, 30), np.int32)
    check(kernel, a, cut=(6, 11), chunks={"c": (9, 4)})
    source = da.from_array(a, chunks=(6, 30))
    assert chunks_read(apply(kernel, source).rows, source, 5) == [(5, 0), (6, 0)]


def test_ranges_that_come_from_data():
    start, column = np.arange(0, 1000, 25, "i4"), np.arange(1000, dtype="i4") % 50
    with pytest.warns(WholeInputWarning):
        check(example("spmv"), start, column, random(1000), random(50), cut=(17,))


def test_outputs_that_are_defined_together_and_no_input():
    text = "output p: i32[N]\noutput q: i32[N]\np[i], q[i] = (i32(i), i32(N - i))"
    check(tegel.compile(text), cut=None, chunks={"p": 7, "q": 11}, N=40)


def test_needing_a_whole_input_is_said():
    text = "input ids: i32[N]\ninput t: f32[T]\noutput b: f32[N]\nb[i] = t[ids[i]]"
    kernel, ids, table = tegel.compile(text), np.arange(40, dtype="i4")[::-1], random(40)
    with pytest.warns(WholeInputWarning, match="needs all of t,") as caught:
        check(kernel, ids, table, cut=10)
    assert len(caught) == 1
    with warnings.catch_warnings(action="error"):
        lazy = apply(kernel, da.from_array(ids + 1, chunks=10), table)
    with pytest.raises(ValueError, match=r"kernel\.alg:4"):
        lazy.compute()


def test_a_window_that_is_too_small_is_refused():
    windowed = tegel.dask._windowed(example("blur", "tiled")._request)
    starts = {"img.start0": 10, "img.start1": 0, "out.start0": 10, "out.start1": 0}
    out = np.empty((4, 4), U8)
    windowed(np.ones((6, 6), U8), out=out, H=50, W=50, **starts)
    assert out.all()
    with pytest.raises(ValueError, match="window of img lacks elements"):
        windowed(np.ones((5, 6), U8), out=out, H=50, W=50, **starts)


def test_wrong_arguments_are_refused_before_anything_runs():
    blur, img = example("blur", "tiled"), da.zeros((9, 9), chunks=4, dtype=U8)
    with pytest.raises(TypeError, match="img holds f32"):
        apply(blur, img.astype("f4"))
    with pytest.raises(ValueError, match="shape of img is unknown"):
        apply(blur, img[img[:, 0] > 0])
    with pytest.raises(TypeError, match="no output of blur"):
        apply(blur, img, chunks={"img": 3})
    with pytest.raises(TypeError, match="store"):
        apply(blur, img, out=np.empty((7, 7), U8))


def test_keys_tell_calls_apart():
    text = "input a: f32[N]\nparam k: f32\noutput b: f32[N]\nb[i] = k * a[i]"
    kernel, a = tegel.compile(text), da.ones(8, chunks=4, dtype="f4")
    assert apply(kernel, a, k=2).name == apply(kernel, a, k=2).name
    other = tegel.compile(text.replace("*", "+"))
    results = dask.compute(apply(kernel, a, k=2), apply(kernel, a, k=5), apply(other, a, k=2))
    assert [result[0] for result in results] == [2, 5, 3]
