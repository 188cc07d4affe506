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
