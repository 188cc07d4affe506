"""Prints results as Markdown tables, ready for the docs, and writes them as JSON."""

import json
import math
import platform
import re
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

from .cases import size_text
from .peers.libraries import onednn_version
from .session import Row

Cell = str | int | float | None


def cell_text(cell: Cell) -> str:
    """Floats get three significant digits, and no exponent."""
    if isinstance(cell, float) and cell > 0:
        return f"{cell:.{max(0, 2 - math.floor(math.log10(cell)))}f}"
    return "" if cell is None else str(cell)


def print_table(heads: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    lines = [list(heads), *([cell_text(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print()
    for line in lines:
        cells = (cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        print(f"| {' | '.join(cells)} |")


def ratio(top: float | None, bottom: float | None) -> float | None:
    return top / bottom if top and bottom else None


def speedup(row: Row) -> float | None:
    return ratio(row.peer_ms, row.outcome.ms)


def compile_speedup(row: Row) -> float | None:
    return ratio(row.peer_compile_ms, row.compile_ms)


def print_machine(target: str) -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(
        f"{model[1] if model else platform.machine()}, target {target}; "
        f"Halide {version('halide')}, OpenBLAS {version('scipy-openblas32')}, "
        f"oneDNN {onednn_version()}"
    )


def print_mean(title: str, ratios: Sequence[float | None]) -> None:
    known = [value for value in ratios if value]
    if known:
        mean, least = geometric_mean(known), min(known)
        print(f"{title}: geometric mean {mean:.2f} over {len(known)}, least {least:.2f}")


def print_results(rows: Sequence[Row]) -> None:
    """A table for each thread count. A ratio above 1 is in tegel's favour."""
    for threads in sorted({row.threads for row in rows}):
        group = [row for row in rows if row.threads == threads]
        peak = max(row.outcome.peak_gflops for row in group)
        print(f"\nThreads: {threads}. FMA peak: {peak:.0f} GFLOP/s. Times are in ms.")
        heads = ["Case", "Size", "tegel", "Peer", "Ratio", "Fastest peer", "Floor"]
        print_table(
            [*heads, "Compile", "Peer's", "Ratio"],
            [
                (row.case.name, size_text(row.size), row.outcome.ms, row.peer_ms, speedup(row))
                + (row.peer, row.outcome.floor_ms)
                + (row.compile_ms, row.peer_compile_ms, compile_speedup(row))
                for row in group
            ],
        )
        print()
        print_mean("Image pipelines", [speedup(row) for row in group if row.case.is_image])
        print_mean("All rows", [speedup(row) for row in group])
        print_mean("Compile time", [compile_speedup(row) for row in group])


def print_peers(rows: Sequence[Row]) -> None:
    print_table(
        ["Case", "Size", "Threads", "Peer", "ms", "Search, ms"],
        [
            (row.case.name, size_text(row.size), row.threads, peer, ms, row.search_ms.get(peer))
            for row in rows
            for peer, ms in row.outcome.peer_ms.items()
        ],
    )


def print_notes(rows: Sequence[Row]) -> None:
    cases_by_note: dict[str, dict[str, None]] = {}
    for row in rows:
        for note in row.outcome.notes:
            cases_by_note.setdefault(note, {})[row.case.name] = None
    for note, cases in cases_by_note.items():
        print(f"note: {', '.join(cases)}: {note}")


def write_json(rows: Sequence[Row], file: Path) -> None:
    """Writes `file`, and beside it one with every peer's time, the floors and the notes."""
    records = [
        {
            "case": row.case.name,
            "size": size_text(row.size),
            "threads": row.threads,
            "ms": row.outcome.ms,
            "peer": row.peer,
            "peer_ms": row.peer_ms,
            "compile_ms": row.compile_ms,
            "peer_compile_ms": row.peer_compile_ms,
        }
        for row in rows
    ]
    details = [
        {key: record[key] for key in ("case", "size", "threads")}
        | asdict(row.outcome)
        | {"search_ms": row.search_ms}
        for record, row in zip(records, rows, strict=True)
    ]
    file.write_text(json.dumps(records, indent=1) + "\n")
    file.with_stem(f"{file.stem}-details").write_text(json.dumps(details, indent=1) + "\n")
