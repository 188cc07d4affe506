"""Jobs on tables of records."""

import numpy as np

from .job import Job, jit


@jit
def _revenue(day, discount, quantity, price, first):
    total = 0.0
    for i in range(len(day)):
        is_due = (day[i] >= first) & (day[i] < first + np.int32(365)) & (quantity[i] < 24)
        is_due &= (discount[i] >= np.float32(0.05)) & (discount[i] <= np.float32(0.07))
        total += price[i] * discount[i] if is_due else np.float32(0)
    return total


def revenue(random):
    count = 1_000_000
    columns = {
        "day": random.integers(0, 2500, count, np.int32),
        "discount": random.random(count, np.float32) / 10,
        "quantity": random.integers(1, 50, count, np.int32),
        "price": random.random(count, np.float32) * 1000,
    }
    peers = {"Numba": lambda: np.array(_revenue(*columns.values(), np.int32(700)))}
    return Job({**columns, "first": 700}, peers, 1e-9)


@jit
def _resample(x, picks, out):
    for r in range(len(picks)):
        total = 0.0
        for pick in picks[r]:
            total += x[np.uint32(pick)]
        out[r] = total / len(x)
    return out


def bootstrap(random):
    x, picks = random.normal(1, 1, 2000), random.integers(0, 2000, (1000, 2000), np.int32)
    out = np.empty(1000)
    return Job({"x": x, "picks": picks}, {"Numba": lambda: _resample(x, picks, out)}, 1e-9)


@jit
def _count(truth, label, out):
    out[:] = 0
    for i in range(len(truth)):
        out[truth[i], label[i]] += 1
    return out


def confusion(random):
    truth, label = random.integers(0, 21, (2, 1024, 1024), np.uint8)
    out = np.empty((21, 21), np.int32)
    peers = {"Numba": lambda: _count(truth.ravel(), label.ravel(), out)}
    return Job({"truth": truth, "label": label, "C": 21}, peers)
