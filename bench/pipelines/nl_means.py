"""examples/nl_means.alg in Halide."""

from functools import partial

import halide as hl

from .design import Design, c, pad_edge, total, x, xi, xo, y, yi, yo

PATCH = 3
SEARCH = 3


def define(target: hl.Target) -> Design:
    img = hl.ImageParam(hl.Float(32), 3, "img")
    sigma = hl.Param(hl.Float(32), "sigma")
    padded, diff, cols, weight = map(hl.Func, ("padded", "diff", "cols", "weight"))
    sums, out = hl.Func("sums"), hl.Func("out")
    dx, dy = hl.Var("dx"), hl.Var("dy")
    patch = range(-PATCH, PATCH + 1)

    gain = -1 / (sigma * sigma * len(patch) * len(patch))
    padded[x, y, c] = pad_edge(img)[x, y, c]
    gaps = [padded[x, y, part] - padded[x + dx, y + dy, part] for part in range(3)]
    diff[x, y, dx, dy] = total(gap * gap for gap in gaps)
    cols[x, y, dx, dy] = total(diff[x, y + r, dx, dy] for r in patch)
    weight[x, y, dx, dy] = hl.exp(gain * total(cols[x + s, y, dx, dy] for s in patch))
    near = hl.RDom([(-SEARCH, 2 * SEARCH + 1)] * 2, "near")
    neighbour = hl.select(c < 3, padded[x + near.x, y + near.y, hl.min(c, 2)], 1.0)
    sums[x, y, c] = 0.0
    sums[x, y, c] += weight[x, y, near.x, near.y] * neighbour
    out[x, y, c] = hl.clamp(sums[x, y, c] / sums[x, y, 3], 0.0, 1.0)

    out.bound(c, 0, 3)
    lanes = target.natural_vector_size(hl.Float(32))

    def tiled(width: int, height: int) -> None:
        out.reorder(c, x, y).unroll(c).tile(x, y, xo, yo, xi, yi, width, height)
        out.parallel(yo).vectorize(xi, lanes)
        padded.compute_at(out, xo).vectorize(x, lanes)
        sums.compute_at(out, xo).bound(c, 0, 4).vectorize(x, lanes)
        sums.update().reorder(c, x, y, near.x, near.y).unroll(c).vectorize(x, lanes)
        diff.compute_at(sums, near.x).vectorize(x, lanes)
        cols.compute_at(sums, near.x).reorder(y, x).vectorize(x, lanes).unroll(y, 8)
        weight.compute_at(sums, x).vectorize(x, lanes)

    tiles = [(32, 16), (64, 32), (96, 32), (256, 16)]
    return Design([img, sigma], [out], {f"tiles_{w}x{h}": partial(tiled, w, h) for w, h in tiles})
