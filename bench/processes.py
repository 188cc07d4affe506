"""Runs programs, and Python functions in processes of their own.

Thread pools and malloc read their settings as a process starts, and an autoscheduler can crash or
run for ever, so most of the work happens in a fresh process.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


class BenchError(Exception):
    """A fault that costs one measurement, and lets the others go on."""


def run(
    *command: str | Path, environment: Mapping[str, str] | None = None, seconds: float | None = None
) -> str:
    """Returns what the command printed."""
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command, env=environment, timeout=seconds, capture_output=True, text=True, check=False
        )
    except subprocess.TimeoutExpired:
        raise BenchError(f"stopped after {seconds:g} seconds") from None
    except OSError as error:
        raise BenchError(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode != 0:
        complaint = (done.stderr or done.stdout).strip()
        raise BenchError(f"{name} ended with status {done.returncode}:\n{complaint}")
    return done.stdout


def isolated(
    job: Callable[[], Result],
    environment: Mapping[str, str] | None = None,
    seconds: float | None = None,
) -> Result:
    """Returns `job()`, called in a new process. Both the job and its result must pickle."""
    with tempfile.TemporaryDirectory() as folder:
        letter = Path(folder) / "letter"
        letter.write_bytes(pickle.dumps(job))
        run(sys.executable, "-m", "bench.worker", letter, environment=environment, seconds=seconds)
        result: Result | BenchError = pickle.loads(letter.read_bytes())
    if isinstance(result, BenchError):
        raise result
    return result


def link(library: Path, *arguments: str | Path) -> Path:
    """Builds a shared library, which appears whole or not at all."""
    library.parent.mkdir(parents=True, exist_ok=True)
    draft = library.with_suffix(f".{os.getpid()}")
    run("cc", "-O2", "-shared", "-fPIC", "-Wall", "-Wextra", *arguments, "-o", draft)
    return draft.replace(library)
