"""Schedules and compiles a Halide pipeline. Callers run these functions in their own processes."""

import os
import resource
import tempfile
import time
from importlib import import_module
from pathlib import Path

import halide as hl

from ..cases import Case
from ..pipelines.design import Design, x

ENTRY = "pipeline"
TARGETS = {"host": "host", "x86-64-v3": "x86-64-linux-sse41-avx-avx2-f16c-fma"}


def target_named(name: str) -> hl.Target:
    """Without the runtime, which is compiled once, and so is no part of a compile time."""
    return hl.Target(f"{TARGETS[name]}-no_runtime-no_bounds_query")


def design_of(case: Case, target: hl.Target) -> Design:
    design: Design = import_module(f"bench.pipelines.{case.name}").define(target)
    images = [argument for argument in design.arguments if isinstance(argument, hl.ImageParam)]
    for buffer in (*images, *(output.output_buffer() for output in design.outputs)):
        for axis in range(buffer.dimensions()):
            buffer.dim(axis).set_min(0)
    return design


def give_estimates(design: Design, case: Case) -> None:
    problem = case.problem(case.sizes[0])
    arrays = (*problem.inputs, *problem.outputs)
    for argument, array in zip((*design.arguments, *design.outputs), arrays, strict=True):
        if array.ndim:
            argument.set_estimates([hl.Range(0, extent) for extent in reversed(array.shape)])
        else:
            argument.set_estimate(array.item())


def search(pipeline: hl.Pipeline, target: hl.Target, autoscheduler: str, cores: int) -> float:
    """Applies an autoscheduler, and returns the milliseconds that it took."""
    # Adams2019 can want more than 12 GB. Better that it fails than that the machine does.
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4
    hard_limit = resource.getrlimit(resource.RLIMIT_AS)[1]
    if hard_limit == resource.RLIM_INFINITY or memory < hard_limit:
        resource.setrlimit(resource.RLIMIT_AS, (memory, hard_limit))
    plugin = f"libautoschedule_{autoscheduler.lower()}.so"
    hl.load_plugin(str(next(Path(hl.install_dir()).glob(f"lib*/{plugin}"))))
    settings = hl.AutoschedulerParams(autoscheduler, {"parallelism": str(cores)})
    start = time.perf_counter()
    pipeline.apply_autoscheduler(target, settings)
    return 1e3 * (time.perf_counter() - start)


def build(case: Case, target_name: str, schedule: str, cores: int, folder: Path) -> float | None:
    """Writes the object file and the scheduled pipeline. Returns the time of any search."""
    target = target_named(target_name)
    design = design_of(case, target)
    pipeline = hl.Pipeline(design.outputs)
    search_ms = None
    if schedule in design.schedules:
        design.schedules[schedule]()
    else:
        give_estimates(design, case)
        search_ms = search(pipeline, target, schedule, cores)
    hl.serialize_pipeline(pipeline, str(folder / "pipeline.hlpipe"))
    pipeline.compile_to_object(str(folder / "pipeline.o"), design.arguments, ENTRY, target)
    return search_ms


def time_compile(target_name: str, folder: Path, repeats: int) -> float:
    """The least milliseconds from the scheduled pipeline to machine code, with LLVM started."""
    target = target_named(target_name)

    def time_once(pipeline: hl.Pipeline) -> float:
        arguments = pipeline.infer_arguments()
        with tempfile.NamedTemporaryFile(suffix=".o") as file:
            start = time.perf_counter()
            pipeline.compile_to_object(file.name, arguments, ENTRY, target)
            return 1e3 * (time.perf_counter() - start)

    warm_up = hl.Func("warm_up")
    warm_up[x] = x
    time_once(hl.Pipeline(warm_up))
    saved = str(folder / "pipeline.hlpipe")
    return min(time_once(hl.deserialize_pipeline(saved)) for _ in range(repeats))


def build_runtime(target_name: str, file: Path) -> None:
    hl.compile_standalone_runtime(str(file), hl.Target(TARGETS[target_name]))
