"""Jobs on what scanners, radars and microphones record."""

import numpy as np
import scipy.fft

from .job import Job, jit


@jit
def _average_rings(img, cy, cx, rings):
    total, count = np.zeros(rings, np.float32), np.zeros(rings, np.int32)
    ring = np.empty(img.shape[1], np.uint32)
    for y in range(len(img)):
        for x in range(len(ring)):
            across, down = np.float32(x) - cx, np.float32(y) - cy
            ring[x] = min(np.int32(np.sqrt(across * across + down * down)), rings - 1)
        for x in range(len(ring)):
            total[ring[x]] += img[y, x]
            count[ring[x]] += 1
    return total / np.maximum(count, 1)


def radial_profile(random):
    img, cy, cx = random.random((1000, 1000), np.float32), np.float32(480.5), np.float32(510.25)
    peers = {"Numba": lambda: _average_rings(img, cy, cx, 600)}
    return Job({"img": img, "cy": float(cy), "cx": float(cx), "R": 600}, peers, 1e-2)


@jit
def _smear(views, angle, out):
    n = len(out)
    half, view = np.float32(n / 2), np.zeros(3 * n, np.float32)
    out[:] = 0
    for a in range(len(angle)):
        view[n : 2 * n] = views[a]
        across, down = np.cos(angle[a]), np.sin(angle[a])
        for y in range(n):
            start, row = (np.float32(y) - half) * down + half + np.float32(n), out[y]
            for x in range(n):
                at = (np.float32(x) - half) * across + start
                i = np.uint32(at)
                row[x] += view[i] + (view[i + np.uint32(1)] - view[i]) * (at - np.float32(i))
    return out


def backproject(random):
    views, out = random.random((90, 256), np.float32), np.empty((256, 256), np.float32)
    angle = np.linspace(0, np.pi, 90, endpoint=False, dtype=np.float32)
    return Job({"views": views, "angle": angle}, {"Numba": lambda: _smear(views, angle, out)}, 1e-4)


def range_doppler(random):
    re, im = random.standard_normal((2, 128, 256), np.float32)
    echoes = re + 1j * im

    def power():
        spectrum = scipy.fft.fft2(echoes)
        return (spectrum.real**2 + spectrum.imag**2).T

    return Job({"re": re, "im": im}, {"SciPy": power}, 1e-5)


@jit
def _steer(sound, delay, power):
    beam = np.empty(sound.shape[1] - 256, np.float32)
    for b in range(len(delay)):
        beam[:] = 0
        for m in range(len(sound)):
            heard = sound[m, delay[b, m] :]
            for t in range(len(beam)):
                beam[t] += heard[t]
        total = np.float32(0)
        for t in range(len(beam)):
            total += beam[t] * beam[t]
        power[b] = total
    return power


def beams(random):
    sound, power = random.standard_normal((16, 4352), np.float32), np.empty(180, np.float32)
    delay = random.integers(0, 256, (180, 16), np.uint8)
    peers = {"Numba": lambda: _steer(sound, delay, power)}
    return Job({"sound": sound, "delay": delay}, peers, 1e-4)


@jit
def _warp(query, series, distance):
    for s in range(len(series)):
        row = np.full(series.shape[1], np.float32(1e30))
        for i in range(len(query)):
            left, corner = np.float32(1e30), np.float32(1e30 if i else 0)
            for j in range(len(row)):
                left = abs(query[i] - series[s, j]) + min(left, min(row[j], corner))
                corner, row[j] = row[j], left
        distance[s] = row[-1]
    return distance


def time_warp(random):
    query, series = random.random(100, np.float32), random.random((200, 120), np.float32)
    distance = np.empty(200, np.float32)
    peers = {"Numba": lambda: _warp(query, series, distance)}
    return Job({"query": query, "series": series}, peers, 1e-5)


@jit
def _encode(value, code, width):
    code[0] = value[0] << 1 ^ value[0] >> 31
    for i in range(len(value) - 1):
        d = np.int32(value[i + 1] - value[i])
        code[i + 1] = d << 1 ^ d >> 31
    for b in range(len(width)):
        block, bits = code[128 * b :], np.uint32(0)
        for k in range(128):
            bits = np.uint32(bits | block[k])
        width[b] = np.log2(bits) + 1 if bits else 0
    return code, width


def delta_widths(random):
    value = random.integers(-500, 600, 512_000).cumsum().astype(np.int32)
    code, width = np.empty(512_000, np.uint32), np.empty(4000, np.uint8)
    return Job({"value": value}, {"Numba": lambda: _encode(value, code, width)})
