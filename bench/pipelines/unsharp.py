"""examples/unsharp.alg in Halide."""

import math

import halide as hl

from .design import Design, c, luminance, pad_edge, real, slide, strips, total, x, y


def define(target: hl.Target) -> Design:
    img = hl.ImageParam(hl.Float(32), 3, "img")
    sigma = hl.Param(hl.Float(32), "sigma")
    padded = pad_edge(img)
    tap, gray, blur_y, ratio, out = map(hl.Func, ("tap", "gray", "blur_y", "ratio", "out"))

    tap[x] = hl.exp(-hl.f32(x * x) / (2 * sigma * sigma)) / (real(math.sqrt(math.tau)) * sigma)
    gray[x, y] = luminance(padded[x, y, 0], padded[x, y, 1], padded[x, y, 2])
    blur_y[x, y] = tap[0] * gray[x, y] + total(
        tap[d] * (gray[x, y - d] + gray[x, y + d]) for d in (1, 2, 3)
    )
    blur_x = tap[0] * blur_y[x, y] + total(
        tap[d] * (blur_y[x - d, y] + blur_y[x + d, y]) for d in (1, 2, 3)
    )
    ratio[x, y] = (2 * gray[x, y] - blur_x) / gray[x, y]
    out[x, y, c] = ratio[x, y] * img[x, y, c]

    out.bound(c, 0, 3)
    lanes = target.natural_vector_size(hl.Float(32))

    def sliding() -> None:
        tap.compute_root()
        strips(out.reorder(x, c, y), 32, lanes)
        slide([gray, blur_y, ratio], out, lanes)

    def channels_together() -> None:
        tap.compute_root()
        strips(out.reorder(c, x, y).unroll(c), 128, lanes)
        slide([gray, blur_y], out, lanes)
        ratio.compute_at(out, x).vectorize(x, lanes)

    return Design([img, sigma], [out], {"sliding": sliding, "together": channels_together})
