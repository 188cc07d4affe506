"""Compares a contestant's outputs with the expected ones."""

from dataclasses import dataclass

import numpy as np

from .problems import Array


@dataclass(frozen=True)
class Tolerance:
    """A share `strays` of the elements may miss the usual limit, by `stray_limit` at most."""

    relative: float = 0
    absolute: float = 0
    strays: float = 0
    stray_limit: float = 0


EXACT = Tolerance()


def spoil(outputs: list[Array]) -> None:
    """Fills the outputs with NaNs or all ones, so that nobody passes on another's work."""
    for output in outputs:
        output.view(np.uint8)[...] = 0xFF


def difference(outputs: list[Array], expected: list[Array], tolerance: Tolerance) -> str | None:
    """Describes how the outputs are wrong, if they are."""
    for output, wanted in zip(outputs, expected, strict=True):
        error = np.abs(output.astype(float) - wanted)
        limit = tolerance.absolute + tolerance.relative * np.abs(wanted)
        wrong = ~(error <= limit)  # a NaN is wrong
        if wrong.mean() <= tolerance.strays:
            wrong = ~(error <= limit + tolerance.stray_limit)
        if wrong.any():
            first = np.unravel_index(wrong.argmax(), wrong.shape)
            return (
                f"{wrong.sum()} of {wrong.size} elements differ; "
                f"{list(map(int, first))} is {output[first]}, not {wanted[first]}"
            )
    return None
