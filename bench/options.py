"""The command line of bench/run."""

import argparse
from pathlib import Path

from .cases import CASES, Size
from .peers.halide_compiler import TARGETS
from .places import BUILD
from .studies import KERNEL_STUDIES, PROCESS_STUDIES


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def size(text: str) -> Size:
    return tuple(map(positive, text.split("x")))


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("bench/run", description="Times tegel beside its peers.")
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help=f"by default, all of: {' '.join(CASES)}")
    add("--quick", action="store_true", help="one thread, 3 rounds, no compile times or searches")
    add("--no-search", action="store_true", help="use only the autoschedules already cached")
    add("--threads", type=positive, action="append", help="may be repeated; by default 1 and 2")
    add("--rounds", type=positive, help="turns for each contestant; by default 7")
    add("--size", type=size, action="append", help="in place of the table's, as in 512x512")
    add("--target", choices=TARGETS, default="host", help="holds the peers to it too")
    add("--schedule", type=Path, metavar="FILE", help="in place of schedules/CASE/cpu.sched")
    add(
        "--study",
        choices=[
            *KERNEL_STUDIES,
            *PROCESS_STUDIES,
            "auto",
            "jobs",
            "training",
            "models",
            "steps",
            "neighbours",
        ],
        action="append",
        help="in place of the main table; may be repeated",
    )
    add("--tune-seconds", type=int, default=60, help="for each case of the auto study; 0 for none")
    add("--all-peers", action="store_true", help="also list every peer's time")
    add("--peers-only", action="store_true", help="leave tegel out")
    add("--tegel", type=Path, default=BUILD / "tegel", metavar="PROGRAM")
    add(
        "--against",
        type=Path,
        metavar="PROGRAM",
        help="time another build in place of the peers, and fail if this one is 5%% slower",
    )
    add("--json", type=Path, default=BUILD / "bench.json", metavar="FILE")
    return parser


def parse_options() -> argparse.Namespace:
    parser = make_parser()
    options = parser.parse_intermixed_args()
    for name in options.cases:
        if name not in CASES:
            parser.error(f"there is no case {name}; choose from {' '.join(CASES)}")
    options.cases = [CASES[name] for name in dict.fromkeys(options.cases or CASES)]
    for case in options.cases:
        for given in options.size or ():
            if len(given) != len(case.size_names):
                parser.error(f"a size of {case.name} has the form {'x'.join(case.size_names)}")
    if options.peers_only and options.study:
        parser.error("a study measures tegel, so it cannot be --peers-only")
    if options.against and (options.peers_only or options.study):
        parser.error("--against times two builds of tegel, so it takes no study and no peers")
    if options.against and not options.against.is_file():
        parser.error(f"{options.against} does not exist")
    if not options.peers_only and not options.tegel.is_file():
        parser.error(f"{options.tegel} does not exist; run make first")
    if not options.json.parent.is_dir():
        parser.error(f"there is no folder {options.json.parent} for --json")
    options.threads = options.threads or ([1] if options.quick else [1, 2])
    options.rounds = options.rounds or (3 if options.quick else 7)
    return options
