"""OpenBLAS and oneDNN as contestants, through the shims in native/."""

import re
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from ..calls import Contestant, Convention
from ..cases import Case, Size
from ..places import CACHE, NATIVE, ONEDNN
from ..processes import BenchError, link


def shim(name: str, prefix: Path, library: str) -> Path:
    folder = prefix / "lib"
    if not (folder / library).exists():
        raise BenchError(f"{folder / library} is missing: remove build/bench to install it again")
    flags = ["-isystem", str(prefix / "include"), f"-Wl,-rpath,{folder}"]
    return link(CACHE / f"{name}.so", NATIVE / f"{name}.c", folder / library, *flags)


@cache
def openblas() -> Path:
    prefix = Path(str(distribution("scipy-openblas32").locate_file("scipy_openblas32")))
    return shim("openblas", prefix, "libscipy_openblas.so")


@cache
def onednn() -> Path:
    return shim("onednn", ONEDNN, "libdnnl.so")


def onednn_version() -> str:
    header = ONEDNN / "include" / "oneapi" / "dnnl" / "dnnl_version.h"
    if not header.exists():
        return "missing"
    return ".".join(re.findall(r"DNNL_VERSION_(?:MAJOR|MINOR|PATCH) +(\d+)", header.read_text()))


def contestants(case: Case, size: Size) -> list[Contestant]:
    may_saturate = case.name == "matmul_i8"
    found = [Contestant("oneDNN", onednn(), f"plan_{case.name}", Convention.PLAN, may_saturate)]
    if case.name == "matmul":
        found.append(Contestant("oneDNN sgemm", onednn(), "matmul_gemm"))
        found.append(Contestant("OpenBLAS sgemm", openblas(), "matmul_gemm"))
        if size[0] == 1:
            found.append(Contestant("OpenBLAS sgemv", openblas(), "matmul_gemv"))
    return found
