"""Times the examples with step loops or inouts, and prints a line of JSON for each."""

import json
import sys
import time

import cv2
import numpy as np
import torch

import tegel

from .jobs.job import Job, agrees, jit
from .places import ROOT
from .turns import least_ms


@jit
def _spread(u, v, rate):
    height, width = u.shape
    for y in range(height):
        up, row, down, out = u[max(y - 1, 0)], u[y], u[min(y + 1, height - 1)], v[y]
        for x in range(width - 2):
            around = (up[x + 1] + down[x + 1]) + (row[x] + row[x + 2])
            out[x + 1] = row[x + 1] + rate * (around - np.float32(4) * row[x + 1])
        out[0] = row[0] + rate * (up[0] + down[0] + row[1] - 3 * row[0])
        out[-1] = row[-1] + rate * (up[-1] + down[-1] + row[-2] - 3 * row[-1])
    return v


def heat(random, side, steps):
    start, *sides = random.random((3, side, side), np.float32)

    def peer():
        u = start
        for t in range(steps):
            u = _spread(u, sides[t % 2], np.float32(0.2))
        return u

    return Job({"start": start, "steps": steps}, {"Numba": peer}, 1e-4)


def wave(random, side, steps):
    import devito

    devito.configuration["log-level"] = "ERROR"
    start, speed = random.random((2, side, side, side), np.float32)
    speed *= 0.3
    grid = devito.Grid(shape=start.shape, extent=(side - 1,) * 3)
    u = devito.TimeFunction(name="u", grid=grid, time_order=2, space_order=2)
    c = devito.Function(name="c", grid=grid)
    c.data[:] = speed
    update = devito.Eq(u.forward, 2 * u - u.backward + c * u.laplace, subdomain=grid.interior)
    operator = devito.Operator(update, opt="advanced")

    def peer():
        u.data[:] = start
        operator.apply(time_m=0, time_M=steps - 1)
        return np.asarray(u.data[steps % 3])

    return Job({"start": start, "speed": speed, "steps": steps}, {"Devito": peer}, 1e-3)


@jit
def _solve(b, x, r, p, product):
    height, width = b.shape
    x[:], r[:], p[1:-1, 1:-1] = 0, b, b
    rr = (b * b).sum()
    while rr > 1e-22:
        curvature = new = 0.0
        for i in range(height):
            for j in range(width):
                around = p[i, j + 1] + p[i + 2, j + 1] + p[i + 1, j] + p[i + 1, j + 2]
                product[i, j] = 5 * p[i + 1, j + 1] - around
                curvature += p[i + 1, j + 1] * product[i, j]
        for i in range(height):
            for j in range(width):
                x[i, j] += rr / curvature * p[i + 1, j + 1]
                r[i, j] -= rr / curvature * product[i, j]
                new += r[i, j] * r[i, j]
        for i in range(height):
            for j in range(width):
                p[i + 1, j + 1] = r[i, j] + new / rr * p[i + 1, j + 1]
        rr = new
    return x


def conjugate_gradients(random, side):
    b, x, r, product = random.standard_normal((4, side, side))
    p = np.pad(b, 1)
    return Job({"b": b}, {"Numba": lambda: _solve(b, x, r, p, product)}, 1e-9)


def _scene(random, height, width):
    """Blotches of several sizes, with more contrast in the larger."""
    noise = [random.standard_normal((height // n, width // n), np.float32) * n for n in (4, 16, 32)]
    layers = (cv2.resize(n, (width, height), interpolation=cv2.INTER_CUBIC) for n in noise)
    return np.clip(128 + 2 * sum(layers), 0, 255).astype(np.uint8)


def canny(random, height, width):
    img = _scene(random, height, width)
    return Job({"img": img}, {"OpenCV": lambda: cv2.Canny(img, 50, 150)})


def lucas_kanade(random, height, width, count):
    first = _scene(random, height, width)
    second = cv2.warpAffine(first, np.array([[1, 0, 3.3], [0, 1, -2.6]]), (width, height))
    points = (60 + random.random((count, 2)) * (width - 120, height - 120)).astype(np.float32)
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.01)

    def peer():
        options = {"winSize": (21, 21), "maxLevel": 2, "criteria": criteria}
        return cv2.calcOpticalFlowPyrLK(first, second, points, None, **options)[0]

    return Job({"first": first, "second": second, "points": points}, {"OpenCV": peer}, 1e-4, 0.02)


def lstm(random, steps, batch, width):
    layer = torch.nn.LSTM(width, width).requires_grad_(False)
    x = random.standard_normal((steps, batch, width), np.float32)
    arguments = {
        "x": x,
        "wx": layer.weight_ih_l0.numpy().T.reshape(width, 4, width).copy(),
        "wh": layer.weight_hh_l0.numpy().T.reshape(width, 4, width).copy(),
        "bias": (layer.bias_ih_l0 + layer.bias_hh_l0).numpy().reshape(4, width),
    }
    return Job(arguments, {"PyTorch": lambda: layer(torch.from_numpy(x))[0].numpy()}, 1e-4)


def adam(random, count):
    weights, gradient = random.standard_normal((2, count), np.float32)
    theirs = torch.tensor(weights)
    theirs.grad = torch.from_numpy(gradient)
    optimiser = torch.optim.Adam([theirs], fused=True)
    mean, variance = np.zeros((2, count), np.float32)
    arguments = {"weights": weights, "mean": mean, "variance": variance, "gradient": gradient}
    return Job(arguments, {"PyTorch": lambda: optimiser.step() or theirs.numpy()}, 1e-6)


CASES = (
    (heat, 64, 1000),
    (heat, 256, 200),
    (heat, 2048, 20),
    (wave, 200, 100),
    (conjugate_gradients, 512),
    (canny, 1080, 1920),
    (lucas_kanade, 1080, 1920, 1000),
    (lstm, 100, 16, 256),
    (adam, 4_000_000),
)


def measure(name: str, job: Job) -> dict:
    start = time.perf_counter()
    kernel = tegel.load(ROOT / "examples" / f"{name}.alg", threads=1)
    out = kernel(**job.arguments)
    first_ms = 1e3 * (time.perf_counter() - start)
    ((tool, peer),) = job.peers.items()
    if not agrees(job, job.arguments["weights"] if out is None else out, peer()):
        return {"error": f"the result differs from {tool}'s"}
    times = least_ms({"tegel": lambda: kernel(**job.arguments, out=out), tool: peer})
    return {"ms": times["tegel"], "tool": tool, "tool_ms": times[tool], "first_ms": first_ms}


for make, *sizes in CASES:
    if make.__name__ in (sys.argv[1:] or [make.__name__]):
        row = measure(make.__name__, make(np.random.default_rng(0), *sizes))
        print(json.dumps({"job": " ".join(map(str, [make.__name__, *sizes])), **row}), flush=True)
