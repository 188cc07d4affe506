"""The study of `tegel auto` and `tegel tune`, against the hand schedules and Halide's searches."""

import json
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import geometric_mean

from .cases import Case, Peer
from .compiler import Compiler
from .peers.halide_cache import AUTOSCHEDULERS
from .processes import BenchError, run
from .report import print_table, ratio
from .session import Session
from .studies import process_cost


@dataclass
class Result:
    """Each figure but `choose_ms` says how many times as fast tegel's automatic side is."""

    name: str
    choose_ms: float
    against_hand: float
    tuned_against_hand: float | None
    against_halide: float | None = None
    against_search: float | None = None


def measure(compiler: Compiler, case: Case, threads: int, options: Namespace) -> Result:
    program, _, algorithm, hand, *target = compiler.command("auto", case)
    size = (options.size or case.sizes)[0]
    given = [*case.bindings(size), *target, "--threads", str(threads)]
    choose = [program, "auto", algorithm, *given]
    chosen, tuned = compiler.scratch / "auto.sched", compiler.scratch / "tuned.sched"
    chosen.write_text(run(*choose))

    schedules = [hand, chosen]
    if options.tune_seconds:
        seconds = str(options.tune_seconds)
        run(program, "tune", algorithm, chosen, *given, "--seconds", seconds, "-o", tuned)
        schedules.append(tuned)
    lines = run(program, "bench", algorithm, *schedules, *given, "--json").splitlines()
    hand_ms, *others = (json.loads(line)["min_ms"] for line in lines)
    speeds = [hand_ms / ms for ms in others] + [None]
    result = Result(case.name, process_cost(choose, repeats=3).ms, *speeds[:2])

    if case.peer is Peer.HALIDE:
        search = not (options.quick or options.no_search)
        session = Session(
            replace(compiler, schedule=chosen), options.target, options.rounds, search
        )
        row = session.measure(case, size, threads)
        times = [row.outcome.peer_ms.get(f"Halide {name}") for name in AUTOSCHEDULERS]
        result.against_halide = ratio(min(filter(None, times), default=None), row.outcome.ms)
        result.against_search = ratio(row.search_ms.get("Halide Adams2019"), result.choose_ms)
    return result


def summarise(what: str, target: str, figures: Iterable[float | None]) -> list[str | float | None]:
    known = [figure for figure in figures if figure]
    mean = geometric_mean(known) if known else None
    return [what, target, str(len(known)), mean, min(known, default=None)]


def automatic(compiler: Compiler, options: Namespace, threads: int) -> list[str]:
    """Prints a row for each case, and one for each target. Returns what could not be measured."""
    results, failures = [], []
    for case in options.cases:
        try:
            results.append(measure(compiler, case, threads, options))
        except BenchError as error:
            failures.append(f"auto, {case.name}, threads: {threads}: {error}")

    rows = [
        ("auto against the hand schedule", "mean 0.8, least 0.5", "against_hand"),
        ("auto against Halide's best autoscheduler", "mean 1.5", "against_halide"),
        ("Choosing, against Adams2019's search", "20", "against_search"),
        (f"auto and {options.tune_seconds} s of tune, against hand", "0.95", "tuned_against_hand"),
    ]
    print_table(
        ["Case", "Choosing, ms", "Over hand", "Over Halide", "Over its search", "Tuned, over hand"],
        [[one.name, one.choose_ms, *(getattr(one, row[2]) for row in rows)] for one in results],
    )
    print_table(
        ["Times as fast", "Target", "Cases", "Geometric mean", "Least"],
        [
            summarise(what, target, (getattr(one, field) for one in results))
            for what, target, field in rows
        ],
    )
    return failures
