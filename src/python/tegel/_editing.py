"""What there is to say about one file in an editor, apart from how the protocol says it."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from tegel import _diagnostics, _native
from tegel._diagnostics import Diagnostic
from tegel._kernel import Request

Reader = Callable[[Path], str]

# The names in a match's one group are bound there. These work on a line that does not parse.
_ALGORITHM_BINDERS = (
    r"^fn\s+\w+(\([^)]*)|\blet\s+([^=]*)|(\w+)\s+in\b"
    r"|^[\w@.]+(\[[\w, ]*\])(?=[^=]*=)"  # pure variables
    r"|^\s+(\w+\[[\w, ]*\])\s*=(?!=)|^\s+(?:output|array)\s+(\w+)"  # arrays in a body
)
_SCHEDULE_BINDERS = r"^\s*([^=]*?)\s*=(?!=)|\bsequence\s+([^)]*)|\bfor\s+(\S+)\s+in\b"


class Name(NamedTuple):
    name: str
    kind: str
    detail: str
    path: str  # empty if it is built in
    line: int  # from 1, like the column
    column: int
    text: str  # of that line


class Fix(NamedTuple):
    title: str
    line: int  # from 1
    start: int  # columns from 0
    end: int
    text: str


class Finding(NamedTuple):
    remarks: list[Diagnostic]  # an error or warning in the file, then its notes and help
    is_advice: bool
    fix: Fix | None


class Analysis(NamedTuple):
    findings: list[Finding]
    names: dict[str, Name]  # the algorithm's; none if it does not parse
    transforms: dict[str, str]


def split_lines(text: str) -> list[str]:
    return re.split(r"\r\n|\r|\n", text)


def marked_width(remark: Diagnostic) -> int:
    return max(1, remark.rendered.rstrip().rpartition("\n")[2].count("^"))


def setting(text: str, name: str) -> str:
    """What a comment such as `# target: cuda:sm_80` says."""
    found = re.search(rf"^\ufeff?\s*#\s*{name}:(.*)", text, re.MULTILINE)
    return found[1].strip() if found else ""


def find_algorithm(path: Path, text: str) -> Path | None:
    if named := setting(text, "algorithm"):
        return Path(os.path.normpath(path.parent / named))
    beside = list(path.parent.glob("*.alg"))
    by_layout = path.parent.parent.parent / "examples" / f"{path.parent.name}.alg"
    likely = [path.with_suffix(".alg"), by_layout, *(beside if len(beside) == 1 else [])]
    return next((each for each in likely if each.is_file()), None)


def _compile(algorithm: tuple[Path, str], schedule: tuple[Path, str] | None = None) -> Any:
    script = schedule[1] if schedule else ""
    is_for_gpu = schedule and schedule[0].stem.startswith("gpu")
    request = Request(
        os.fsencode(algorithm[0]),
        algorithm[1].encode(errors="replace").replace(b"\0", b"\1"),
        os.fsencode(schedule[0]) if schedule else None,
        script.encode(errors="replace").replace(b"\0", b"\1") if schedule else None,
        None,
        setting(script, "target") or ("cuda:sm_90a" if is_for_gpu else "host"),
        (),
        False,
    )
    return _native.compile(*request, b"")


def _grouped(remarks: list[Diagnostic], path: Path) -> list[list[Diagnostic]]:
    """One that lies in another file is shown at its note in this one, or else at the top."""
    groups: list[list[Diagnostic]] = []
    for remark in remarks:
        if remark.severity in ("error", "warning"):
            groups.append([])
        groups[-1].append(remark)
    for group in groups:
        if group[0].path != str(path):
            top = Diagnostic("", "", str(path), 1, 1, "")
            place = next((each for each in group if each.path == str(path)), top)
            own = place._replace(severity=group[0].severity, message=group[0].message)
            group[:1] = [own, group[0]._replace(severity="note", message="it is here")]
    return groups


def _find_fix(group: list[Diagnostic], lines: list[str]) -> Fix | None:
    first, help = group[0], "".join(each.message for each in group if each.severity == "help")
    line, start = lines[min(first.line, len(lines)) - 1], first.column - 1
    if (found := re.fullmatch(r"did you mean (%?[\w@.]+)\?", help)) and (
        word := re.match(r"%?[\w@]+", line[start:])
    ):
        return Fix(f"Write {found[1]}", first.line, start, start + word.end(), found[1])
    if found := re.search(r"^(vectorize .*)|try `([^`]*)`", help):
        command = found[1] or found[2]
        text = "\n" * bool(lines[-1]) + command + "\n"
        return Fix(f"Add `{command}`", len(lines), len(lines[-1]), len(lines[-1]), text)
    if (found := re.search(r"has (\w+) = (\d+); make that a multiple of (\d+)", help)) and (
        size := re.search(rf"\b{found[1]}\s*=\s*({found[2]})\b", line)
    ):
        whole = str(-(-int(found[2]) // int(found[3])) * int(found[3]))
        return Fix(f"Make {found[1]} {whole}", first.line, *size.span(1), whole)
    return None


def _errors(handle: Any) -> list[Diagnostic]:
    try:
        return list(_diagnostics.collect(handle))
    except _diagnostics.CompileError as error:
        return list(error.diagnostics)


def _outline(handle: Any) -> tuple[list[Diagnostic], dict[str, Name], dict[str, str]]:
    outline = json.loads(_native.text(handle, "outline"))
    names = {each["name"]: Name(**each) for each in reversed(outline["names"])}
    return _diagnostics.parse(outline["faults"]), names, outline["transforms"]


def _analyse_algorithm(path: Path, text: str) -> Analysis:
    handle = _compile((path, text))
    faults, names, transforms = _outline(handle)
    groups = _grouped(_errors(handle), path)
    if not re.search(r"^\ufeff?(input|param|array)\b", text, re.MULTILINE):  # a file to import
        groups = [group for group in groups if group[0].message != "the algorithm has no output"]
    places = {group[0][2:5] for group in groups}
    groups += [group for group in _grouped(faults, path) if group[0][2:5] not in places]
    lines = split_lines(text)
    return Analysis(
        [Finding(each, False, _find_fix(each, lines)) for each in groups], names, transforms
    )


def _advise(algorithm: tuple[Path, str], path: Path, text: str, handle: Any) -> list[Finding]:
    sizes = tuple(word.encode() for word in setting(text, "sizes").split())
    try:
        report = _native.explain(handle, sizes, False)
    except ValueError as error:
        why = str(error).removeprefix("tegel: error: ")
        report = (
            f"tegel: warning: there is no advice: {why.splitlines()[0]}\n"
            "help: give a call's sizes and params in a comment: `# sizes: H=480 W=640`"
        )
    findings, lines = [], split_lines(text)
    for group in _grouped(_diagnostics.parse(report), path):
        if fix := _find_fix(group, lines):  # which is offered only if the schedule takes it
            edited, line = lines.copy(), lines[fix.line - 1]
            edited[fix.line - 1] = line[: fix.start] + fix.text + line[fix.end :]
            remarks = _errors(_compile(algorithm, (path, "\n".join(edited))))
            fix = None if any(each.severity == "error" for each in remarks) else fix
        findings.append(Finding(group, True, fix))
    return findings


def _analyse_schedule(path: Path, text: str, read: Reader) -> Analysis:
    found = find_algorithm(path, text)
    try:
        algorithm = (found, read(found)) if found else None
    except OSError:
        algorithm = None
    if not algorithm:
        problem = f"cannot read {found}" if found else "no algorithm was found for this schedule"
        remarks = _diagnostics.parse(
            f"tegel: warning: {problem}\nhelp: name it in a comment: `# algorithm: blur.alg`"
        )
        transforms = _outline(_compile((path, "")))[2]
        return Analysis([Finding(_grouped(remarks, path)[0], True, None)], {}, transforms)
    handle = _compile(algorithm, (path, text))
    lines, groups = split_lines(text), _grouped(_errors(handle), path)
    findings = [Finding(group, False, _find_fix(group, lines)) for group in groups]
    if not any(group[0].severity == "error" for group in groups):
        findings += _advise(algorithm, path, text, handle)
    return Analysis(findings, *_outline(handle)[1:])


def analyse(path: Path, read: Reader) -> Analysis:
    text = read(path)
    return (
        _analyse_schedule(path, text, read)
        if path.suffix == ".sched"
        else _analyse_algorithm(path, text)
    )


def local_names(path: Path, text: str, line: int) -> dict[str, Name]:
    """The names that a schedule has made by a line, or that a statement there binds."""
    lines = [each.partition("#")[0] for each in split_lines(text)]
    if path.suffix == ".sched":
        first, binders = 0, _SCHEDULE_BINDERS
    else:
        first = max(
            (n for n in range(min(line, len(lines))) if re.match(r"\w", lines[n])), default=0
        )
        binders = _ALGORITHM_BINDERS
    names = {}
    for number, code in enumerate(lines[first:line], first + 1):
        for found in re.finditer(binders, code):
            group = next(n for n in range(1, len(found.groups()) + 1) if found[n] is not None)
            if path.suffix == ".sched" and found[group].count("[") != found[group].count("]"):
                continue
            for word in re.finditer(r"%?[A-Za-z_]\w*", found[group]):
                column = found.start(group) + word.start() + 1
                names[word[0]] = Name(word[0], "local", "", str(path), number, column, code)
    return {name: each for name, each in names.items() if name not in ("param", "let")}
