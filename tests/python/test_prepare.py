"""Prepared arguments."""

import gc
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_identical, random

import tegel

LAYER = """
input  x: f32[M, K]
input  w: f32[N, K]
param  gain: f32 = 1
output y: f32[M, N]
size[j]      = sum(abs(w[j, k]) for k in 0..K)
scaled[j, k] = gain * w[j, k] / size[j]
y[i, j]      = sum(x[i, k] * scaled[j, k] for k in 0..K)
"""
PACKED = """
panels[j, k] = copy scaled
if M < 4 { pack panels [j // 16, k, j % 16] } else { pack panels [j // 32, k, j % 32] }
vectorize y [j = 16]
"""


@pytest.mark.parametrize(
    ("schedule", "target"), [(None, "host"), (PACKED, "host"), ("", "host"), (None, "sim")]
)
def test_it_gives_the_same_results_from_its_own_copy(schedule, target):
    kernel = tegel.compile(LAYER, schedule, exact=True, target=target)
    w = random((20, 70)).T
    inputs = [random((rows, 20), seed=1) for rows in (0, 1, 30)]
    expected = [tegel.compile(LAYER, "")(x, w, gain=3) for x in inputs]
    layer, other = kernel.prepare(w=w, gain=3), kernel.prepare(w=-w, gain=3)
    w[...] = np.nan
    del kernel
    gc.collect()
    assert [argument.name for argument in layer.arguments] == ["x", "y", "M"]
    for x, y in zip(inputs, expected, strict=True):
        assert_identical(layer(x), y)
        assert_identical(other(x), -y)


def test_calls_do_none_of_the_fixed_work():
    kernel = tegel.compile(LAYER)
    w = random((200, 100))
    assert "div" not in kernel.prepare(w=w, gain=2).stage("tile", M=100).replace("floordiv", "")
    assert "div" in kernel.prepare(w=w).stage("tile", M=100).replace("floordiv", "")


def test_every_class_reads_one_layout():
    layer = tegel.compile(LAYER).prepare(w=random((200, 100)), gain=2)
    copies = [
        [line for line in layer.schedule(M=rows).splitlines() if "copy" in line or "pack" in line]
        for rows in (1, 1000)
    ]
    assert len(copies[0]) == 2
    assert copies[0] == copies[1]
    assert "scaled_panels" in layer.explain(M=1).text


def test_narrow_weights_stay_narrow():
    source = """
    input x: f32[M, K]; input q: i8[N, K]; input scale: f32[N]; output y: f32[M, N]
    w[j, k] = f32(q[j, k]) * scale[j]
    y[i, j] = sum(x[i, k] * w[j, k] for k in 0..K)"""
    q, scale, x = random((300, 200), np.int8), random(300), random((5, 200))
    layer = tegel.compile(source).prepare(q=q, scale=scale)
    assert "inline w" in layer.schedule(x)
    np.testing.assert_allclose(layer(x), x @ (q * scale[:, None]).T, atol=0.01)


def test_a_declared_array_is_held_whole_where_needs_vary():
    source = """
    input x: f32[M]; input t: f32[P]; output y: f32[M]; array e: f32[P]
    e[i] = exp(t[i])
    y[i] = x[i] * e[i]"""
    t = random(50)
    layer = tegel.compile(source).prepare(t=t)
    for length in (1, 3, 50):
        np.testing.assert_allclose(layer(np.ones(length, np.float32)), np.exp(t[:length]), 1e-6)
    with pytest.raises(ValueError, match="kernel.alg:4"):
        layer(np.ones(51, np.float32))


def test_threads_share_it():
    layer = tegel.compile(LAYER, exact=True).prepare(w=random((70, 20)))
    inputs = [random((rows, 20)) for rows in (1, 2, 9, 200) * 2]
    with ThreadPoolExecutor(4) as pool:
        for x, y in zip(inputs, pool.map(layer, inputs), strict=True):
            assert_identical(y, layer(x))


def test_faults_in_what_is_fixed_show_at_once():
    source = """
    input x: f32[M]; input ids: i32[N]; input t: f32[P]; output y: f32[M, N]
    require P > 1
    picked[j] = t[ids[j]]
    y[i, j] = x[i] * picked[j]"""
    kernel = tegel.compile(source)
    with pytest.raises(ValueError, match="kernel.alg:4"):
        kernel.prepare(ids=np.int32([0, 5]), t=random(5))
    with pytest.raises(ValueError, match="requirement is not met: P is 1"):
        kernel.prepare(t=random(1))


def test_misuse_is_named():
    kernel = tegel.compile(LAYER)
    layer = kernel.prepare(w=random((7, 5)))
    with pytest.raises(TypeError, match="no argument called v"):
        kernel.prepare(v=1)
    with pytest.raises(TypeError, match="w holds f64"):
        kernel.prepare(w=np.zeros((7, 5)))
    with pytest.raises(ValueError, match="calls write y"):
        kernel.prepare(y=random((2, 7)))
    with pytest.raises(ValueError, match="prepared already"):
        layer.prepare(gain=2)
    with pytest.raises(ValueError, match=r"must have \[2, 5\], since K is 5"):
        layer(random((2, 6)))
    with pytest.raises(TypeError, match="no argument called w"):
        layer(random((2, 5)), w=random((7, 5)))
    with pytest.raises(TypeError, match="belongs to its process"):
        pickle.dumps(layer)
