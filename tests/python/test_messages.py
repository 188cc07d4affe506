"""A bad call gets one message from the command, from Python and from a generated library."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest

import tegel

TEGEL = Path(tegel.__file__).parents[1] / "bin/tegel"
TEXT = """\
param  which: u8
input  a: f32[N]  # "quoted" \\ 100% ??/ */ @name@ é
input  b: f32[N]
output c: f32[N - [2, 3][which]]
require N < 9
c[i] = a[i] + b[i] + f32(which)
"""


def ones(*shape, dtype="f4"):
    return np.ones(shape, dtype)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("messages")
    (folder / "add.alg").write_text(TEXT)
    subprocess.run([TEGEL, "compile", "add.alg", "-o", "add.so"], cwd=folder, check=True)
    return folder


def from_command(folder, which, a, b):
    np.save(folder / "a.npy", a)
    np.save(folder / "b.npy", b)
    command = [TEGEL, "run", "add.alg", f"which={which}", "a=a.npy", "b=b.npy"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stderr


def from_python(which, a, b):
    with pytest.raises((TypeError, ValueError)) as caught:
        tegel.compile(TEXT, name="add")(a, b, which=which)
    return str(caught.value) + "\n"


def from_library(folder, which, *inputs):
    library = ctypes.CDLL(folder / "add.so")
    library.add_error.restype = ctypes.c_char_p
    address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    capsules = [array.__dlpack__() for array in (*inputs, ones(2))]
    tensors = [ctypes.c_void_p(address(capsule, b"dltensor")) for capsule in capsules]
    assert library.add_dlpack(ctypes.c_uint8(which), *tensors, None)
    return library.add_error().decode()


@pytest.mark.parametrize(
    "which, a, b, start",
    [
        (0, ones(4, dtype="f8"), ones(4), "2:8: error: a holds f64, but must hold f32"),
        (0, ones(4), ones(4, 1), "3:8: error: b has 2 dimensions, but must have 1"),
        (0, ones(4), ones(5), "3:8: error: b has the shape [5], but must have [4], since N is 4"),
        (0, ones(1), ones(1), "4:8: error: dimension 0 of c would have the negative extent -1"),
        (0, ones(9), ones(5), "5:9: error: this requirement is not met: N is 9"),
        (2, ones(4), ones(4), "4:8: error: this subscripts a list out of range: which is 2"),
        (256, ones(4), ones(4), "1:8: error: the param which is u8, which cannot hold 256"),
    ],
)
def test_one_message(folder, which, a, b, start):
    message = from_python(which, a, b).partition("help: convert it")[0]
    first, line, *_ = message.splitlines()
    assert first == "add.alg:" + start
    assert line.endswith(TEXT.splitlines()[int(start.partition(":")[0]) - 1])
    assert from_command(folder, which, a, b).startswith(message)
    if which < 256:
        assert from_library(folder, which, a, b) == message
