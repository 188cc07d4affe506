"""examples/conv_layer.alg in Halide."""

from functools import partial

import halide as hl

from .design import Design, c, x, xi, xo, y


def define(target: hl.Target) -> Design:
    img = hl.ImageParam(hl.Float(32), 4, "img")
    taps = hl.ImageParam(hl.Float(32), 4, "filter")
    bias = hl.ImageParam(hl.Float(32), 1, "bias")
    packed, conv, out = map(hl.Func, ("packed", "conv", "out"))
    n, source, block = hl.Var("n"), hl.Var("source"), hl.Var("block")

    window = hl.RDom([(0, img.dim(0).extent()), (0, 3), (0, 3)], "window")
    ci, s, r = window.x, window.y, window.z
    packed[c, source, x, y] = taps[c, x, y, source]
    conv[c, x, y, n] = 0.0
    conv[c, x, y, n] += packed[c, ci, s, r] * img[ci, x + s, y + r, n]
    out[c, x, y, n] = hl.max(conv[c, x, y, n] + bias[c], 0.0)

    lanes = target.natural_vector_size(hl.Float(32))

    def registers(pixels: int, vectors: int) -> None:
        out.split(c, block, c, vectors * lanes).split(x, xo, xi, pixels)
        out.reorder(c, xi, xo, y, n, block).parallel(block)
        out.vectorize(c, lanes).unroll(c).unroll(xi)
        packed.compute_at(out, block).vectorize(c, lanes).unroll(c)
        conv.compute_at(out, xo).vectorize(c, lanes).unroll(c).unroll(x)
        step = conv.update().reorder(c, x, y, n, ci, s, r)
        step.vectorize(c, lanes).unroll(c).unroll(x).unroll(ci, 2)

    # Sixteen-lane targets have 32 registers, and the others 16.
    tiles = [(5, 4), (6, 4)] if lanes == 16 else [(5, 2), (6, 2)]
    schedules = {f"tile_{p}x{v * lanes}": partial(registers, p, v) for p, v in tiles}
    return Design([img, taps, bias], [out], schedules)
