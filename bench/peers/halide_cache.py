"""Halide's contestants for a case, kept from run to run because the searches take minutes."""

import hashlib
import json
import sys
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

from ..calls import Contestant, Convention
from ..cases import Case
from ..places import CACHE, NATIVE, PIPELINES
from ..processes import BenchError, isolated, link
from . import halide_compiler as compiler

SEARCH_SECONDS = 900


@dataclass(frozen=True)
class Entry:
    contestant: Contestant
    search_ms: float | None  # from the run that made the search


class NotSearched(Exception):
    """The cache lacks an autoscheduler's result, and searching is turned off."""


def title(schedule: str, cores: int) -> str:
    """`cores` is what an autoscheduler is told that the machine has, or 0 for a hand schedule."""
    return f"Halide {schedule}/{cores}" if cores else f"Halide {schedule}"


def cache_folder(label: str, target: str, sources: list[Path], *facts: object) -> Path:
    """A folder whose name changes with anything that its contents depend on."""
    texts = [source.read_text() for source in (Path(compiler.__file__), *sources)]
    key = repr((version("halide"), str(compiler.target_named(target)), texts, facts))
    folder = CACHE / f"{label}-{hashlib.sha256(key.encode()).hexdigest()[:12]}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@cache
def runtime(target: str) -> Path:
    """One runtime for all the pipelines, so that they share a thread pool."""
    errors = NATIVE / "halide_errors.c"
    folder = cache_folder("runtime", target, [errors])
    if not (folder / "runtime.so").exists():
        isolated(partial(compiler.build_runtime, target, folder / "runtime.o"))
        link(folder / "runtime.so", errors, folder / "runtime.o", "-lpthread", "-ldl")
    return folder / "runtime.so"


def entry(case: Case, target: str, schedule: str, cores: int, may_build: bool) -> Entry:
    sources = [PIPELINES / "design.py", PIPELINES / f"{case.name}.py"]
    facts = (cores, case.sizes[0], str(runtime(target)))
    folder = cache_folder(f"{case.name}-{schedule}", target, sources, *facts)
    record, library = folder / "record.json", folder / "pipeline.so"
    if not record.exists():
        if not may_build:
            raise NotSearched
        print(f"  compiling {title(schedule, cores)}", file=sys.stderr)
        job = partial(compiler.build, case, target, schedule, cores, folder)
        search_ms = isolated(job, seconds=SEARCH_SECONDS)
        link(library, folder / "pipeline.o", runtime(target), "-lm")
        record.write_text(json.dumps({"search_ms": search_ms}))
    symbol = f"{compiler.ENTRY}_argv"
    contestant = Contestant(title(schedule, cores), library, symbol, Convention.HALIDE)
    return Entry(contestant, json.loads(record.read_text())["search_ms"])


def entries(case: Case, target: str, threads: int, search: bool, notes: list[str]) -> list[Entry]:
    """The hand schedules, which must build, and then the autoschedulers that manage to."""
    schedules = compiler.design_of(case, compiler.target_named(target)).schedules
    found = [entry(case, target, schedule, 0, may_build=True) for schedule in schedules]
    # A schedule made for several cores sometimes wins on one, so every search enters every contest.
    cores = max(threads, 2)
    searches = [("Adams2019", 1), ("Adams2019", cores), ("Mullapudi2016", cores), ("Li2018", cores)]
    for autoscheduler, parallelism in searches:
        try:
            found.append(entry(case, target, autoscheduler, parallelism, may_build=search))
        except NotSearched:
            notes.append("Halide's autoschedulers are left out until a full run has cached them")
        except BenchError as error:
            reason = str(error).splitlines()[-1]
            notes.append(f"{title(autoscheduler, parallelism)} is left out: {reason}")
    return found


@cache
def compile_ms(contestant: Contestant, target: str, repeats: int) -> float:
    """Measured afresh in each run."""
    return isolated(partial(compiler.time_compile, target, contestant.library.parent, repeats))
