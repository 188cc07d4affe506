"""examples/local_laplacian.alg in Halide."""

from dataclasses import dataclass
from functools import partial

import halide as hl

from .design import Design, c, lerp, luminance, pad_edge, real, slide, strips, x, y, yi, yo

DEPTH = 8
LARGE_LEVELS = 5

k = hl.Var("k")


@dataclass(frozen=True)
class Resampled:
    """An image resampled along one axis, and then along both."""

    halfway: hl.Func
    whole: hl.Func


def down(source: hl.Func, name: str) -> Resampled:
    rest = source.args()[2:]
    rows, both = hl.Func(f"{name}_y"), hl.Func(name)
    above = [source[x, 2 * y + d, *rest] for d in range(-1, 3)]
    rows[x, y, *rest] = (above[0] + 3 * (above[1] + above[2]) + above[3]) * 0.125
    beside = [rows[2 * x + d, y, *rest] for d in range(-1, 3)]
    both[x, y, *rest] = (beside[0] + 3 * (beside[1] + beside[2]) + beside[3]) * 0.125
    return Resampled(rows, both)


def up(source: hl.Func, name: str) -> Resampled:
    def weight(i: hl.Var) -> hl.Expr:
        return hl.f32((i + 1) % 2 * 2 + 1) * 0.25

    rest = source.args()[2:]
    wide, both = hl.Func(f"{name}_x"), hl.Func(name)
    left, right = source[(x - 1) // 2, y, *rest], source[(x + 1) // 2, y, *rest]
    wide[x, y, *rest] = lerp(left, right, weight(x))
    both[x, y, *rest] = lerp(wide[x, (y - 1) // 2, *rest], wide[x, (y + 1) // 2, *rest], weight(y))
    return Resampled(wide, both)


def pyramid(base: hl.Func, name: str) -> list[Resampled]:
    levels = [Resampled(base, base)]
    for level in range(1, DEPTH):
        levels.append(down(levels[-1].whole, f"{name}_{level}"))
    return levels


def collapse(proc: list[Resampled], guide: list[Resampled], levels: hl.Param) -> list[hl.Func]:
    results = [hl.Func(f"result_{level}") for level in range(DEPTH)]

    def pick(detail: hl.Func, level: int) -> hl.Expr:
        brightness = guide[level].whole[x, y] * hl.f32(levels - 1)
        below = hl.clamp(hl.i32(brightness), 0, levels - 2)
        return lerp(detail[x, y, below], detail[x, y, below + 1], brightness - hl.f32(below))

    results[-1][x, y] = pick(proc[-1].whole, DEPTH - 1)
    for level in reversed(range(DEPTH - 1)):
        detail = hl.Func(f"detail_{level}")
        coarse = up(proc[level + 1].whole, f"coarse_{level}").whole
        detail[x, y, k] = proc[level].whole[x, y, k] - coarse[x, y, k]
        grown = up(results[level + 1], f"grown_{level}").whole
        results[level][x, y] = grown[x, y] + pick(detail, level)
    return results


def define(target: hl.Target) -> Design:
    img = hl.ImageParam(hl.UInt(16), 3, "img")
    levels = hl.Param(hl.Int(32), "levels")
    alpha, beta = hl.Param(hl.Float(32), "alpha"), hl.Param(hl.Float(32), "beta")
    remap, gray, copies, out = map(hl.Func, ("remap", "gray", "copies", "out"))
    padded = pad_edge(img)

    top = hl.f32(levels - 1)
    t = hl.f32(x) / 256
    remap[x] = alpha * t * hl.exp(-t * t / 2)
    gray[x, y] = luminance(*(hl.f32(padded[x, y, part]) for part in range(3))) * real(1 / 65535)
    brightness = hl.f32(k) * (1 / top)
    at = hl.clamp(hl.i32(gray[x, y] * top * 256), 0, (levels - 1) * 256)
    copies[x, y, k] = beta * (gray[x, y] - brightness) + brightness + remap[at - 256 * k]
    proc, guide = pyramid(copies, "proc"), pyramid(gray, "guide")
    results = collapse(proc, guide, levels)
    scaled = hl.f32(img[x, y, c]) * (results[0][x, y] + real(0.01)) / (gray[x, y] + real(0.01))
    out[x, y, c] = hl.u16(hl.clamp(scaled, 0.0, 65535.0))

    out.bound(c, 0, 3)
    lanes = target.natural_vector_size(hl.Float(32))

    def stored(separable: bool) -> None:
        """Stores the pyramids and slides the collapse; `separable` keeps half-filtered rows."""
        remap.compute_root().vectorize(x, lanes)
        strips(gray.compute_root(), 32, lanes)
        strips(out.reorder(c, x, y).unroll(c), 64, lanes)
        results[0].compute_at(out, yi).vectorize(x, lanes)
        slide(results[1:LARGE_LEVELS], out, lanes)
        for result in results[LARGE_LEVELS:]:
            result.compute_root()
        for copy, image in zip(proc[1:], guide[1:], strict=True):
            copy.whole.reorder_storage(x, k, y).reorder(x, k, y)
            for stage, row in ((copy, k), (image, yi)):
                strips(stage.whole.compute_root(), 16 if separable else 8, lanes)
                if separable:
                    stage.halfway.compute_at(stage.whole, row).vectorize(x, lanes)
        if separable:
            first = proc[1]
            kept = copies.clone_in(first.halfway).reorder_storage(x, k, y).reorder(x, k, y)
            kept.store_at(first.whole, yo).compute_at(first.whole, yi).vectorize(x, lanes)

    schedules = {"inlined": partial(stored, False), "separable": partial(stored, True)}
    return Design([img, levels, alpha, beta], [out], schedules)
