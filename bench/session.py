"""Gathers the contestants for each measurement of a run, and makes a row of its outcome."""

import platform
import sys
from dataclasses import dataclass
from functools import cache

from .cases import Case, Peer, Size, size_text
from .compiler import Compiler
from .contest import Contest, Outcome, hold
from .peers import halide_cache, libraries
from .places import CACHE, NATIVE
from .processes import link

COMPILE_REPEATS = 3


@dataclass(frozen=True)
class Row:
    case: Case
    size: Size
    threads: int
    outcome: Outcome
    peer: str | None  # the fastest
    compile_ms: float | None
    peer_compile_ms: float | None
    search_ms: dict[str, float]

    @property
    def peer_ms(self) -> float | None:
        return self.outcome.peer_ms[self.peer] if self.peer else None


class Session:
    def __init__(self, compiler: Compiler | None, target: str, rounds: int, search: bool) -> None:
        self.compiler = compiler
        self.target = target
        self.rounds = rounds
        self.search = search
        self._contestant = cache(Compiler.contestant)
        self._compile_ms = cache(Compiler.compile_ms)

        self._timer = link(CACHE / "timer.so", NATIVE / "timer.c")
        native = "-march=native" if platform.machine() == "x86_64" else "-mcpu=native"
        flags = ["-O3", "-fopenmp", "-ffp-contract=fast"]
        flags.append(native if target == "host" else f"-march={target}")
        self._floors = link(CACHE / f"floors-{target}.so", NATIVE / "floors.c", *flags)

    def measure(
        self, case: Case, size: Size, threads: int, *, peers: bool = True, compiles: bool = False
    ) -> Row:
        """With `compiles`, also times tegel's compiler and, if it wins among the peers, Halide."""
        print(f"{case.name} {size_text(size)}, threads: {threads}", file=sys.stderr)
        tegel = self._contestant(self.compiler, case) if self.compiler else None
        notes: list[str] = []
        entries, rivals = [], []
        if peers and case.peer is Peer.HALIDE:
            entries = halide_cache.entries(case, self.target, threads, self.search, notes)
            rivals = [entry.contestant for entry in entries]
        elif peers and case.peer is Peer.LIBRARIES:
            rivals = libraries.contestants(case, size)

        setting = (case, size, threads, self.target, self.rounds)
        outcome = hold(Contest(*setting, self._timer, self._floors, tegel, rivals))
        outcome.notes += dict.fromkeys(notes)
        peer = min(outcome.peer_ms, key=outcome.peer_ms.__getitem__, default=None)

        compile_ms = peer_compile_ms = None
        if compiles and self.compiler:
            compile_ms = self._compile_ms(self.compiler, case, size, COMPILE_REPEATS)
        if compiles and entries:
            winner = next(rival for rival in rivals if rival.name == peer)
            peer_compile_ms = halide_cache.compile_ms(winner, self.target, COMPILE_REPEATS)
        searches = {entry.contestant.name: entry.search_ms for entry in entries if entry.search_ms}
        return Row(case, size, threads, outcome, peer, compile_ms, peer_compile_ms, searches)
