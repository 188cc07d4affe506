"""Jobs on prices."""

import math

import numpy as np
from scipy import special

from .job import Job, jit, jit_in_order


@jit
def _options(spot, strike, years, rate, vol, call, put):
    for i in range(len(spot)):
        spread = vol * math.sqrt(years[i])
        d1 = (math.log(spot[i] / strike[i]) + (rate + vol * vol / 2) * years[i]) / spread
        present = strike[i] * math.exp(-rate * years[i])
        call[i] = spot[i] * (0.5 + 0.5 * math.erf(d1 / math.sqrt(2))) - present * (
            0.5 + 0.5 * math.erf((d1 - spread) / math.sqrt(2))
        )
        put[i] = call[i] - spot[i] + present
    return call, put


def black_scholes(random):
    spot, strike = random.uniform(50, 150, (2, 100_000))
    years, rate, vol = random.uniform(0.1, 3, len(spot)), 0.03, 0.3
    outputs = np.empty((2, len(spot)))

    def with_scipy():
        spread = vol * np.sqrt(years)
        d1 = (np.log(spot / strike) + (rate + vol * vol / 2) * years) / spread
        present = strike * np.exp(-rate * years)
        call = spot * special.ndtr(d1) - present * special.ndtr(d1 - spread)
        return call, call - spot + present

    arguments = {"spot": spot, "strike": strike, "years": years, "rate": rate, "vol": vol}
    peers = {"SciPy": with_scipy, "Numba": lambda: _options(*arguments.values(), *outputs)}
    return Job(arguments, peers, 1e-10)


@jit
def _deepest(price):
    peak, worst = price[0].copy(), np.zeros(price.shape[1])
    for row in price:
        for a in range(len(row)):
            peak[a] = max(peak[a], row[a])
            worst[a] = max(worst[a], 1 - row[a] / peak[a])
    return worst


def drawdown(random):
    price = np.exp(np.cumsum(random.normal(0, 0.01, (2520, 500)), 0))
    peers = {
        "NumPy": lambda: 1 - (price / np.maximum.accumulate(price)).min(0),
        "Numba": lambda: _deepest(price),
    }
    return Job({"price": price}, peers, 1e-12)


@jit_in_order
def _weighted(returns, keep, variance):
    for a in range(len(returns)):
        held = returns[a, 0] ** 2
        for t in range(returns.shape[1]):
            fresh = (1 - keep) * returns[a, t] ** 2
            variance[a, t] = held = keep * held + fresh
    return variance


def ewma(random):
    returns = random.normal(0, 0.01, (200, 2520))
    variance = np.empty_like(returns)
    return Job({"returns": returns}, {"Numba": lambda: _weighted(returns, 0.94, variance)}, 1e-12)


@jit_in_order
def _walk(shock, drift, vol, path):
    for p in range(len(shock)):
        held = np.float32(0)
        for t in range(shock.shape[1]):
            path[p, t] = held = held + (drift + vol * shock[p, t])
    return path


def asian(random):
    shock = random.standard_normal((4000, 252), np.float32)
    drift, vol, path = np.float32(1e-4), np.float32(0.01), np.empty((200, 252), np.float32)
    weights = np.full(252, 1 / 252, np.float32)

    def in_blocks():
        blocks = shock.reshape(-1, *path.shape)
        means = [np.exp(_walk(block, drift, vol, path), path) @ weights for block in blocks]
        return np.asarray(np.maximum(np.concatenate(means) - 1, 0).mean())

    arguments = {"shock": shock, "drift": drift, "vol": vol, "strike": 1}
    return Job(arguments, {"Numba, NumPy": in_blocks}, 1e-4)
