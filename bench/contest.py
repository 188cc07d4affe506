"""One case at one size and thread count: checks every contestant, then times them in turns."""

import math
import os
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from .calls import Call, Contestant, alternate, bind, busy_share
from .cases import Case, Peer, Size
from .check import Tolerance, difference, spoil
from .floors import Floors
from .places import ONEDNN
from .problems import Array, Problem
from .processes import BenchError, isolated

# A peer this many times slower than another on its first calls is not worth the rounds.
HOPELESS = 3
WITHIN_ROUNDING = Tolerance(absolute=1)


@dataclass(frozen=True)
class Contest:
    case: Case
    size: Size
    threads: int
    target: str
    rounds: int
    timer: Path
    floors: Path
    tegel: Contestant | None
    peers: list[Contestant]  # where NumPy gives no answer, the first that runs gives it


@dataclass
class Outcome:
    ms: float | None = None
    peer_ms: dict[str, float] = field(default_factory=dict)
    floor_ms: float = 0
    peak_gflops: float = 0
    memory_gbps: float = 0
    operations: int = 0
    idle_share: float = 0  # of a core, used by all the pools while nothing is being called
    notes: list[str] = field(default_factory=list)


def hold(contest: Contest) -> Outcome:
    return isolated(partial(play, contest), environment(contest.threads, contest.target))


def environment(threads: int, target: str) -> dict[str, str]:
    """The caller's, less any tuning of the peers, and with what they need to do their best."""
    tuning = ("OPENBLAS_", "GOTO", "OMP_", "GOMP_", "ONEDNN_", "DNNL_", "HL_", "MALLOC_")
    settings = {name: value for name, value in os.environ.items() if not name.startswith(tuning)}
    for name in ("TEGEL_THREADS", "HL_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        settings[name] = str(threads)
    # Memory that malloc gave back would be paid for again, in page faults, on every call.
    settings.update(MALLOC_MMAP_MAX_="0", MALLOC_TRIM_THRESHOLD_=str(1 << 40))
    # oneDNN's own C++ library must load before NumPy asks for the system's older one.
    paths = [str(ONEDNN / "lib"), settings.get("LD_LIBRARY_PATH")]
    settings["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, paths))
    if target == "x86-64-v3":
        settings.update(ONEDNN_MAX_CPU_ISA="AVX2", OPENBLAS_CORETYPE="Haswell")
    return settings


class Judge:
    """Admits the contestants whose results are right."""

    def __init__(self, contest: Contest, problem: Problem, notes: list[str]) -> None:
        self.contest = contest
        self.problem = problem
        self.notes = notes
        self.expected: list[Array] | None = [problem.answer()] if problem.answer else None

    def admit(self, contestant: Contestant) -> Call:
        outputs = self.problem.outputs
        call = bind(self.contest.timer, contestant, self.problem, self.contest.size)
        spoil(outputs)
        call.run()
        if self.expected is None:
            self.expected = [output.copy() for output in outputs]
        elif contestant.may_saturate:
            if fault := difference(outputs, self.expected, WITHIN_ROUNDING):
                self.check_on_seven_bits(contestant)
                self.notes.append(f"{contestant.name} saturates, so is inexact: {fault}")
        elif fault := difference(outputs, self.expected, self.contest.case.tolerance):
            raise BenchError(fault)
        return call

    def check_on_seven_bits(self, contestant: Contestant) -> None:
        """Tells saturation from a real fault, with inputs too small to saturate."""
        gentle = self.contest.case.problem(self.contest.size)
        gentle.inputs[0] >>= 1
        bind(self.contest.timer, contestant, gentle, self.contest.size).run()
        assert gentle.answer
        if fault := difference(gentle.outputs, [gentle.answer()], WITHIN_ROUNDING):
            raise BenchError(fault)


def admit_peers(judge: Judge) -> dict[str, Call]:
    calls: dict[str, Call] = {}
    best = math.inf
    for peer in judge.contest.peers:
        try:
            call = calls[peer.name] = judge.admit(peer)
        except BenchError as error:
            judge.notes.append(f"{peer.name} is left out: {error}")
            continue
        if call.seconds < HOPELESS**2 * best or call.seconds < 0.1:
            call.take_turn()  # the first call also paid for page faults
        best = min(best, call.seconds)
    return calls


def play(contest: Contest) -> Outcome:
    problem = contest.case.problem(contest.size)
    outcome = Outcome(operations=problem.operations)
    judge = Judge(contest, problem, outcome.notes)
    peers = admit_peers(judge)
    if contest.peers and not peers:
        raise BenchError("\n".join(["no peer ran", *outcome.notes]))
    try:
        tegel = [judge.admit(contest.tegel)] if contest.tegel else []
    except BenchError as error:
        raise BenchError(f"tegel: {error}") from None

    best = min((call.seconds for call in peers.values()), default=0)
    rivals = [call for call in peers.values() if call.seconds < HOPELESS * best]
    floors = Floors(contest.timer, contest.floors, problem)
    alternate([*rivals, *floors.calls, *tegel], contest.rounds, contest.threads)

    outcome.ms = 1e3 * tegel[0].seconds if tegel else None
    outcome.peer_ms = {name: 1e3 * call.seconds for name, call in peers.items()}
    if contest.case.peer is Peer.MEMORY:
        outcome.peer_ms[floors.name] = 1e3 * floors.memory_seconds
    outcome.floor_ms = 1e3 * floors.seconds
    outcome.peak_gflops = floors.operations_per_second / 1e9
    outcome.memory_gbps = floors.bytes / floors.memory_seconds / 1e9
    outcome.idle_share = busy_share(0.1)
    return outcome
