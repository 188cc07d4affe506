"""examples/blur.alg in Halide."""

import halide as hl

from .design import Design, slide, strips, total, x, xi, xo, y, yi, yo


def define(target: hl.Target) -> Design:
    img = hl.ImageParam(hl.UInt(8), 2, "img")
    rows, out = hl.Func("rows"), hl.Func("out")
    rows[x, y] = total(hl.u16(img[x + s, y]) for s in range(3))
    out[x, y] = hl.u8(total(rows[x, y + r] for r in range(3)) // 9)

    lanes = target.natural_vector_size(hl.UInt(8))

    def sliding() -> None:
        strips(out, 32, lanes)
        slide([rows], out, lanes)

    def sliding_by_vectors() -> None:
        strips(out, 32, lanes)
        rows.store_at(out, yo).compute_at(out, x).vectorize(x, lanes)

    def tiles() -> None:
        """The schedule that Adams2019 finds when told of one core, made parallel."""
        out.tile(x, y, xo, yo, xi, yi, 4 * lanes, 16).parallel(yo).vectorize(xi, lanes).unroll(xi)
        rows.store_at(out, xo).compute_at(out, yi).store_in(hl.MemoryType.Stack)
        rows.vectorize(x, lanes).unroll(x).unroll(y)

    schedules = {"sliding": sliding, "by_vectors": sliding_by_vectors, "tiles": tiles}
    return Design([img], [out], schedules)
