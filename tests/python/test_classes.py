"""Compiling for the shape class of a call."""

import re
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import pytest

import tegel
import tegel.dask
from tegel import _native

BLUR = """
input  img: i32[H, W, C] pad edge
param  r:   i32 = 1
output out: i32[H, W, C]
out[y, x, c] = sum(img[y, x + s, c] for s in -r..=r)
"""
ROW_SUMS = "input a: f32[M, N]\noutput s: f32[M]\ns[i] = sum(a[i, j] for j in 0..N)\n"
RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TEGEL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def blurred(img, r=1):
    padded = np.pad(img, ((0, 0), (r, r), (0, 0)), "edge")
    return sum(padded[:, s : s + img.shape[1]] for s in range(2 * r + 1))


def image(*shape):
    return RANDOM.integers(-99, 99, shape, np.int32)


def compiles(kernel):
    """How many pieces of machine code it has made."""
    return len(re.findall(rb"part \d of ", _native.save(kernel._handle)))


@pytest.mark.parametrize("schedule", [None, "vectorize out [x = 8]"])
def test_every_class_is_right(schedule):
    kernel = tegel.compile(BLUR, schedule)
    for shape, r in [((2, 3, 2), 1), ((30, 41, 3), 2), ((1, 300, 1), 0), ((9, 20, 13), 12)]:
        img = image(*shape)
        assert np.array_equal(kernel(img, r=r), blurred(img, r))
    crop = image(30, 50, 4)[2:, 3:]
    for view in (crop, crop[:, ::2], crop[..., :3]):
        assert np.array_equal(kernel(view), blurred(view))


def test_what_shapes_the_code_is_a_constant():
    kernel = tegel.compile(BLUR, "")
    loops = [
        kernel.stage("loop", H=500, W=500, C=channels, r=r)
        for channels, r in [(3, 1), (4, 1), (3, 2)]
    ]
    assert len(set(loops)) == 3
    assert loops[0] == kernel.stage("loop", H=1080, W=1920, C=3, r=1)


def test_a_float_that_sets_a_radius_is_classed():
    text = """input a: f32[N] pad 0
              param sigma: f32
              output out: f32[N]
              let r = index(3 * sigma)
              out[i] = sum(a[i + k] for k in -r..=r)"""
    kernel, a = tegel.compile(text), image(2000).astype(np.float32)
    chosen = tegel.compile(text, kernel.schedule(a, sigma=3.0))
    for sigma in (0.0, 0.5, 3.0, 3.5, 40.0, 256.0, 300.0):
        wanted = np.convolve(a, np.ones(2 * int(3 * sigma) + 1), "same")
        assert np.array_equal(kernel(a, sigma=sigma), wanted)
        assert np.array_equal(chosen(a, sigma=sigma), wanted)
    assert not kernel(a, sigma=-1.0).any()
    before = compiles(kernel)
    for sigma in np.linspace(0.1, 200, 50):
        kernel(a, sigma=sigma)
    assert compiles(kernel) <= before + 2


def test_a_short_sum_has_no_code_for_runs():
    kernel = tegel.compile(ROW_SUMS, "")
    assert "f64" not in kernel.stage("tile", M=9, N=16384)
    assert "f64" in kernel.stage("tile", M=9, N=16385)


def test_runs_rest_on_the_source():
    """With K a constant in the source, a run would be of i and not of k."""
    text = "input a: f32[N, K]\noutput s: f32[]\ns[] = sum(a[i, k] for i in 0..N, k in 0..K)\n"
    a = RANDOM.random((9000, 3), np.float32)
    rows = (a[:, 0] + a[:, 1]) + a[:, 2]
    expected = np.float32(np.cumsum(rows.astype(np.float64))[-1])
    assert tegel.compile(text, exact=True)(a) == expected


def test_a_growing_length_and_a_counting_param_compile_little():
    kernel = tegel.compile(
        "input a: i32[N]\nparam n: i32\nparam add: i32\noutput s: i32[]\n"
        "s[] = sum(a[i] + add for i in 0..n)\n"
    )
    for n in range(1, 5000):
        assert kernel(np.ones(n, np.int32), n=n, add=n) == n * (n + 1)
    assert 1 <= compiles(kernel) <= 4


def test_earlier_calls_change_no_bits(monkeypatch):
    monkeypatch.setenv("TEGEL_CACHE", "")
    arrays = [RANDOM.random(shape, np.float32) for shape in [(3, 9000), (4000, 7), (70, 70)]]
    one, other = tegel.compile(ROW_SUMS), tegel.compile(ROW_SUMS)
    forwards = [one(a).tobytes() for a in arrays]
    assert forwards == [other(a).tobytes() for a in reversed(arrays)][::-1]


def test_a_subscript_that_is_out_of_range_for_these_values_fails_the_call():
    text = "input a: i32[N, C]\noutput b: i32[N]\nb[i] = a[i, 3]\n"
    kernel = tegel.compile(text)
    with pytest.raises(ValueError, match=r"kernel.alg:3:.*read at 3..4 in dimension 1.*0..3"):
        kernel(image(500, 3))
    a = image(500, 4)
    assert np.array_equal(kernel(a), a[:, 3])


def test_a_schedule_may_name_what_a_constant_removes():
    text = """
    input a: i32[N]
    param twice: bool
    output b: i32[N]
    f[i] = 2 * a[i]
    b[i] = if twice then f[i] else a[i]
    """
    kernel, a = tegel.compile(text, "%i = tile b [i = 8]\nfuse f into %i"), image(300)
    assert np.array_equal(kernel(a, twice=False), a)
    assert np.array_equal(kernel(a, twice=True), 2 * a)


