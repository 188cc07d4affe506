"""Runs the main table, the studies or the gate. After a failure, the rest go on."""

import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from . import report
from .automatic import automatic
from .cases import Case, Size, size_text
from .compiler import Compiler
from .everyday import everyday
from .gate import gate
from .options import parse_options
from .processes import BenchError
from .session import Row, Session
from .studies import KERNEL_STUDIES, PROCESS_STUDIES


class Run:
    def __init__(self, options: Namespace, compiler: Compiler) -> None:
        self.options = options
        self.compiler = compiler
        search = not (options.quick or options.no_search)
        timed = None if options.peers_only else compiler
        self.session = Session(timed, options.target, options.rounds, search)
        self.failures: list[str] = []

    def perform(self) -> list[str]:
        """Returns the failures."""
        report.print_machine(self.options.target)
        for name in self.options.study or ():
            self.study(name)
        if not self.options.study:
            self.main_table()
        return self.failures

    def attempt(self, case: Case, size: Size, threads: int, **choices: bool) -> Row | None:
        try:
            return self.session.measure(case, size, threads, **choices)
        except BenchError as error:
            self.failures.append(f"{case.name} {size_text(size)}, threads: {threads}: {error}")
            return None

    def main_table(self) -> None:
        options = self.options
        rows = [
            row
            for case in options.cases
            for size in options.size or sorted(case.sizes)
            for threads in options.threads
            if (row := self.attempt(case, size, threads, compiles=not options.quick))
        ]
        report.print_results(rows)
        if options.all_peers:
            report.print_peers(rows)
        report.print_notes(rows)
        if rows:
            report.write_json(rows, options.json)

    def study(self, name: str) -> None:
        if name in ("jobs", "training", "models", "steps", "neighbours"):
            print(f"\nStudy: {name}. Threads: 1.")
            self.failures += everyday(name)
            return
        if name == "auto":
            for threads in self.options.threads:
                print(f"\nStudy: auto. Threads: {threads}.")
                self.failures += automatic(self.compiler, self.options, threads)
            return
        if name in KERNEL_STUDIES:
            for threads in self.options.threads:
                print(f"\nStudy: {name}. Threads: {threads}.")
                KERNEL_STUDIES[name](self.attempt, self.options.cases, threads)
            return
        try:
            PROCESS_STUDIES[name](self.compiler)
        except BenchError as error:
            self.failures.append(f"{name}: {error}")


def main() -> int:
    options = parse_options()
    with tempfile.TemporaryDirectory() as scratch:
        compiler = Compiler(
            options.tegel.resolve(), options.target, options.schedule, Path(scratch)
        )
        if options.against:
            failures = gate(compiler, options)
        else:
            failures = Run(options, compiler).perform()
    for failure in failures:
        print(f"error: {failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(f"error: {error}")
