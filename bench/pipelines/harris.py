"""examples/harris.alg in Halide."""

from functools import partial

import halide as hl

from .design import GUARD, Design, luminance, real, slide, strips, total, x, xi, y, yi, yo


def box(f: hl.Func) -> hl.Expr:
    return total(f[x + s, y + r] for r in range(3) for s in range(3))


def define(target: hl.Target) -> Design:
    img = hl.ImageParam(hl.Float(32), 3, "img")
    gray, dx, dy, out = map(hl.Func, ("gray", "dx", "dy", "out"))
    dxx, dyy, dxy = map(hl.Func, ("dxx", "dyy", "dxy"))

    gray[x, y] = luminance(img[x, y, 0], img[x, y, 1], img[x, y, 2])
    down = [gray[x + s, y + 2] - gray[x + s, y] for s in range(3)]
    across = [gray[x + 2, y + r] - gray[x, y + r] for r in range(3)]
    dy[x, y] = (down[0] + 2 * down[1] + down[2]) * real(1 / 12)
    dx[x, y] = (across[0] + 2 * across[1] + across[2]) * real(1 / 12)
    dxx[x, y] = dx[x, y] * dx[x, y]
    dyy[x, y] = dy[x, y] * dy[x, y]
    dxy[x, y] = dx[x, y] * dy[x, y]
    xx, yy, xy = box(dxx), box(dyy), box(dxy)
    trace = xx + yy
    out[x, y] = xx * yy - xy * xy - real(0.04) * trace * trace

    lanes = target.natural_vector_size(hl.Float(32))

    def sliding(rows: int) -> None:
        strips(out, rows, lanes)
        slide([gray, dx, dy], out, lanes)
        dx.compute_with(dy, x)

    def four_rows() -> None:
        row = hl.Var("row")
        out.split(y, yo, yi, 128, GUARD).tile(x, yi, xi, row, lanes, 4, GUARD).parallel(yo)
        out.vectorize(xi).unroll(row)
        slide([gray, dx, dy], out, lanes)
        dx.compute_with(dy, x)

    schedules = {f"sliding_{rows}": partial(sliding, rows) for rows in (32, 128)}
    return Design([img], [out], {**schedules, "four_rows": four_rows})
