"""Compiles image and tensor kernels, and calls them on NumPy arrays and PyTorch tensors.

blur = tegel.load("blur.alg", "tiled.sched")
out = blur(img)
"""

from tegel import _native
from tegel._diagnostics import CompileError, CompileWarning, Diagnostic
from tegel._kernel import Argument, Explanation, Kernel, compile, load

__all__ = [
    "Argument",
    "CompileError",
    "CompileWarning",
    "Diagnostic",
    "Explanation",
    "Kernel",
    "compile",
    "load",
]
__version__ = _native.version()
