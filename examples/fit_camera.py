"""Recovers the settings of an image pipeline by gradient descent, from a picture that it made."""

import numpy as np

import tegel

develop = tegel.compile(
    """
    input  raw:     f32[H, W, 3] pad edge
    input  balance: f32[3]
    param  sharpen: f32
    param  gamma:   f32
    output photo:   f32[H, W, 3]

    soft[y, x, c]  = sum(raw[y + r, x + s, c] for r in -1..=1, s in -1..=1) / 9
    crisp[y, x, c] = raw[y, x, c] + sharpen * (raw[y, x, c] - soft[y, x, c])
    photo[y, x, c] = pow(max(crisp[y, x, c] * balance[c], 0.01), gamma)
    """,
    name="develop",
)
backward = develop.grad("balance", "sharpen", "gamma")

raw = np.random.default_rng(0).uniform(0.2, 0.8, (64, 96, 3)).astype(np.float32)
wanted = develop(raw, [1.3, 1.0, 0.8], sharpen=0.6, gamma=0.45)

settings, velocity = np.array([1, 1, 1, 0, 1], np.float32), 0
for _ in range(600):
    now = {"balance": settings[:3], "sharpen": settings[3], "gamma": settings[4]}
    error = develop(raw, **now) - wanted
    gradient = np.hstack(backward(raw, **now, photo_grad=2 * error / error.size))
    velocity = 0.9 * velocity - 0.5 * gradient
    settings += velocity
print("balance {:.2f} {:.2f} {:.2f}, sharpen {:.2f}, gamma {:.2f}".format(*settings))
