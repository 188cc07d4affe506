"""Compiles image and tensor kernels, and calls them on NumPy arrays and PyTorch tensors.

blur = tegel.load("blur.alg", "tiled.sched")
out = blur(img)
"""

import importlib
from types import ModuleType

from tegel import _native
from tegel._diagnostics import CompileError, CompileWarning, Diagnostic
from tegel._kernel import Argument, ArrayType, Explanation, Kernel, compile, load

__all__ = [
    "Argument",
    "ArrayType",
    "CompileError",
    "CompileWarning",
    "Diagnostic",
    "Explanation",
    "Kernel",
    "compile",
    "load",
]
__version__ = _native.version()


def __getattr__(name: str) -> ModuleType:
    """A module that needs another library is imported when it is first named."""
    if name not in ("dask", "jax", "torch"):
        raise AttributeError(f"module 'tegel' has no attribute {name!r}")
    return importlib.import_module(f"tegel.{name}")
