"""What each pipeline's `define` returns, and the pieces that the pipelines share.

Halide lists subscripts innermost first, so they read in the opposite order to an algorithm's.
"""

import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import reduce

import halide as hl

x, y, c = hl.Var("x"), hl.Var("y"), hl.Var("c")
xo, yo, xi, yi = hl.Var("xo"), hl.Var("yo"), hl.Var("xi"), hl.Var("yi")

GUARD = hl.TailStrategy.GuardWithIf


@dataclass(frozen=True)
class Design:
    """An unscheduled pipeline, and hand schedules of which at most one may be applied."""

    arguments: list[hl.ImageParam | hl.Param]
    outputs: list[hl.Func]
    schedules: Mapping[str, Callable[[], None]]


def total(terms: Iterable[hl.Expr]) -> hl.Expr:
    """A short constant sum, written out: Halide compiles this better than a reduction."""
    return reduce(operator.add, terms)


def real(value: float) -> hl.Expr:
    """A constant rounded to f32, of which Halide's implicit conversion would warn."""
    return hl.f32(hl.f64(value))


def luminance(red: hl.Expr, green: hl.Expr, blue: hl.Expr) -> hl.Expr:
    return real(0.299) * red + real(0.587) * green + real(0.114) * blue


def lerp(a: hl.Expr, b: hl.Expr, t: hl.Expr) -> hl.Expr:
    return a + (b - a) * t


def pad_edge(image: hl.ImageParam) -> hl.Func:
    """Pads rows and columns only, since no pipeline reads beyond the channels."""
    extents = [hl.Range(0, image.width()), hl.Range(0, image.height())]
    return hl.BoundaryConditions.repeat_edge(image, extents)


def strips(out: hl.Func, rows: int, lanes: int) -> None:
    """Computes `out` in parallel strips `yo`, each a row `yi` at a time."""
    out.split(y, yo, yi, rows).parallel(yo).vectorize(x, lanes)


def slide(stages: Iterable[hl.Func], out: hl.Func, lanes: int) -> None:
    """Keeps only the rows of each stage that the strips of `out` still need."""
    for stage in stages:
        stage.store_at(out, yo).compute_at(out, yi).vectorize(x, lanes)
