"""examples/bilateral_grid.alg in Halide."""

import halide as hl

from .design import GUARD, Design, c, lerp, pad_edge, total, x, y, yi, yo

CELL = 8
TAPS = {-2: 1, -1: 4, 0: 6, 1: 4, 2: 1}


def define(target: hl.Target) -> Design:
    img = hl.ImageParam(hl.Float(32), 2, "img")
    bins = hl.Param(hl.Int(32), "bins")
    grid, blur_z, blur_x, blur_y, out = map(hl.Func, ("grid", "blur_z", "blur_x", "blur_y", "out"))
    z = hl.Var("z")

    def bin_of(value: hl.Expr) -> hl.Expr:
        return hl.clamp(hl.i32(value), 0, bins)

    cell = hl.RDom([(0, CELL), (0, CELL)], "cell")
    pixel = pad_edge(img)[x * CELL + cell.x - CELL // 2, y * CELL + cell.y - CELL // 2]
    sample = hl.clamp(pixel, 0.0, 1.0)
    grid[x, y, z, c] = 0.0
    grid[x, y, bin_of(sample * hl.f32(bins) + 0.5), c] += hl.select(c == 0, sample, 1.0)
    blur_z[x, y, z, c] = total(tap * grid[x, y, z + d, c] for d, tap in TAPS.items())
    blur_x[x, y, z, c] = total(tap * blur_z[x + d, y, z, c] for d, tap in TAPS.items())
    blur_y[x, y, z, c] = total(tap * blur_x[x, y + d, z, c] for d, tap in TAPS.items())

    def plane(depth: hl.Expr, part: int) -> hl.Expr:
        gx, gy = x // CELL, y // CELL
        fx, fy = hl.f32(x % CELL) / CELL, hl.f32(y % CELL) / CELL
        above, below = (
            lerp(blur_y[gx, row, depth, part], blur_y[gx + 1, row, depth, part], fx)
            for row in (gy, gy + 1)
        )
        return lerp(above, below, fy)

    value = hl.clamp(img[x, y], 0.0, 1.0) * hl.f32(bins)
    depth = bin_of(value)
    sums, counts = (
        lerp(plane(depth, part), plane(depth + 1, part), value - hl.f32(depth)) for part in (0, 1)
    )
    out[x, y] = sums / counts

    lanes = target.natural_vector_size(hl.Float(32))

    def planar() -> None:
        grid.compute_at(blur_z, y).vectorize(x, lanes)
        grid.update().reorder(c, cell.x, cell.y, x, y).unroll(c)
        for stage in (blur_z, blur_x, blur_y):
            stage.compute_root().reorder(c, x, z, y).unroll(c).vectorize(x, lanes).parallel(y, 8)
        out.split(y, yo, yi, 32).parallel(yo).vectorize(x, CELL, GUARD)

    def by_cells() -> None:
        """Keeps each cell's bins together, so that a pixel's look-ups share two cache lines."""
        for stage in (grid, blur_z, blur_x, blur_y):
            stage.reorder_storage(c, z, x, y).reorder(c, z, x, y).bound(c, 0, 2).vectorize(c)
            stage.vectorize(z, 4)
        grid.compute_at(blur_z, y)
        grid.update().reorder(c, cell.x, cell.y, x, y).vectorize(c).unroll(cell.x)
        blur_z.compute_at(blur_x, y)
        blur_x.compute_root().parallel(y, 8)
        blur_y.compute_at(out, yo)
        out.split(y, yo, yi, 64, GUARD).parallel(yo).vectorize(x, CELL, GUARD)

    return Design([img, bins], [out], {"planar": planar, "by_cells": by_cells})
