"""examples/iir_blur.alg in Halide."""

from functools import partial

import halide as hl

from .design import Design, c, x, xi, xo, y, yi, yo


def filtered(source: hl.Func, length: hl.Expr, alpha: hl.Param, name: str) -> hl.Func:
    """The filter run along `y` and back."""
    scan = hl.Func(name)
    step = hl.RDom([(1, length - 1)], f"{name}_step").x
    back = length - 1 - step
    scan[x, y, c] = source[x, y, c]
    scan[x, step, c] = (1 - alpha) * scan[x, step - 1, c] + alpha * scan[x, step, c]
    scan[x, back, c] = (1 - alpha) * scan[x, back + 1, c] + alpha * scan[x, back, c]
    return scan


def vectorize_scans(scan: hl.Func, lanes: int) -> None:
    for index in range(2):
        scan.update(index).reorder(x, scan.rvars(index)[0]).vectorize(x, lanes)


def transpose_by_blocks(source: hl.Func, turned: hl.Func, lanes: int) -> None:
    """Has Halide turn each square block `xo` of `turned` with shuffles, in registers."""
    turned.vectorize(xi).unroll(yi)
    block = source.in_(turned).reorder_storage(y, x, c)
    block.compute_at(turned, xo).vectorize(x, lanes).unroll(y, lanes)
    source.in_(block).compute_at(turned, xo).vectorize(x, lanes).unroll(y, lanes)


def define(target: hl.Target) -> Design:
    img = hl.ImageParam(hl.Float(32), 3, "img")
    alpha = hl.Param(hl.Float(32), "alpha")
    turned, out = hl.Func("turned"), hl.Func("out")
    cols = filtered(img, img.height(), alpha, "cols")
    turned[x, y, c] = cols[y, x, c]
    rows = filtered(turned, img.width(), alpha, "rows")
    out[x, y, c] = rows[y, x, c]

    out.bound(c, 0, 3)
    lanes = target.natural_vector_size(hl.Float(32))
    band = hl.Var("band")

    def bands(stage: hl.Func, scan: hl.Func, width: int) -> None:
        """Computes `scan` in bands of `width` lanes, and turns each into rows of `stage`."""
        stage.split(y, band, y, width).tile(x, y, xo, yo, xi, yi, lanes, lanes).parallel(band)
        transpose_by_blocks(scan, stage, lanes)
        scan.compute_at(stage, band)
        vectorize_scans(scan, lanes)

    def two_passes(width: int) -> None:
        bands(turned.compute_at(out, c), cols, width)
        bands(out, rows, width)
        cols.vectorize(x, lanes)
        rows.vectorize(x, lanes)

    def whole_columns(width: int) -> None:
        bands(out, rows, width)
        rows.tile(x, y, xo, yo, xi, yi, lanes, lanes)
        turned.compute_at(rows, xo).tile(x, y, xo, yo, xi, yi, lanes, lanes)
        rows.vectorize(xi).unroll(yi)
        transpose_by_blocks(cols, turned, lanes)
        cols.compute_at(out, c).vectorize(x, lanes)
        vectorize_scans(cols, lanes)

    schedules = {
        f"{way.__name__}_{vectors}": partial(way, vectors * lanes)
        for way in (two_passes, whole_columns)
        for vectors in (4, 8)
    }
    return Design([img, alpha], [out], schedules)