def test_a_schedules_imports_are_not_read_again(tmp_path):
    (tmp_path / "k.alg").write_text(BLUR)
    (tmp_path / "k.sched").write_text('import "more.sched"\n')
    (tmp_path / "more.sched").write_text("")
    kernel = tegel.load(tmp_path / "k.alg", tmp_path / "k.sched")
    (tmp_path / "more.sched").unlink()
    assert kernel.stage("loop", H=99, W=99, C=3) != kernel.stage("loop", H=99, W=99, C=4)


def test_sizes_compile_ahead_and_the_cache_keeps_every_class(cache):
    kernel = tegel.compile(BLUR, sizes=[{"H": 30, "W": 40, "C": 3}, {"H": 30, "W": 40, "C": 4}])
    assert compiles(kernel) == 2
    (entry,) = cache.iterdir()
    inode, again = entry.stat().st_ino, tegel.compile(BLUR)
    for channels in (3, 4):
        again(image(31, 39, channels))
    assert compiles(again) == 0 and entry.stat().st_ino == inode
    with pytest.raises(ValueError, match="NAME=VALUE"):
        tegel.compile(BLUR, sizes={"Q": 3})


def test_the_chosen_script_can_be_given_back():
    kernel, img = tegel.compile(BLUR), image(100, 200, 3)
    script = kernel.schedule(img, r=2)
    assert "vectorize" in script and script == kernel.schedule(H=100, W=200, C=3, r=2)
    given = tegel.compile(BLUR, script)
    assert given.schedule(img) == script
    for array in (img, image(20, 30, 5)):
        assert np.array_equal(given(array, r=2), blurred(array, 2))


def test_threads_race_to_new_classes():
    kernel, images = tegel.compile(BLUR, ""), [image(20, 20, 1 + i % 4) for i in range(16)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(kernel, images))
    assert all(map(np.array_equal, results, map(blurred, images))) and compiles(kernel) == 4


@pytest.mark.parametrize("schedule", [None, "if H == 10 { vectorize out [x = 8] }"])
def test_chunks_may_cut_an_axis_that_is_a_constant(schedule):
    img = image(10, 90, 3)
    lazy = tegel.dask.apply(
        tegel.compile(BLUR, schedule), da.from_array(img, (4, 40, 2)), chunks=(4, 40, 2)
    )
    assert np.array_equal(lazy.compute(), blurred(img))


def test_chunks_have_the_class_of_the_whole():
    kernel, a = tegel.compile(ROW_SUMS), RANDOM.random((600, 700), np.float32)
    lazy = tegel.dask.apply(kernel, da.from_array(a, (1, 700)))
    assert lazy[:5].compute().tobytes() == kernel(a)[:5].tobytes()


def test_a_gpu_gets_the_constants_too():
    img = image(6, 40, 3)
    assert np.array_equal(tegel.compile(BLUR, target="sim:sm_80")(img), blurred(img))


def test_results_start_on_a_cache_line():
    kernel = tegel.compile(ROW_SUMS)
    results = [kernel(np.ones((rows, 1), np.float32)) for rows in range(1, 40)]
    assert all(result.ctypes.data % 64 == 0 for result in results)


def test_large_results_start_on_a_page():
    kernel = tegel.compile(ROW_SUMS)
    results = [kernel(np.ones((rows, 1), np.float32)) for rows in range(40_000, 40_008)]
    assert all(result.ctypes.data % 4096 == 0 for result in results)


@pytest.mark.parametrize(
    "shape", [(1100, 1100), (1600, 1600), (1700, 1700), (600, 4300), (600, 4400), (9000, 290)]
)
def test_only_outputs_of_10_mib_are_streamed(shape):
    kernel = tegel.compile("input a: f32[H, W]\noutput b: f32[H, W]\nb[y, x] = a[y, x] + 1\n")
    a = np.zeros(shape, np.float32)
    assert ("B_STREAM = true" in kernel.schedule(a)) == (a.nbytes >= 10 << 20)


def test_a_table_of_256_needs_no_check_and_a_shorter_one_has_it():
    text = "input a: u8[N]\ninput table: i32[T]\noutput b: i32[N]\nb[i] = table[a[i]]\n"
    kernel, a = tegel.compile(text), (np.arange(1000) % 256).astype(np.uint8)
    assert "loop.report" not in kernel.stage("tile", N=1000, T=256)
    assert np.array_equal(kernel(a, -np.arange(256, dtype=np.int32)), -a.astype(np.int32))
    with pytest.raises(ValueError, match="table is read at .*, but has only 0..64"):
        kernel(a, np.zeros(64, np.int32))


@pytest.mark.parametrize("bad", [-1, 4, 100])
def test_the_row_of_a_table_is_still_checked(bad):
    kernel = tegel.compile(
        "input a: i8[N]\ninput rows: i32[L, K]\noutput b: i32[N]\n"
        "b[i] = sum(rows[j, a[i]] for j in 0..L)\n"
    )
    a, rows = RANDOM.integers(0, 4, 1000, np.int8), image(12, 4)
    assert np.array_equal(kernel(a, rows), rows.sum(0)[a])
    a[777] = bad
    with pytest.raises(ValueError, match=f"rows is read at {bad} in dimension 1"):
        kernel(a, rows)
