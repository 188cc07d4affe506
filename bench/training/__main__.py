"""Checks and times the named layers, or all, and prints a line of JSON for each."""

import json
import sys
import time
from functools import partial

import torch

import tegel

from ..places import ROOT
from ..turns import least_ms
from .layers import LAYERS


def step(layer, inputs, seed):
    out = layer(*inputs)
    return out, *torch.autograd.grad(out, [each for each in inputs if each.requires_grad], seed)


def measure(path, layer, *inputs):
    inputs = [each.clone().requires_grad_(each.is_floating_point()) for each in inputs]
    seed = torch.randn_like(layer(*inputs))
    start = time.perf_counter()
    op = tegel.torch.op(tegel.load(ROOT / path, threads=1))
    results = step(op, inputs, seed)
    first_ms = 1e3 * (time.perf_counter() - start)
    layers = {"tegel": op, "PyTorch": layer, "torch.compile": torch.compile(layer)}
    for tool in "PyTorch", "torch.compile":
        for got, wanted in zip(results, step(layers[tool], inputs, seed), strict=True):
            if not (got - wanted).abs().max() <= 1e-3 * wanted.abs().max():
                return {"error": f"the result differs from {tool}'s"}
    times = least_ms({tool: partial(step, each, inputs, seed) for tool, each in layers.items()}, 1)
    ms, tool = times.pop("tegel"), min(times, key=times.get)
    return {"ms": ms, "tool": tool, "tool_ms": times[tool], "first_ms": first_ms}


if __name__ == "__main__":
    torch.set_num_threads(1)
    for make in LAYERS:
        if make.__name__ in sys.argv[1:] or not sys.argv[1:]:
            torch.manual_seed(0)
            print(json.dumps({"job": make.__name__, **measure(*make())}), flush=True)
