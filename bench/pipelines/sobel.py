"""examples/sobel.alg in Halide."""

import halide as hl

from .design import Design, c, slide, strips, total, x, y

WEIGHTS = [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]
WINDOW = [(r, s) for r in range(3) for s in range(3)]


def define(target: hl.Target) -> Design:
    photo = hl.ImageParam(hl.UInt(8), 3, "photo")
    threshold = hl.Param(hl.UInt(8), "threshold")
    extents = [hl.Range(0, 3), *(hl.Range(0, photo.dim(d).extent()) for d in (1, 2))]
    inside, edge = hl.Func("inside"), hl.Func("edge")
    strength, marked = hl.Func("strength"), hl.Func("marked")

    # Padding commutes with a pointwise stage, and padding after it keeps the loads dense.
    inside[x, y] = hl.i16(total(hl.u16(photo[channel, x, y]) for channel in range(3)) // 3)
    gray = hl.BoundaryConditions.mirror_interior(inside, extents[1:])
    gx = total(WEIGHTS[r][s] * gray[x + s - 1, y + r - 1] for r, s in WINDOW)
    gy = total(WEIGHTS[s][r] * gray[x + s - 1, y + r - 1] for r, s in WINDOW)
    edge[x, y] = hl.u8_sat(hl.abs(gx) + hl.abs(gy))
    strength[x, y] = edge[x, y]
    red = hl.u8(hl.select(c == 0, 255, 0))
    marked[c, x, y] = hl.select(strength[x, y] > threshold, red, photo[c, x, y])

    for interleaved in (photo, marked.output_buffer()):
        interleaved.dim(0).set_bounds(0, 3)
        interleaved.dim(1).set_stride(3)
    lanes = target.natural_vector_size(hl.UInt(8))

    def mark() -> None:
        marked.bound(c, 0, 3).unroll(c)
        strips(marked, 32, lanes)

    def sliding() -> None:
        strips(strength, 32, lanes)
        slide([gray], strength, lanes)
        mark()

    def stored() -> None:
        inside.compute_root()
        strips(inside, 32, lanes)
        sliding()

    return Design([photo, threshold], [strength, marked], {"sliding": sliding, "stored": stored})
