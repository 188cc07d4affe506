"""Jobs from compressing pictures."""

import numpy as np
from scipy import fft

from .job import Job, jit


def dct(random):
    img = random.integers(0, 256, (1080, 1920), np.uint8)
    quant = random.integers(4, 60, (8, 8)).astype(np.float32)
    basis = fft.dct(np.eye(8, dtype=np.float32), norm="ortho")
    both = np.kron(basis, basis)

    def in_strips():
        coef = np.empty((len(img) // 8, img.shape[1] // 8, 64), np.int16)
        scaled = both / quant.ravel()
        for y in range(0, len(coef), 5):
            strip = img[8 * y : 8 * y + 40].view(np.uint64).reshape(5, 8, -1).transpose(0, 2, 1)
            blocks = np.ascontiguousarray(strip).view(np.uint8).astype(np.float32) - 128
            coef[y : y + 5] = np.rint(blocks @ scaled)
        return coef.reshape(*coef.shape[:2], 8, 8)

    return Job({"img": img, "quant": quant}, {"NumPy": in_strips}, 1)


@jit
def _search(now, padded, best):
    """A row of blocks at a time, so that the inner loop is long."""
    columns = np.empty(now.shape[1], np.uint16)
    for by in range(best.shape[0]):
        least = np.full(best.shape[1], 1 << 30)
        for k in range(81):
            columns[:] = 0
            for y in range(16 * by, 16 * by + 16):
                a, b = now[y], padded[y + k // 9, k % 9 :]
                for x in range(len(columns)):
                    columns[x] += np.uint8(max(a[x], b[x]) - min(a[x], b[x]))
            for bx in range(best.shape[1]):
                sad = columns[16 * bx : 16 * bx + 16].sum()
                if sad < least[bx]:
                    least[bx], best[by, bx] = sad, k
    return best


def motion(random):
    now, before = random.integers(0, 256, (2, 720, 1280), np.uint8)
    best = np.empty((45, 80), np.int32)
    peers = {"Numba": lambda: _search(now, np.pad(before, 4, "edge"), best)}
    return Job({"now": now, "before": before}, peers)
