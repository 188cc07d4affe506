"""The table of cases: their sizes, peers and tolerances."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from . import problems
from .check import EXACT, Tolerance

Size = tuple[int, ...]


class Peer(Enum):
    HALIDE = auto()
    LIBRARIES = auto()
    MEMORY = auto()


@dataclass(frozen=True)
class Case:
    make: Callable[..., problems.Problem]
    peer: Peer
    tolerance: Tolerance = EXACT
    size_names: tuple[str, ...] = ("H", "W")
    sizes: tuple[Size, ...] = ((2560, 1536),)
    ragged: tuple[Size, ...] = ((2561, 1537), (39322, 100))  # each is set against sizes[0]
    tiny: Size = (8, 8)

    @property
    def name(self) -> str:
        return self.make.__name__

    @property
    def is_image(self) -> bool:
        return self.size_names == ("H", "W")

    def problem(self, size: Size) -> problems.Problem:
        return self.make(np.random.default_rng(0), *size)

    def bindings(self, size: Size) -> list[str]:
        return [f"{name}={value}" for name, value in zip(self.size_names, size, strict=True)]


def size_text(size: Size) -> str:
    return "x".join(map(str, size))


def matrix_case(
    make: Callable[..., problems.Problem], peer: Peer, tolerance: Tolerance, columns: str = "N"
) -> Case:
    return Case(make, peer, tolerance, ("M", columns), ((4096, 4096),), ((4097, 4097),))


CLOSE = Tolerance(relative=1e-4, absolute=1e-5)
PRODUCT_SIZES = ("M", "K", "N")
RAGGED_PRODUCTS = ((1025, 1025, 1025), (1000, 1001, 1003))

TABLE = [
    Case(problems.blur, Peer.HALIDE),
    Case(problems.sobel, Peer.HALIDE),
    Case(problems.unsharp, Peer.HALIDE, CLOSE),
    Case(problems.harris, Peer.HALIDE, Tolerance(relative=1e-4, absolute=1e-7)),
    Case(problems.stencil_chain, Peer.HALIDE),
    Case(problems.equalize, Peer.HALIDE),
    Case(problems.iir_blur, Peer.HALIDE, CLOSE),
    Case(problems.bilateral_grid, Peer.HALIDE, CLOSE),
    # A last-place difference in a pixel's brightness can pick the next entry of the remapping
    # table, which moves that pixel and its neighbours by up to a step of the table.
    Case(problems.local_laplacian, Peer.HALIDE, Tolerance(absolute=1, strays=0.01, stray_limit=64)),
    Case(problems.nl_means, Peer.HALIDE, CLOSE),
    Case(
        problems.conv_layer,
        Peer.HALIDE,
        Tolerance(relative=1e-4, absolute=1e-4),
        size_names=("N", "H", "W", "CI", "CO"),
        sizes=((5, 82, 102, 128, 128),),
        ragged=((5, 83, 103, 129, 129),),
        tiny=(1, 3, 4, 4, 8),
    ),
    Case(
        problems.matmul,
        Peer.LIBRARIES,
        CLOSE,
        size_names=PRODUCT_SIZES,
        sizes=(*((n, n, n) for n in (1024, 64, 256, 2048)), (1000, 1001, 1003), (1, 4096, 4096)),
        ragged=RAGGED_PRODUCTS,
        tiny=(8, 8, 8),
    ),
    Case(
        problems.matmul_i8,
        Peer.LIBRARIES,
        size_names=PRODUCT_SIZES,
        sizes=((1024, 1024, 1024),),
        ragged=RAGGED_PRODUCTS,
        tiny=(8, 8, 8),
    ),
    matrix_case(problems.softmax, Peer.LIBRARIES, Tolerance(relative=1e-4)),
    matrix_case(problems.layernorm, Peer.LIBRARIES, CLOSE),
    matrix_case(problems.transpose, Peer.MEMORY, EXACT),
    matrix_case(problems.row_dot, Peer.MEMORY, Tolerance(relative=1e-4, absolute=1e-3), "K"),
]

CASES = {case.name: case for case in TABLE}
