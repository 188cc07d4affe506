"""examples/stencil_chain.alg in Halide."""

from functools import partial

import halide as hl

from .design import Design, pad_edge, total, x, xi, xo, y, yi, yo

DEPTH = 32
WINDOW = [(r, s) for r in range(-2, 3) for s in range(-2, 3)]


def define(target: hl.Target) -> Design:
    img = hl.ImageParam(hl.UInt(16), 2, "img")
    steps = [hl.Func(f"step_{n}") for n in range(DEPTH + 1)]
    steps[0][x, y] = pad_edge(img)[x, y]
    for before, step in zip(steps, steps[1:], strict=False):
        step[x, y] = total((r + 3) * (s + 3) * before[x + s, y + r] for r, s in WINDOW)

    lanes = target.natural_vector_size(hl.UInt(16))
    tile = hl.Var("tile")

    def grouped(group: int, across: int, down: int) -> None:
        """Stores every `group`th step, in `across` by `down` tiles, and slides the others."""
        for last in range(DEPTH, 0, -group):
            border = 4 * (DEPTH - last)
            width = (img.width() + border + across - 1) // across
            height = (img.height() + border + down - 1) // down
            stored = steps[last].compute_root().tile(x, y, xo, yo, xi, yi, width, height)
            stored.fuse(xo, yo, tile).parallel(tile).vectorize(xi, lanes)
            first = last - group + 1 if last > group else 0
            for step in steps[first:last]:
                step.store_at(stored, tile).compute_at(stored, yi).vectorize(x, lanes)

    schedules = {"tiles": partial(grouped, 11, 4, 4), "strips": partial(grouped, 8, 1, 4)}
    return Design([img], [steps[DEPTH]], schedules)
