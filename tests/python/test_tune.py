"""Tuning a kernel for a call."""

import numpy as np
import pytest

import tegel

WINDOW = """
input  img: u8[H, W] pad edge
output out: u8[H, W]
out[y, x] = max(img[y + r, x + s] for r in -3..=3, s in -3..=3)
"""


def test_gives_a_kernel_and_its_script():
    image = np.random.default_rng(0).integers(0, 256, (60, 400), np.uint8)[:, ::2]
    kernel = tegel.compile(WINDOW, threads=1)
    tuned, script = kernel.tune(image, seconds=0.5)
    assert tuned.schedule(image) == script
    for other in (image, image[:7, :33]):
        np.testing.assert_array_equal(tuned(other), tegel.compile(WINDOW, "")(other))


def test_your_own_script_keeps_all_but_its_knobs():
    script = "param WIDE = false in [false, true]\nif WIDE { vectorize out [x = 32] }\n"
    image = np.zeros((60, 200), np.uint8)
    _, tuned = tegel.compile(WINDOW, script, threads=1).tune(image, seconds=5)
    assert tuned in (script, script.replace("= false in", "= true in"))


def test_uses_the_data_of_the_call_and_leaves_it_alone():
    kernel = tegel.compile(
        "input at: i32[N]\ninout counts: i32[2]\n"
        "counts.next[b] = counts[b]\ncounts.next[at[i] - 1000] += 1 for i in 0..N\n"
    )
    counts = np.zeros(2, np.int32)
    tuned, _ = kernel.tune(np.full(50, 1001, np.int32), counts, seconds=0.2)
    assert counts.tolist() == [0, 0]
    tuned(np.full(3, 1000, np.int32), counts)
    assert counts.tolist() == [3, 0]
    with pytest.raises(ValueError, match="the call fails"):
        kernel.tune(np.zeros(50, np.int32), counts, seconds=0.2)
