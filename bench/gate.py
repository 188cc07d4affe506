"""`--against`: times this build of tegel beside another, and fails where it is slower."""

import math
import sys
from argparse import Namespace
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from .calls import Contestant, alternate, bind
from .cases import Case, Size, size_text
from .check import difference, spoil
from .compiler import Compiler
from .contest import environment
from .places import CACHE, NATIVE
from .processes import BenchError, isolated, link
from .report import print_mean, print_table

LIMIT = 1.05  # this build's time over the other's
RETRIES = 4


@dataclass
class Comparison:
    case: Case
    size: Size
    threads: int
    ms: float = math.inf
    other_ms: float = math.inf
    timings: int = 0

    @property
    def name(self) -> str:
        return f"{self.case.name} {size_text(self.size)}, threads: {self.threads}"

    @property
    def is_slower(self) -> bool:
        return self.ms > LIMIT * self.other_ms


def time_in_turns(
    row: Comparison, timer: Path, builds: list[Contestant], rounds: int
) -> list[float]:
    """Each build's least time in ms, once their results are seen to agree."""
    problem = row.case.problem(row.size)
    calls, results = [], []
    for build in builds:
        calls.append(bind(timer, build, problem, row.size))
        spoil(problem.outputs)
        calls[-1].run()
        results.append([output.copy() for output in problem.outputs])
    if fault := difference(*results, row.case.tolerance):
        raise BenchError(f"the two builds disagree: {fault}")
    alternate(calls, rounds, row.threads)
    return [1e3 * call.seconds for call in calls]


def gate(compiler: Compiler, options: Namespace) -> list[str]:
    """Prints a row for each case, size and thread count. Returns the failures."""
    other = replace(compiler, program=options.against.resolve(), scratch=compiler.scratch / "other")
    other.scratch.mkdir()
    timer = link(CACHE / "timer.so", NATIVE / "timer.c")
    contestant = cache(Compiler.contestant)
    rows = [
        Comparison(case, size, threads)
        for case in options.cases
        for size in options.size or sorted(case.sizes)
        for threads in options.threads
    ]

    # Noise only ever adds time, so each side keeps its least. A slow row is timed again after the
    # rest, in a fresh process, where its arrays lie elsewhere and the other build is loaded first.
    failures = []
    doubtful = list(rows)
    for attempt in range(1 + RETRIES):
        order = -1 if attempt % 2 else 1
        for row in doubtful:
            print(row.name, file=sys.stderr)
            try:
                builds = [contestant(side, row.case) for side in (compiler, other)]
                job = partial(time_in_turns, row, timer, builds[::order], options.rounds)
                ms, other_ms = isolated(job, environment(row.threads, options.target))[::order]
            except BenchError as error:
                failures.append(f"{row.name}: {error}")
                rows.remove(row)
                continue
            row.ms, row.other_ms = min(row.ms, ms), min(row.other_ms, other_ms)
            row.timings += 1
        doubtful = [row for row in rows if row.is_slower]

    print_table(
        ["Case", "Size", "Threads", "ms", "Other's ms", "Ratio", "Timings"],
        [
            (row.case.name, size_text(row.size), row.threads, row.ms, row.other_ms)
            + (row.other_ms / row.ms, row.timings)
            for row in rows
        ],
    )
    print()
    print_mean("All rows", [row.other_ms / row.ms for row in rows])
    return failures + [f"{row.name}: {row.ms / row.other_ms - 1:.1%} slower" for row in doubtful]
