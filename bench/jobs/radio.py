"""Jobs of radio and radar."""

import numpy as np
from scipy import signal

from .job import Job, jit


def fm(random):
    iq = random.normal(size=(250_000, 2)).astype("f4")
    samples = iq.view(np.complex64)[:, 0]
    return Job({"iq": iq}, {"NumPy": lambda: np.angle(samples[1:] * samples[:-1].conj())}, 1e-5)


@jit
def _decimate(iq, taps, step, out):
    parts = np.empty((2, len(iq)), np.float32)
    for n in range(len(iq)):
        parts[0, n], parts[1, n] = iq[n, 0], iq[n, 1]
    for n in range(len(out)):
        reals, imaginaries = parts[0, n * step :], parts[1, n * step :]
        real, imaginary = np.float32(0), np.float32(0)
        for k in range(len(taps)):
            real += taps[k] * reals[k]
            imaginary += taps[k] * imaginaries[k]
        out[n, 0], out[n, 1] = real, imaginary
    return out


def decimate(random):
    iq, taps = random.normal(size=(500_000, 2)).astype("f4"), signal.firwin(81, 0.1).astype("f4")
    out = np.empty(((len(iq) - 81) // 10 + 1, 2), np.float32)
    peers = {
        "Numba": lambda: _decimate(iq, taps, 10, out),
        "SciPy": lambda: signal.upfirdn(taps, iq, down=10, axis=0)[8 : 8 + len(out)],
    }
    return Job({"iq": iq, "taps": taps, "D": 10}, peers, 1e-5)


@jit
def _detect(power, scale, out):
    cells = power.shape[1]
    wide = np.empty(cells + 36, np.float32)
    for r in range(len(power)):
        for n in range(cells):
            wide[n + 18] = power[r, n]
        wide[:18], wide[-18:] = power[r, 0], power[r, -1]
        for n in range(cells):
            noise = np.float32(0)
            for k in range(16):
                noise += wide[n + k] + wide[n + 21 + k]
            out[r, n] = wide[n + 18] > scale * noise
    return out


def cfar(random):
    power = random.exponential(size=(256, 2048)).astype("f4")
    out, scale = np.empty(power.shape, bool), np.float32(4 / 32)
    peers = {"Numba": lambda: _detect(power, scale, out)}
    return Job({"power": power, "scale": 4.0}, peers, may_differ=1e-4)
