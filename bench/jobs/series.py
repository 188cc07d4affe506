"""Jobs on series of prices, readings, samples and genes."""

import numpy as np

from .job import Job, jit, jit_in_order


def bond_yields(random):
    flows, years = 3 + random.random((2000, 30)), np.arange(1.0, 31)
    price, worth = 50 + 20 * random.random(2000), np.empty_like(flows)
    weights = np.stack([np.ones(30), years], 1)

    def solve():
        rate = np.full(len(price), 0.05)
        for _ in range(8):
            np.exp(np.multiply.outer(-rate, years, out=worth), out=worth)
            value, slope = (np.multiply(worth, flows, out=worth) @ weights).T
            rate += (value - price) / slope
        return rate

    return Job({"price": price, "flows": flows}, {"NumPy": solve}, 1e-9)


@jit
def _regress(asset, market, beta):
    a, am = np.zeros(asset.shape[1]), np.zeros(asset.shape[1])
    m = mm = 0.0
    for t in range(len(market)):
        m, mm = m + market[t], mm + market[t] ** 2
        for i in range(len(a)):
            a[i] += asset[t, i]
            am[i] += asset[t, i] * market[t]
        if t >= 59:
            old = t - 59
            for i in range(len(a)):
                beta[old, i] = (am[i] - a[i] * m / 60) / (mm - m * m / 60)
                a[i] -= asset[old, i]
                am[i] -= asset[old, i] * market[old]
            m, mm = m - market[old], mm - market[old] ** 2
    return beta


def rolling_beta(random):
    asset, market = random.standard_normal((2500, 200)), random.standard_normal(2500)
    beta = np.empty((2441, 200))
    peers = {"Numba": lambda: _regress(asset, market, beta)}
    return Job({"asset": asset, "market": market}, peers, 1e-9)


@jit
def _track(reading, drift, noise, level):
    doubt = np.ones(reading.shape[1], np.float32)
    level[0] = 0
    for t in range(1, len(reading)):
        now, before, after = reading[t], level[t - 1], level[t]
        for s in range(len(doubt)):
            p = doubt[s] + drift
            gain = np.float32(0) if now[s] < 0 else p / (p + noise)
            after[s] = before[s] + gain * (now[s] - before[s])
            doubt[s] = (np.float32(1) - gain) * p
    return level


def kalman(random):
    reading, level = random.random((2, 2000, 500), np.float32) - np.float32(0.1)
    peers = {"Numba": lambda: _track(reading, np.float32(0.01), np.float32(0.5), level)}
    return Job({"reading": reading}, peers, 1e-5)


@jit_in_order
def _listen(frame, turn, power):
    last, before = np.empty((2, len(turn)), np.float32)
    for f in range(len(frame)):
        last[:] = before[:] = 0
        for sample in frame[f]:
            for k in range(len(turn)):
                last[k], before[k] = sample + turn[k] * last[k] - before[k], last[k]
        for k in range(len(turn)):
            power[f, k] = last[k] ** 2 + before[k] ** 2 - turn[k] * last[k] * before[k]
    return power


def tones(random):
    frame, power = random.standard_normal((2000, 205), np.float32), np.empty((2000, 8), np.float32)
    angle = 2 * np.pi * np.array([18, 20, 22, 24, 31, 34, 38, 42]) / 205
    turn, waves = (2 * np.cos(angle)).astype("f4"), np.outer(np.arange(205), angle)
    basis = np.hstack([np.cos(waves), np.sin(waves)]).astype("f4")

    def transform():
        parts = np.square(frame @ basis)
        return parts[:, :8] + parts[:, 8:]

    peers = {"Numba": lambda: _listen(frame, turn, power), "NumPy": transform}
    return Job({"frame": frame, "turn": turn}, peers, 1e-3)


@jit
def _measure(sound, loudness):
    total = 0
    for n in range(len(sound)):
        total += np.int64(sound[n, 0]) ** 2 + np.int64(sound[n, 1]) ** 2
        if n >= 32:
            total -= np.int64(sound[n - 32, 0]) ** 2 + np.int64(sound[n - 32, 1]) ** 2
        loudness[n] = max(np.float32(total) * np.float32(2**-32), np.float32(1))
    return loudness


@jit
def _turn_down(sound, gain, out):
    for n in range(len(sound)):
        for c in range(2):
            out[n, c] = np.int16(np.rint(np.float32(sound[n, c]) * gain[n]))
    return out


def compressor(random):
    sound, out = random.integers(-20_000, 20_000, (2, 441_000, 2), np.int16)
    gain = np.empty(len(sound), np.float32)

    def compress():
        return _turn_down(sound, np.power(_measure(sound, gain), np.float32(-0.375), gain), out)

    return Job({"sound": sound}, {"Numba, NumPy": compress}, 1)


@jit
def _weigh(packed, weight, score):
    w0, w1, w2, w3 = weight.reshape(-1, 4).T.copy()
    for p in range(len(packed)):
        total = np.float32(0)
        for j in range(packed.shape[1]):
            byte = packed[p, j]
            total += w0[j] * np.float32(byte & 3) + w1[j] * np.float32(byte >> 2 & 3)
            total += w2[j] * np.float32(byte >> 4 & 3) + w3[j] * np.float32(byte >> 6)
        score[p] = total
    return score


def allele_scores(random):
    packed, weight = random.integers(0, 256, (1000, 2500), np.uint8), random.random(10_000, "f4")
    score = np.empty(1000, np.float32)
    peers = {"Numba": lambda: _weigh(packed, weight, score)}
    return Job({"packed": packed, "weight": weight}, peers, 1e-4)


@jit
def _vote(bases, best, entropy):
    counts = np.zeros((4, bases.shape[1]), np.int32)
    for row in bases:
        for b in range(4):
            for at in range(len(row)):
                counts[b, at] += row[at] == b
    for at in range(len(best)):
        best[at], entropy[at] = 0, 0
        for b in range(4):
            share = np.float32(counts[b, at]) / np.float32(len(bases))
            best[at] = b if counts[b, at] > counts[best[at], at] else best[at]
            entropy[at] -= share * np.log2(share) if share > 0 else 0
    return best, entropy


def consensus(random):
    bases = random.integers(0, 4, (1000, 5000), np.uint8)
    best, entropy = np.empty(5000, np.int32), np.empty(5000, np.float32)
    return Job({"bases": bases}, {"Numba": lambda: _vote(bases, best, entropy)}, 1e-5)
