"""The studies of tegel from Python, beside the usual tool: such as jobs, models and steps."""

import json
import sys
from statistics import geometric_mean

from .places import BUILD, CACHE, ROOT
from .processes import run
from .report import print_table

# One thread for every library, no code from an earlier run, and no page faults for temporaries.
SETTINGS = (
    *(f"{name}_NUM_THREADS=1" for name in ("OMP", "OPENBLAS", "MKL")),
    "OPENCV_FOR_THREADS_NUM=1",
    "TEGEL_CACHE=",
    "MALLOC_MMAP_MAX_=0",
    "MALLOC_TRIM_THRESHOLD_=4000000000",
    f"NUMBA_CACHE_DIR={CACHE / 'numba'}",
    f"PYTHONPATH={BUILD / 'python'}:{ROOT}",
)


def everyday(study: str) -> list[str]:
    """Prints a row for each job, and their mean. Returns what could not be measured."""
    if not (BUILD / "python" / "tegel").is_dir():
        return [f"{study}: the Python package is not built; run make python first"]
    lines = run("env", *SETTINGS, sys.executable, "-m", f"bench.{study}").splitlines()
    rows = [json.loads(line) for line in lines]
    timed = [row for row in rows if "ms" in row]
    ratios = [row["tool_ms"] / row["ms"] for row in timed]
    print_table(
        ["Job", "Usual tool", "Its ms", "tegel, ms", "Times as fast", "First call, ms"],
        [
            (row["job"], row["tool"], row["tool_ms"], row["ms"], ratio, row["first_ms"])
            for row, ratio in zip(timed, ratios, strict=True)
        ],
    )
    if ratios:
        print(f"Geometric mean {geometric_mean(ratios):.2f}, least {min(ratios):.2f}")
    for row in rows:
        if "note" in row:
            print(row["note"])
    return [f"{row['job']}: {row['error']}" for row in rows if "error" in row]
