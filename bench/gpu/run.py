#!/usr/bin/env python3
"""Checks each GPU case on this machine's card, then times it beside PyTorch.

A case runs with no schedule, and with its gpu.sched if it has one. This runs from the folder that
`make gpu-bundle` builds. It prints a JSON object for each timing, in which a ratio above 1 means
that tegel is the faster, and `of_copy` is the share of a copy's bandwidth that the arguments and
the result alone amount to.
"""

import argparse
import functools
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
BURST_MS = 5
BURSTS = 20

# The sizes to time, and sizes to check at: one set with aligned rows, and one without.
PRODUCTS = ["M=136 N=264 K=200", "M=131 N=67 K=45"]
ROWS = ["M=9 N=4096", "M=7 N=4101"]
IMAGES = ["H=70 W=272", "H=37 W=131"]
DEEP_ROWS = ["M=9 K=4096", "M=7 K=4101"]
CASES = {
    "matmul_f16": (["M=4096 N=4096 K=4096", "M=8192 N=8192 K=8192"], PRODUCTS),
    "attention": (["B=64 M=4096 N=4096 D=128"], ["B=2 M=40 N=136 D=128", "B=2 M=19 N=37 D=21"]),
    "matmul_relu": (["M=4096 N=4096 K=4096"], PRODUCTS),
    "matmul": (["M=4096 N=4096 K=4096"], PRODUCTS),
    "softmax": (["M=16384 N=4096"], ROWS),
    "layernorm": (["M=16384 N=4096"], ROWS),
    "row_dot": (["M=16384 K=16384"], DEEP_ROWS),
    "transpose": (["M=8192 N=8192"], ["M=136 N=264", "M=131 N=67"]),
    "blur": (["H=8192 W=8192"], IMAGES),
    "unsharp": (["H=8192 W=8192"], IMAGES),
    "harris": (["H=8192 W=8192"], IMAGES),
    "causal": (["B=4 S=4096 H=16 D=128"], ["B=2 S=136 H=2 D=128", "B=1 S=37 H=3 D=21"]),
    "decode": (["G=64 R=4 S=8192 D=128"], ["G=2 R=4 S=1024 D=128", "G=3 R=2 S=37 D=21"]),
    "linear_i8": (["M=4096 N=4096 K=4096"], ["M=136 N=264 K=208", "M=131 N=67 K=45"]),
    "batched": (["G=64 M=512 N=512 K=512"], [f"G=2 {sizes}" for sizes in PRODUCTS]),
    "conv": (
        ["B=32 H=56 W=56 CI=128 CO=128"],
        ["B=1 H=5 W=56 CI=64 CO=128", "B=2 H=7 W=19 CI=21 CO=37"],
    ),
    "depthwise": (["B=32 H=112 W=112 C=128"], ["B=2 H=9 W=16 C=128", "B=2 H=7 W=19 C=21"]),
    "gemv": (["N=16384 K=8192"], ["N=9 K=4096", "N=7 K=4101"]),
    "gemv_q4": (["N=28672 B=256"], ["N=16 B=256", "N=7 B=37"]),
    "total": (["N=67108864"], ["N=1048576", "N=100003"]),
    "column_means": (["M=16384 N=4096"], ["M=4096 N=128", "M=4101 N=37"]),
    "swiglu": (["M=8192 N=8192"], ROWS),
    "rmsnorm": (["M=16384 N=4096"], ROWS),
    "cross_entropy": (["M=4096 N=32000"], ROWS),
    "row_argmax": (["M=4096 N=32000"], ROWS),
    "rope": (["T=16384 H=32"], ["T=16 H=32", "T=37 H=3"]),
    "running_sums": (["M=4096 N=16384"], ["M=64 N=4096", "M=37 N=4101"]),
    "histogram": (["H=8192 W=8192"], IMAGES),
    "to_planes": (["H=4320 W=7680"], IMAGES),
    "upsample": (["C=3 H=2160 W=3840"], [f"C=3 {sizes}" for sizes in IMAGES]),
    "gaussian": (["H=8192 W=8192"], IMAGES),
    "wave": (["D=384 H=384 W=384"], [f"D=9 {sizes}" for sizes in IMAGES]),
    "gravity": (["N=16384"], ["N=1024", "N=531"]),
}


def schedules_of(case):
    """The files of each way to run the case, by its name."""
    path = f"schedules/{case}/gpu.sched"
    return {"hand": [path], "none": []} if (HERE / path).exists() else {"none": []}


def tegel(command, case, schedule, sizes, target, *options):
    files = [f"examples/{case}.alg", *schedule]
    words = [HERE / "tegel", command, *files, *sizes.split(), "--target", target, *options]
    done = subprocess.run(words, cwd=HERE, capture_output=True, text=True, check=False)
    if done.returncode:
        print(f"{' '.join(files)} fails with {sizes}:\n{done.stdout}{done.stderr}", file=sys.stderr)
        return None
    return done.stdout


def check(case, target):
    return all(
        tegel("check", case, schedule, sizes, target) is not None
        for schedule in schedules_of(case).values()
        for sizes in CASES[case][1]
    )


def time_peer(torch, function, arguments):
    """The least time for one call, in ms, over bursts as long as those of `tegel bench`."""

    def burst(calls):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        for _ in range(calls):
            function(*arguments)
        end.record()
        end.synchronize()
        return start.elapsed_time(end) / calls

    burst(3)
    calls = 1 + int(BURST_MS / burst(1))
    return min(burst(calls) for _ in range(BURSTS))


@functools.cache
def copy_bytes_per_ms(torch):
    source, target = (torch.zeros(1 << 28, device="cuda") for _ in range(2))
    return 2 * source.nbytes / time_peer(torch, target.copy_, [source])


def bench(case, sizes, target):
    import peers
    import torch

    numbers = {name: int(value) for name, value in (size.split("=") for size in sizes.split())}
    peer, function, arguments = getattr(peers, case)(**numbers)
    theirs = time_peer(torch, function, arguments)
    moved = sum(array.nbytes for array in (*arguments, function(*arguments)))
    del arguments
    torch.cuda.empty_cache()
    for name, schedule in schedules_of(case).items():
        printed = tegel("bench", case, schedule, sizes, target, "--json")
        if printed is None:
            return False
        ours = json.loads(printed)["min_ms"]
        row = {"case": case, "schedule": name, "size": sizes, "card": torch.cuda.get_device_name()}
        row |= {"ms": ours, "peer": peer, "peer_ms": round(theirs, 5)}
        row["ratio"] = round(theirs / ours, 3)
        row["of_copy"] = round(moved / ours / copy_bytes_per_ms(torch), 3)
        print(json.dumps(row), flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--target", default="cuda", help="with sim, there are only the checks")
    parser.add_argument("--check", action="store_true", help="takes no timings")
    options = parser.parse_args()
    for case in set(options.cases) - set(CASES):
        parser.error(f"there is no case called {case}")

    cases = options.cases or list(CASES)
    with ThreadPoolExecutor(min(8, os.cpu_count())) as pool:
        verdicts = list(pool.map(lambda case: check(case, options.target), cases))
    for case, right in zip(cases, verdicts, strict=True):
        print(f"{case}: {'right' if right else 'FAILED'}", file=sys.stderr)
    if not options.check and not options.target.startswith("sim"):
        verdicts = [
            right and all(bench(case, sizes, options.target) for sizes in CASES[case][0])
            for case, right in zip(cases, verdicts, strict=True)
        ]
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
