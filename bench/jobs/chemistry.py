"""Jobs on molecules."""

import numpy as np
from numba.extending import intrinsic

from .job import Job, jit


@intrinsic
def _popcount(_, bits):
    return bits(bits), lambda _context, builder, _signature, given: builder.ctpop(given[0])


@jit
def _compare(query, library, out):
    for q, n in np.ndindex(out.shape):
        a, b, both, either = query[q], library[n], np.uint64(0), np.uint64(0)
        for word in range(len(a)):
            both += _popcount(a[word] & b[word])
            either += _popcount(a[word] | b[word])
        out[q, n] = np.float32(both) / np.float32(either)
    return out


def tanimoto(random):
    query, library = (random.integers(0, 2**64, (n, 32), np.uint64) for n in (50, 4000))
    out = np.empty((50, 4000), np.float32)
    peers = {"Numba": lambda: _compare(query, library, out)}
    return Job({"query": query, "library": library}, peers, 1e-6)


@jit
def _energy(at, side, out):
    x, y, z = at[:, 0].copy(), at[:, 1].copy(), at[:, 2].copy()
    zero, one, two, reach = np.float32(0), np.float32(1), np.float32(2), np.float32(6.25)
    for i in range(len(x)):
        total = zero
        for j in range(len(x)):
            dx, dy, dz = x[i] - x[j], y[i] - y[j], z[i] - z[j]
            dx -= side * np.rint(dx / side)
            dy -= side * np.rint(dy / side)
            dz -= side * np.rint(dz / side)
            r2 = dx * dx + dy * dy + dz * dz if j != i else reach
            inverse6 = one / (r2 * r2 * r2)
            total += two * inverse6 * (inverse6 - one) if r2 < reach else zero
        out[i] = total
    return out


def lennard_jones(random):
    grid = np.stack(np.meshgrid(*[np.arange(12)] * 3), -1).reshape(-1, 3)
    at = (1.1 * (grid + random.uniform(-0.05, 0.05, grid.shape))).astype("f4")
    side, out = np.float32(13.2), np.empty(len(at), np.float32)
    return Job({"at": at, "side": 13.2}, {"Numba": lambda: _energy(at, side, out)}, 1e-2)
