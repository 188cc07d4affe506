"""Step loops and inouts, held to NumPy."""

import signal

import numpy as np
import pytest
from support import ROOT, assert_identical, example, random

import tegel


@pytest.mark.parametrize("steps", [0, 1, 2, 7])
def test_two_levels_swap_and_the_faces_stay(steps):
    start, speed = random((6, 9, 21)), 0.3 * random((6, 9, 21), seed=1)
    u, before, inside = start, start, np.s_[1:-1, 1:-1, 1:-1]
    for _ in range(steps):
        around = sum(np.roll(u, by, axis) for by in (-1, 1) for axis in range(3))
        new = u.copy()
        new[inside] = (2 * u - before + speed * (around - 6 * u))[inside]
        u, before = new, u
    got = tegel.load(ROOT / "examples/wave.alg")(start, speed, steps=steps)
    np.testing.assert_allclose(got, u, atol=1e-4)


@pytest.mark.parametrize("steps", [0, 1, 3, 4, 10])
def test_the_first_and_last_passes_use_the_callers_arrays(steps):
    source, start = (ROOT / "examples/heat.alg").read_text(), random((11, 37))
    unrolled = tegel.compile(source, "inline around\nunroll u.loop by 3\nvectorize u.next [x = 8]")
    assert_identical(unrolled(start, steps=steps), tegel.compile(source, "")(start, steps=steps))


def test_zipped_next_values_are_stored_straight_into_their_states():
    source, first = (ROOT / "bench/jobs/reaction.alg").read_text(), random((2, 9, 53)) / 2
    zipped = tegel.compile(source, "both = zip u.next, v.next\nvectorize both [x = 16]")
    for got, wanted in zip(
        zipped(*first, steps=5), tegel.compile(source, "")(*first, steps=5), strict=True
    ):
        assert_identical(got, wanted)
    assert zipped.explain(H=9, W=53, steps=5).text.count("skipped") == 2


def test_updates_of_an_interior_keep_the_rest():
    kernel = tegel.compile("""
        inout a: i32[H, W]
        inout b: i32[H, W]
        repeat t in 0..3 {
          a.next[y, x] += b[y + 1, x] * 2 for y in 0..H - 1
          b.next[y, x] = b.next[y, x] - a.next[y, x - 2] for x in 2..W, y in 1..=H - 2 where x != y
        }""")
    a, b = random((7, 37), np.int32), random((7, 37), np.int32, 1)
    ours = a.copy(), b.copy()
    assert kernel(*ours) is None
    for _ in range(3):
        a[:-1] += b[1:] * 2
        b[1:-1, 2:] -= np.where(np.eye(7, 37, dtype=bool)[1:-1, 2:], 0, a[1:-1, :-2])
    assert_identical(ours[0], a)
    assert_identical(ours[1], b)


def test_elimination_stays_in_place():
    kernel = tegel.compile("""
        inout a: f64[N, N]
        repeat k in 0..N {
          a.next[i, j] = a[i, j] - a[i, k] / a[k, k] * a[k, j] for i in k + 1..N, j in k + 1..N
          a.next[i, k] = a[i, k] / a[k, k] for i in k + 1..N
        }""")
    matrix = random((19, 19), np.float64) + 19 * np.eye(19)
    factors = matrix.copy()
    kernel(factors)
    np.testing.assert_allclose((np.tril(factors, -1) + np.eye(19)) @ np.triu(factors), matrix)
    assert "in place of a" in kernel.explain(N=19).text


@pytest.mark.parametrize("schedule", [None, "", "set_aside m.next\nvectorize m.next [j = 8]"])
def test_skipping_what_a_step_leaves_alone_changes_nothing(schedule):
    source = """
        inout m: i32[N, N]
        repeat k in 0..N {
          m.next[i, j] = if i > k and j > k then m[i, j] - m[i, k] * m[k, j] else m[i, j]
        }"""
    wanted = random((37, 37), np.int32)
    got = wanted.copy()
    tegel.compile(source, schedule)(got)
    for k in range(37):
        wanted[k + 1 :, k + 1 :] -= np.outer(wanted[k + 1 :, k], wanted[k, k + 1 :])
    assert_identical(got, wanted)


@pytest.mark.parametrize("steps", [0, 1, 30])
def test_a_batch_of_independent_rows_runs_in_tiles_on_threads(steps):
    kernel = tegel.compile("""
        inout  a: i32[B, N] pad wrap
        param  n: i32
        output ends: i32[B]
        array  total: i32[B]
        total[b] = 1
        repeat t in 0..n {
          a.next[b, i] = a[b, i - 1] + total[b]
          total.next[b] = total[b] + a[b, 0]
        }
        ends[b] = total[b] - a[b, 1]""")
    a, total = random((5001, 9), np.int32), np.ones(5001, np.int32)
    ours = a.copy()
    ends = kernel(ours, n=steps)
    for _ in range(steps):
        a, total = np.roll(a, 1, 1) + total[:, None], total + a[:, 0]
    assert_identical(ours, a)
    assert_identical(ends, total - a[:, 1])
    assert "= batch a [b = " in kernel.schedule(ours, n=30)


def test_a_local_that_no_step_changes_fails_only_if_there_is_a_step():
    kernel = tegel.compile("""
        inout a: i32[N]
        input at: i32[N]
        repeat t in 0..3 while a[0] > 0 {
          picked[i] = at[at[i]]
          a.next[i] = a[i] + picked[i]
        }""")
    a, at = np.zeros(4, np.int32), np.full(4, 9, np.int32)
    kernel(a, at)
    assert not a.any()
    with pytest.raises(ValueError, match="at is read at 9"):
        kernel(a + 1, at)


def test_an_inout_may_be_any_view_that_can_be_written():
    kernel = tegel.compile("inout a: f32[H, W] pad 0\na.next[y, x] = a[y, x - 1]")
    for view in (np.s_[:], np.s_[::-2, 1:], np.s_[:, ::2]):
        whole = random((6, 20))
        wanted = whole.copy()
        wanted[view] = np.pad(whole[view], ((0, 0), (1, 0)))[:, :-1]
        kernel(whole[view])
        assert_identical(whole, wanted)
    whole.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        kernel(whole)
    with pytest.raises(TypeError):
        kernel([[1.0]])


def test_conjugate_gradients_converge():
    b = random((9, 30), np.float64)
    x = np.pad(example("conjugate_gradients")(b), 1)
    around = x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:]
    np.testing.assert_allclose(5 * x[1:-1, 1:-1] - around, b, atol=1e-9)


def test_a_signal_ends_a_long_loop():
    kernel = tegel.compile("inout a: f32[N]\nparam n: i64\nrepeat t in 0..n { a.next[i] += 1 }")
    a = np.zeros(1000, np.float32)
    kernel(a, n=1 << 20)
    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        with pytest.raises(KeyboardInterrupt):
            kernel(a, n=1 << 39)
    finally:
        signal.signal(signal.SIGALRM, earlier)
    a[:] = 0
    kernel(a, n=3)
    assert (a == 3).all()


def test_dask_takes_states_whole_and_no_inouts():
    import dask.array as da

    import tegel.dask

    heat, start = tegel.load(ROOT / "examples/heat.alg"), random((20, 30))
    with pytest.warns(tegel.dask.WholeInputWarning):
        lazy = tegel.dask.apply(heat, da.from_array(start, chunks=10), steps=3)
    assert_identical(lazy.compute(), heat(start, steps=3))
    with pytest.raises(TypeError, match="inout"):
        tegel.dask.apply(tegel.compile("inout a: f32[H, W]\na.next[y, x] = 1"), da.ones((4, 4)))
