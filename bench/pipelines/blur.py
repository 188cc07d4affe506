"""examples/blur.alg in Halide."""

import halide as hl

from .design import Design, slide, strips, total, x, y, yo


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

    return Design([img], [out], {"sliding": sliding, "by_vectors": sliding_by_vectors})
