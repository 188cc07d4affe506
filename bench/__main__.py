"""Runs the main table or the studies. A failed measurement is reported, and the rest go on."""

import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from . import report
from .automatic import automatic
from .cases import Case, Size, size_text
from .compiler import Compiler
from .options import parse_options
from .processes import BenchError
from .session import Row, Session
from .studies import KERNEL_STUDIES, PROCESS_STUDIES


class Run:
    def __init__(self, options: Namespace, scratch: Path) -> None:
        self.options = options
        self.compiler = Compiler(options.tegel.resolve(), options.target, options.schedule, scratch)
        search = not (options.quick or options.no_search)
        compiler = None if options.peers_only else self.compiler
        self.session = Session(compiler, options.target, options.rounds, search)
        self.failures: list[str] = []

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
        run = Run(options, Path(scratch))
        report.print_machine(options.target)
        for name in options.study or ():
            run.study(name)
        if not options.study:
            run.main_table()
    for failure in run.failures:
        print(f"error: {failure}", file=sys.stderr)
    return 1 if run.failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(f"error: {error}")
