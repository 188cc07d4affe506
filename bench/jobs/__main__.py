"""Checks and times the named jobs, or all, and prints a line of JSON for each."""

import importlib
import json
import sys
import time
from pathlib import Path

import numpy as np

import tegel

from ..turns import least_ms
from . import FIELDS
from .job import Job, agrees

HERE = Path(__file__).parent


def as_tuple(result):
    return tuple(result) if isinstance(result, tuple) else (result,)


def prepare(name: str, job: Job):
    """Gives the contestants, and the time that tegel took to give its first result."""
    start = time.perf_counter()
    kernel = tegel.load(HERE / f"{name}.alg", threads=1)
    outputs = as_tuple(kernel(**job.arguments))
    first_ms = 1e3 * (time.perf_counter() - start)
    for tool, peer in job.peers.items():
        if not all(agrees(job, *pair) for pair in zip(outputs, as_tuple(peer()), strict=True)):
            raise ValueError(f"the result differs from {tool}'s")
    return {"tegel": lambda: kernel(**job.arguments, out=outputs), **job.peers}, first_ms


def main() -> None:
    modules = [importlib.import_module(f"{__package__}.{field}") for field in FIELDS]
    for name in sys.argv[1:] or sorted(path.stem for path in HERE.glob("*.alg")):
        make = next(getattr(module, name) for module in modules if hasattr(module, name))
        try:
            contestants, first_ms = prepare(name, make(np.random.default_rng(0)))
        except (ValueError, tegel.CompileError) as error:
            print(json.dumps({"job": name, "error": str(error)}), flush=True)
            continue
        times = least_ms(contestants)
        ms, tool = times.pop("tegel"), min(times, key=times.get)
        row = {"job": name, "ms": ms, "tool": tool, "tool_ms": times[tool], "first_ms": first_ms}
        print(json.dumps(row), flush=True)


main()
