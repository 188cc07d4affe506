"""Jobs of neural networks."""

import numpy as np

from .job import Job, jit


def cross_entropy(random):
    logits, label = random.normal(size=(1024, 1000)).astype("f4"), random.integers(0, 1000, 1024)
    room, rows = np.empty_like(logits), np.arange(len(label))

    def loss():
        top = logits.max(1)
        np.exp(np.subtract(logits, top[:, None], out=room), out=room)
        return np.log(room.sum(1)) + top - logits[rows, label]

    return Job({"logits": logits, "label": label}, {"NumPy": loss}, 1e-5)


@jit
def _pool(img, out):
    """The height and width are even."""
    columns = np.full(img.shape[3] + 1, np.finfo(np.float32).min, np.float32)
    for n, c, y in np.ndindex(out.shape[:3]):
        plane, row = img[n, c], out[n, c, y]
        above, middle, below = plane[max(2 * y - 1, 0)], plane[2 * y], plane[2 * y + 1]
        for x in range(len(middle)):
            columns[x + 1] = max(above[x], middle[x], below[x])
        for x in range(len(row)):
            row[x] = max(columns[2 * x], columns[2 * x + 1], columns[2 * x + 2])
    return out


def max_pool(random):
    img, out = random.random((2, 64, 112, 112), np.float32), np.empty((2, 64, 56, 56), np.float32)
    return Job({"img": img}, {"Numba": lambda: _pool(img, out)})


def nearest(random):
    queries, points = (random.standard_normal((count, 32), np.float32) for count in (500, 10_000))

    def by_products():
        halves = np.einsum("nd,nd->n", points, points) / 2
        blocks = (queries[q : q + 25] @ points.T for q in range(0, len(queries), 25))
        return np.concatenate([np.subtract(halves, b, out=b).argmin(1) for b in blocks])

    return Job({"queries": queries, "points": points}, {"NumPy": by_products}, may_differ=0.01)
