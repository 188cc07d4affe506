"""tegel's side: an example under its tuned schedule, compiled as a user would compile it."""

import json
from dataclasses import dataclass
from pathlib import Path
from string import Template

from .calls import Contestant
from .cases import Case, Size
from .places import NATIVE, ROOT
from .problems import Array
from .processes import BenchError, link, run


def c_argument(array: Array, place: int) -> str:
    if array.ndim:
        return f"arguments[{place}]"
    c_type = {"float32": "float", "float64": "double"}.get(array.dtype.name, f"{array.dtype}_t")
    return f"*({c_type} *)arguments[{place}]"


@dataclass(frozen=True)
class Compiler:
    program: Path
    target: str
    schedule: Path | None  # in place of each case's tuned one
    scratch: Path

    def command(self, verb: str, case: Case) -> list[str | Path]:
        algorithm = ROOT / "examples" / f"{case.name}.alg"
        schedule = self.schedule or ROOT / "schedules" / case.name / "cpu.sched"
        return [self.program, verb, algorithm, schedule, "--target", self.target]

    def contestant(self, case: Case) -> Contestant:
        kernel = self.scratch / f"{case.name}.so"
        run(*self.command("compile", case), "-o", kernel)

        problem = case.problem(case.tiny)
        arrays = [*problem.inputs, *problem.outputs]
        arguments = [c_argument(array, place) for place, array in enumerate(arrays)]
        arguments += [f"*(int64_t *)arguments[{len(arrays) + n}]" for n in range(len(case.tiny))]
        template = Template((NATIVE / "adapter.c.in").read_text())
        adapter = self.scratch / f"{case.name}_adapter.c"
        adapter.write_text(template.substitute(name=case.name, arguments=", ".join(arguments)))
        flags = ("-Werror=int-conversion", f"-Wl,-rpath,{self.scratch}")
        library = link(adapter.with_suffix(".so"), adapter, kernel, *flags)
        return Contestant("tegel", library, "call_kernel")

    def compile_ms(self, case: Case, size: Size, repeats: int) -> float:
        """For the shape class of that size."""
        command = [*self.command("bench", case), *case.bindings(size), "--json", "--seconds=0.01"]
        try:
            return min(float(json.loads(run(*command))["compile_ms"]) for _ in range(repeats))
        except (ValueError, KeyError) as error:
            raise BenchError(f"tegel bench --json gave no compile_ms: {error}") from None
