"""Times each example, with no schedule, beside variants that a user might have written instead.

Prints a line of JSON for each variant. The original's time is scaled by the work that the variant
adds, so a ratio far under 1 is a cliff.
"""

import json
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

import tegel

from .places import ROOT
from .turns import least_ms

PICTURE = {"H": 1080, "W": 1920}
ROWS = {"M": 2048, "N": 1024, "K": 1024}
EXAMPLES = {
    **dict.fromkeys(("blur", "sobel", "unsharp", "harris", "equalize", "iir_blur"), PICTURE),
    **dict.fromkeys(("bilateral_grid", "nl_means"), {"H": 540, "W": 960}),
    **dict.fromkeys(("softmax", "layernorm", "transpose", "row_dot"), ROWS),
    **dict.fromkeys(("matmul", "matmul_i8"), dict.fromkeys("MNK", 512)),
    "conv_layer": {"N": 1, "H": 58, "W": 58, "CI": 64, "CO": 64},
}
INPUT = re.compile(r"^input +(\w+): *(\w+)\[(.*?)\]", re.MULTILINE)
PLANAR = re.compile(r"^(?:input|output) +(\w+): *\w+\[3, H, W\]", re.MULTILINE)
DEFINITION = re.compile(r"^(\w+)\[([\w, ]*)\] *= ", re.MULTILINE)


@dataclass(frozen=True)
class Variant:
    name: str
    source: str
    work: float = 1
    offset: int = 0  # in elements, of each input from a cache line


def with_subscripts(source: str, array: str, rewrite: Callable[[list[str]], str]) -> str:
    """Replaces the brackets after each use of the array, and after its declared type."""
    start = re.search(rf"\b{array}(: *\w+)?\[", source)
    if not start:
        return source
    parts, depth, at = [""], 0, start.end()
    while depth or source[at] != "]":
        depth += (source[at] in "([") - (source[at] in ")]")
        if source[at] == "," and not depth:
            parts.append("")
        else:
            parts[-1] += source[at]
        at += 1
    own = rewrite([with_subscripts(part.strip(), array, rewrite) for part in parts])
    return source[: start.end() - 1] + own + with_subscripts(source[at + 1 :], array, rewrite)


def as_arguments(source: str) -> Iterator[Variant]:
    for const in re.finditer(r"^const (\w+) *= (\d+)", source, re.MULTILINE):
        for kind in ("i32", "index"):
            text = source.replace(const[0], f"param {const[1]}: {kind} = {const[2]}")
            yield Variant(f"{const[1]} as an {kind} param", text)
    yield Variant("index for i32", re.sub(r"(param +\w+: *)i32", r"\1index", source))
    yield Variant("3 as a size", re.sub(r"(input .*[\[ ])3([,\]])", r"\1C\2", source))


def with_layouts(source: str) -> Iterator[Variant]:
    interleaved = source
    for array in PLANAR.findall(source):
        interleaved = with_subscripts(interleaved, array, lambda s: f"[{s[1]}, {s[2]}, {s[0]}]")
    yield Variant("interleaved", interleaved)
    for name, text in (("4 planes", source), ("4 interleaved", interleaved)):
        wider = text.replace("[3, H, W]", "[4, H, W]").replace("[H, W, 3]", "[H, W, 4]")
        if PLANAR.search(source):
            yield Variant(name, wider, 4 / 3)


def with_types(source: str) -> Iterator[Variant]:
    yield Variant("f64 for f32", source.replace("f32", "f64"), 2)
    yield Variant("i32 for 16 bits", re.sub(r"\b[iu]16\(", "i32(", source))
    for pad in ("edge", "reflect", "wrap", "0"):
        yield Variant(f"pad {pad}", re.sub(r"\bpad (edge|reflect)", f"pad {pad}", source))


def in_fewer_lines(source: str) -> Iterator[Variant]:
    """Makes a function of each intermediate that is read in one place."""
    for array, _ in DEFINITION.findall(source):
        if len(re.findall(rf"\b{array}\b", source)) == 2 and f"{array}:" not in source:
            text = with_subscripts(source, array, lambda s: f"({', '.join(s)})")
            yield Variant(
                f"{array} in its reader", re.sub(rf"(?m)^{array}\(", f"fn {array}(", text)
            )


def prepare(variant: Variant, sizes: dict[str, int]) -> Callable[[], object]:
    kernel, inputs = tegel.compile(variant.source, threads=1), []
    random = np.random.default_rng(0)
    for _, element, extents in INPUT.findall(variant.source):
        shape = [{**sizes, "C": 3}.get(name) or int(name) for name in extents.split(", ")]
        values = random.random(shape) * (1 if element[0] == "f" else 127)
        dtype = np.dtype(f"{element[0]}{int(element[1:]) // 8}")
        room = np.empty(values.size * dtype.itemsize + 128, np.uint8)
        start = -room.ctypes.data % 64 + variant.offset * dtype.itemsize
        inputs.append(room[start:][: values.size * dtype.itemsize].view(dtype).reshape(shape))
        inputs[-1][...] = values
    return partial(kernel, *inputs, out=kernel(*inputs))


def main() -> None:
    for example in sys.argv[1:] or EXAMPLES:
        source = re.sub(r" *#.*", "", (ROOT / "examples" / f"{example}.alg").read_text())
        original = prepare(Variant("", source), EXAMPLES[example])
        variants = [Variant("misaligned", source, offset=1)]
        for vary in (as_arguments, with_layouts, with_types, in_fewer_lines):
            variants += [variant for variant in vary(source) if variant.source != source]
        for variant in variants:
            try:
                call = prepare(variant, EXAMPLES[example])
            except tegel.CompileError:
                continue  # no user could have written it
            times = least_ms({"variant": call, "original": original}, 0.1)
            row = {"job": f"{example}, {variant.name}", "ms": times["variant"]}
            row |= {"tool": "The original", "tool_ms": variant.work * times["original"]}
            print(json.dumps({**row, "first_ms": None}), flush=True)


main()
