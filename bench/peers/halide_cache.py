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
from ..places import CACHE, NATIVE, PIPELINES, ROOT
from ..processes import BenchError, isolated, link
from . import halide_compiler as compiler

AUTOSCHEDULERS = ("Adams2019", "Mullapudi2016", "Li2018")
SEARCH_SECONDS = 900


@dataclass(frozen=True)
class Entry:
    contestant: Contestant
    search_ms: float | None  # from the run that made the search


class NotSearched(Exception):
    """The cache lacks an autoscheduler's result, and searching is turned off."""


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
    folder = cache_folder(f"{case.name}-{schedule}", target, sources, cores, case.sizes[0])
    record = folder / "record.json"
    if not record.exists():
        if not may_build:
            raise NotSearched
        print(f"  compiling Halide {schedule}", file=sys.stderr)
        job = partial(compiler.build, case, target, schedule, cores, folder)
        try:
            record.write_text(json.dumps({"search_ms": isolated(job, seconds=SEARCH_SECONDS)}))
        except BenchError as error:
            if not cores:
                raise
            # A search that ran out of time or memory would only do so again, as slowly.
            record.write_text(json.dumps({"error": str(error).splitlines()[-1]}))
    result = json.loads(record.read_text())
    if "error" in result:
        raise BenchError(f"{result['error']} (remove {folder.relative_to(ROOT)} to try again)")
    library = link(folder / "pipeline.so", folder / "pipeline.o", runtime(target), "-lm")
    symbol = f"{compiler.ENTRY}_argv"
    contestant = Contestant(f"Halide {schedule}", library, symbol, Convention.HALIDE)
    return Entry(contestant, result["search_ms"])


def entries(case: Case, target: str, threads: int, search: bool, notes: list[str]) -> list[Entry]:
    """The hand schedules, which must build, and then the autoschedulers that manage to."""
    schedules = compiler.design_of(case, compiler.target_named(target)).schedules
    found = [entry(case, target, schedule, cores=0, may_build=True) for schedule in schedules]
    for autoscheduler in AUTOSCHEDULERS:
        try:
            # Told of one core, Adams2019 mostly makes worse schedules, even for one core.
            found.append(entry(case, target, autoscheduler, max(threads, 2), may_build=search))
        except NotSearched:
            notes.append("autoschedulers whose searches are not yet cached are left out")
        except BenchError as error:
            notes.append(f"Halide {autoscheduler} is left out: {error}")
    return found


@cache
def compile_ms(contestant: Contestant, target: str, repeats: int) -> float:
    """Measured afresh in each run."""
    return isolated(partial(compiler.time_compile, target, contestant.library.parent, repeats))
