"""Machine code kept on disk between processes.

A key only says where to look. libtegel checks what is found there against everything that the code
depends on, and ignores it if it is stale or damaged. A cache that cannot be used is no error.
"""

import contextlib
import functools
import hashlib
import os
import re
from pathlib import Path

from tegel import _native

MOST_BYTES = 256 << 20
_OURS = re.compile(r"[0-9a-f]{64}\.kernel(\.\w+)?")


@functools.cache
def _machine() -> str:
    """Keeps apart the entries of machines and installations that share a folder."""
    processor = []
    with contextlib.suppress(OSError), open("/proc/cpuinfo") as lines:
        first = lines.read(8192).partition("\n\n")[0]
        processor = re.findall(r"^(?:model name|flags|Features|CPU part).*", first, re.MULTILINE)
    return repr((processor, _native.__file__))


def locate(request: object) -> Path | None:
    """Where the request's entry belongs; None if the cache is turned off."""
    folder = os.environ.get("TEGEL_CACHE")
    if folder is None:
        base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        folder = os.path.join(base, "tegel") if os.path.isabs(base) else ""
    key = hashlib.sha256(ascii((_machine(), request)).encode()).hexdigest()
    return Path(folder, key + ".kernel").absolute() if folder else None


def read(entry: Path | None) -> bytes:
    """An entry is run, so one that someone else could have written is passed over."""
    if entry is None:
        return b""
    with contextlib.suppress(OSError), open(entry, "rb") as file:
        status = os.fstat(file.fileno())
        if status.st_uid == os.geteuid() and not status.st_mode & 0o022:
            with contextlib.suppress(OSError):
                os.utime(file.fileno())
            return file.read(MOST_BYTES)
    return b""


def write(entry: Path | None, code: bytes) -> None:
    """By renaming, so that a reader sees one writer's entry whole."""
    if entry is None or not code:
        return
    with contextlib.suppress(OSError):
        entry.parent.mkdir(0o700, parents=True, exist_ok=True)
        draft = f"{entry}.{os.urandom(8).hex()}"  # tempfile has a lock that a fork may copy held
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            with open(descriptor, "wb") as file:
                file.write(code)
            os.replace(draft, entry)
        except BaseException:
            os.unlink(draft)
            raise
        _prune(entry.parent)


def _prune(folder: Path) -> None:
    """Drops the entries that were used longest ago, until the rest fit."""
    entries = []
    for path in folder.iterdir():
        with contextlib.suppress(OSError):
            if _OURS.fullmatch(path.name):
                status = path.stat()
                entries.append((status.st_mtime_ns, status.st_size, path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        total += size
        if total > MOST_BYTES:
            path.unlink(missing_ok=True)
