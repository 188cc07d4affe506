"""examples/equalize.alg in Halide."""

import halide as hl

from .design import GUARD, Design, c, strips, x, y, yi


def define(target: hl.Target) -> Design:
    img = hl.ImageParam(hl.UInt(8), 3, "img")
    luma, count, cdf, level = map(hl.Func, ("luma", "count", "cdf", "level"))
    mapped, lift, out = map(hl.Func, ("mapped", "lift", "out"))
    b = hl.Var("b")

    red, green, blue = (hl.u16(img[x, y, channel]) for channel in range(3))
    luma[x, y] = hl.u8((77 * red + 150 * green + 29 * blue) >> 8)
    pixel = hl.RDom([(0, img.width()), (0, img.height())], "pixel")
    count[b] = hl.u32(0)
    count[hl.i32(luma[pixel.x, pixel.y])] += 1
    scan = hl.RDom([(1, 255)], "scan")
    cdf[b] = count[b]
    cdf[scan.x] = cdf[scan.x] + cdf[scan.x - 1]
    level[b] = hl.u8(hl.u64(cdf[b]) * 255 // (hl.u64(img.width()) * hl.u64(img.height())))
    mapped[x, y] = level[hl.i32(luma[x, y])]
    lift[x, y] = hl.i16(mapped[x, y]) - hl.i16(luma[x, y])
    out[x, y, c] = hl.u8_sat(hl.i16(img[x, y, c]) + lift[x, y])

    out.bound(c, 0, 3)
    lanes = target.natural_vector_size(hl.UInt(8))

    def count_by_strips() -> tuple[hl.Func, hl.RVar]:
        """Returns the strips' histograms, and their loop over rows."""
        strip, row, part = hl.RVar("strip"), hl.RVar("row"), hl.Var("part")
        parts = count.update().split(pixel.y, strip, row, 32).rfactor(strip, part)
        parts.compute_root().vectorize(b, lanes // 4)
        parts.update().parallel(part).unroll(pixel.x, 4, GUARD)
        count.compute_root().update().vectorize(b, lanes // 4)
        cdf.compute_root()
        level.compute_root()
        return parts, row

    def apply_levels() -> None:
        strips(out.reorder(c, x, y).unroll(c), 32, lanes)
        # Scalar look-ups beat the byte-by-byte assembly of a vector.
        mapped.compute_at(out, yi).unroll(x, 8)

    def stored() -> None:
        count_by_strips()
        apply_levels()
        strips(luma.compute_root(), 32, lanes)

    def recomputed() -> None:
        parts, row = count_by_strips()
        apply_levels()
        luma.clone_in(parts).compute_at(parts, row).vectorize(x, lanes)
        luma.compute_at(out, yi).vectorize(x, lanes)

    return Design([img], [out], {"stored": stored, "recomputed": recomputed})
