"""library/signal.alg and library/random.alg, against SciPy and NumPy."""

import numpy as np
import pytest
from scipy import signal, stats
from support import library_call, random

import tegel


def test_fir():
    x, taps = random((3, 100)), random(21)
    got = library_call("signal", "out = fir(x, taps)", x, x=x, taps=taps)
    np.testing.assert_allclose(got, signal.lfilter(taps, 1, x), rtol=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (19, 200)])
def test_biquads(shape):
    x, sections = random(shape, np.float64), signal.butter(6, 0.2, output="sos")
    got = library_call("signal", "out = biquads(x, s)", x, x=x, s=3 * sections)
    np.testing.assert_allclose(got, signal.sosfilt(sections, x), atol=1e-12)


@pytest.mark.parametrize(
    ("name", "peer", "size", "dtype", "tolerance"),
    [
        ("fft", np.fft.fft, 1, "f32", 0),
        ("fft", np.fft.fft, 256, "f32", 2e-5),
        ("inverse_fft", np.fft.ifft, 32, "f64", 1e-15),
    ],
)
def test_fft(name, peer, size, dtype, tolerance):
    roles = dict(a="input", b="input", re="output", im="output")
    arrays = "".join(f"{role} {array}: {dtype}[B, N]\n" for array, role in roles.items())
    kernel = tegel.compile(f'import "signal.alg"\n{arrays}re, im = {name}(a, b, {size})')
    a, b = random((2, 3, size), dtype.replace("f", "float")) - 0.5
    re, im = kernel(a, b)
    np.testing.assert_allclose(re + 1j * im, peer(a + 1j * np.float64(b)), 0, tolerance)


def test_philox_gives_its_authors_answers():
    # Random123's known answers, with each pair of words as one number.
    given = np.uint64(
        [[0] * 3, [2**64 - 1] * 3, [0x299F31D0A4093822, 0x85A308D3243F6A88, 0x0370734413198A2E]]
    )
    expected = np.uint32(
        [
            [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8],
            [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD],
            [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
        ]
    )
    words = "{ let (a, b, c, d) = philox(v[i, 0], v[i, 1], v[i, 2]); [a, b, c, d][j] }"
    got = library_call("random", f"out[i, j] = {words}", expected, v=given)
    np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize(("name", "law"), [("uniform", "uniform"), ("normal", "norm")])
def test_distributions(name, law):
    like = np.zeros((2, 50000), np.float32)
    first, second = library_call("random", f"out[s, i] = {name}(s, i)", like)
    assert stats.kstest(first, law).pvalue > 0.01
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.02
    assert abs(np.corrcoef(first[1:], first[:-1])[0, 1]) < 0.02
