"""Measurements beside the main table, most of which set tegel against itself.

Each study prints a table. `attempt` makes one measurement, or gives None if that fails.
"""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from .cases import CASES, Case, Size, size_text
from .compiler import Compiler
from .processes import run
from .report import Cell, print_notes, print_table, ratio
from .session import Row

Attempt = Callable[..., Row | None]

MEASURE = Path(__file__).with_name("measure_process.py")


def work(row: Row) -> int:
    return row.outcome.operations or math.prod(row.size)


def against_round(
    attempt: Attempt, cases: Sequence[Case], others: Callable[[Case], Sequence[Size]], threads: int
) -> None:
    """Prints each other size's time for an element, over that of the case's first size."""
    lines: list[list[Cell]] = []
    rows = []
    for case in cases:
        base = attempt(case, case.sizes[0], threads)
        for size in others(case) if base else ():
            if base and (row := attempt(case, size, threads)):
                scale = work(base) / work(row)
                ours = ratio(row.outcome.ms, base.outcome.ms), ratio(row.peer_ms, base.peer_ms)
                lines.append([case.name, size_text(base.size), size_text(size), row.outcome.ms])
                lines[-1] += [row.peer_ms, *(value and value * scale for value in ours)]
                rows.append(row)
    heads = ["Case", "Round size", "Size", "tegel, ms", "Peer, ms"]
    print_table([*heads, "Time per element, against round", "The peer's"], lines)
    print_notes(rows)


def ragged(attempt: Attempt, cases: Sequence[Case], threads: int) -> None:
    against_round(attempt, cases, lambda case: case.ragged, threads)


def large(attempt: Attempt, cases: Sequence[Case], threads: int) -> None:
    """Images of ten times the area. The peers are left out, as some would need tens of GB."""
    images = [case for case in cases if case.is_image]
    against_round(partial(attempt, peers=False), images, lambda _: [(8192, 4800)], threads)


def tiny(attempt: Attempt, cases: Sequence[Case], threads: int) -> None:
    rows = [row for case in cases if (row := attempt(case, case.tiny, threads, peers=False))]
    print_table(
        ["Case", "Size", "Threads", "Call, µs", "CPU used when idle, %"],
        [
            (row.case.name, size_text(row.size), threads)
            + (row.outcome.ms and 1e3 * row.outcome.ms, round(100 * row.outcome.idle_share))
            for row in rows
        ],
    )


@dataclass(frozen=True)
class Cost:
    ms: float
    megabytes: float


def process_cost(command: Sequence[str | Path], repeats: int) -> Cost:
    """The least time and the least peak memory of a whole process."""
    costs = []
    for _ in range(repeats):
        # A child's peak starts from its parent's, so a small Python stands between us and it.
        report = run(sys.executable, "-S", "-I", MEASURE, *command)
        costs.append(Cost(*map(float, report.split()[-2:])))
    return Cost(min(cost.ms for cost in costs), min(cost.megabytes for cost in costs))


def startup(compiler: Compiler) -> None:
    image, blurred = compiler.scratch / "small.npy", compiler.scratch / "blurred.npy"
    np.save(image, CASES["blur"].problem((256, 256)).inputs[0])
    command = [*compiler.command("run", CASES["blur"]), f"img={image}", f"out={blurred}"]
    cost = process_cost(command, repeats=20)
    line = ("tegel run, blur 256x256", cost.ms, cost.megabytes)
    print_table(["Whole process", "ms", "Peak MB"], [line])


def growth(compiler: Compiler) -> None:
    """Depth 1 shows how much of the others is the fixed cost of starting."""
    command = [*compiler.command("compile", CASES["stencil_chain"]), "-o", compiler.scratch / "a.o"]
    costs = {depth: process_cost([*command, "-D", f"DEPTH={depth}"], 3) for depth in (1, 32, 320)}
    base = costs[32]
    print_table(
        ["Stencils", "tegel compile, ms", "Against 32", "Peak MB", "Against 32"],
        [
            (depth, cost.ms, cost.ms / base.ms, cost.megabytes, cost.megabytes / base.megabytes)
            for depth, cost in costs.items()
        ],
    )


KERNEL_STUDIES = {"ragged": ragged, "large": large, "tiny": tiny}
PROCESS_STUDIES = {"startup": startup, "growth": growth}
