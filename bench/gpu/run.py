#!/usr/bin/env python3
"""Checks each GPU schedule on this machine's card, then times it beside PyTorch.

This runs from the folder that `make gpu-bundle` builds. It prints a JSON object for each timing,
in which a ratio above 1 means that tegel is the faster.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
BURST_MS = 5
BURSTS = 20

# The sizes to time, and sizes to check at: one set with aligned rows, and one without.
PRODUCTS = ["M=136 N=264 K=200", "M=131 N=67 K=45"]
ROWS = ["M=9 N=4096", "M=7 N=4101"]
IMAGES = ["H=70 W=272", "H=37 W=131"]
CASES = {
    "matmul_f16": (["M=4096 N=4096 K=4096", "M=8192 N=8192 K=8192"], PRODUCTS),
    "matmul_relu": (["M=4096 N=4096 K=4096"], PRODUCTS),
    "matmul": (["M=4096 N=4096 K=4096"], PRODUCTS),
    "softmax": (["M=16384 N=4096"], ROWS),
    "layernorm": (["M=16384 N=4096"], ROWS),
    "row_dot": (["M=16384 K=16384"], ["M=9 K=4096", "M=7 K=4101"]),
    "transpose": (["M=8192 N=8192"], ["M=136 N=264", "M=131 N=67"]),
    "blur": (["H=8192 W=8192"], IMAGES),
    "unsharp": (["H=8192 W=8192"], IMAGES),
    "harris": (["H=8192 W=8192"], IMAGES),
    "attention": (["B=64 M=4096 N=4096 D=128"], ["B=2 M=40 N=136 D=128", "B=2 M=19 N=37 D=21"]),
}


def tegel(command, case, sizes, target, *options):
    files = [f"examples/{case}.alg", f"schedules/{case}/gpu.sched"]
    words = [HERE / "tegel", command, *files, *sizes.split(), "--target", target, *options]
    done = subprocess.run(words, cwd=HERE, capture_output=True, text=True, check=False)
    if done.returncode:
        print(f"{case} fails with {sizes}:\n{done.stdout}{done.stderr}", file=sys.stderr)
        return None
    return done.stdout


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


def bench(case, sizes, target):
    import peers
    import torch

    printed = tegel("bench", case, sizes, target, "--json")
    if printed is None:
        return False
    ours = json.loads(printed)
    numbers = {name: int(value) for name, value in (size.split("=") for size in sizes.split())}
    peer, function, arguments = getattr(peers, case)(**numbers)
    theirs = time_peer(torch, function, arguments)
    row = {"case": case, "size": sizes, "card": torch.cuda.get_device_name(), "ms": ours["min_ms"]}
    row |= {"peer": peer, "peer_ms": round(theirs, 5), "ratio": round(theirs / row["ms"], 3)}
    print(json.dumps(row), flush=True)
    del arguments
    torch.cuda.empty_cache()
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--target", default="cuda", help="with sim, there are only the checks")
    parser.add_argument("--check", action="store_true", help="takes no timings")
    options = parser.parse_args()
    for case in set(options.cases) - set(CASES):
        parser.error(f"there is no case called {case}")

    failed = False
    for case in options.cases or CASES:
        timed, checked = CASES[case]
        right = all(tegel("check", case, sizes, options.target) is not None for sizes in checked)
        print(f"{case}: {'right' if right else 'FAILED'}", file=sys.stderr)
        if right and not options.check and not options.target.startswith("sim"):
            right = all(bench(case, sizes, options.target) for sizes in timed)
        failed |= not right
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
