"""Jobs on samples."""

import numpy as np

from .job import Job


def density(random):
    samples, bandwidth = random.standard_normal(10_000, np.float32), 0.5
    grid = np.linspace(-2, 2, 512, dtype=np.float32)
    block, ones = np.empty((16, len(samples)), np.float32), np.ones_like(samples)

    def in_blocks():
        sums = []
        for part in grid.reshape(-1, len(block), 1):
            np.square(np.subtract(part, samples, block), block)
            sums.append(np.exp(np.multiply(block, -0.5 / bandwidth**2, block), block) @ ones)
        return np.concatenate(sums) / (len(samples) * bandwidth * np.sqrt(2 * np.pi))

    arguments = {"samples": samples, "grid": grid, "bandwidth": bandwidth}
    return Job(arguments, {"NumPy": in_blocks}, 1e-4)


def correlation(random):
    x = random.standard_normal((5000, 100))
    return Job({"x": x}, {"NumPy": lambda: np.corrcoef(x, rowvar=False)}, 1e-10)
