"""Calls for a card, against the mock of the driver, which logs its launches and runs nothing."""

import os
import subprocess
import sys

import pytest
from support import ROOT

# Stands in for PyTorch. A tensor is a NumPy array whose DLPack capsule claims to be on a card.
TORCH = """
import ctypes, types
import numpy

float32 = numpy.float32
cuda = types.SimpleNamespace(current_stream=lambda device: types.SimpleNamespace(cuda_stream=7))

class Tensor:
    requires_grad, is_cuda, device = False, True, "cuda:0"
    def is_neg(self): return False

def empty(shape, dtype, device):
    assert device == "cuda:0"
    tensor = Tensor()
    tensor.held = numpy.empty(shape, dtype)
    return tensor

def to_dlpack(tensor):
    capsule = tensor.held.__dlpack__()
    address = ctypes.pythonapi.PyCapsule_GetPointer
    address.restype, address.argtypes = ctypes.c_size_t, [ctypes.py_object, ctypes.c_char_p]
    ctypes.c_int32.from_address(address(capsule, b"dltensor") + 8).value = 2
    return capsule
"""
COMPILE = """
import tegel
double = tegel.compile("input a: f32[N]\\noutput b: f32[N]\\nb[i] = 2 * a[i]", target="cuda")
"""


@pytest.fixture
def on_mock(tmp_path):
    mock = ROOT / "tests/cli/mock_driver.c.in"
    command = ["cc", "-shared", "-fPIC", "-x", "c", mock, "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(command, check=True)
    (tmp_path / "torch.py").write_text(TORCH)

    def run(script, **settings):
        folders = dict.fromkeys(("LD_LIBRARY_PATH", "TMP", "TEGEL_CACHE"), str(tmp_path))
        command = [sys.executable, "-c", script]
        subprocess.run(command, cwd=tmp_path, env=os.environ | folders | settings, check=True)

    return run


def test_a_tensor_runs_on_the_current_stream_with_no_copy_and_no_wait(on_mock, tmp_path):
    call = """
import torch
result = double(torch.empty(64, torch.float32, "cuda:0"))
assert type(result) is torch.Tensor and result.held.shape == (64,)
"""
    on_mock(COMPILE + call)
    calls = (tmp_path / "calls").read_text()
    assert calls.count("cuLaunchKernel") == calls.count("on a stream") == 1
    assert "cuMemcpy" not in calls and "cuStreamSynchronize" not in calls


def test_cached_code_is_not_used_on_a_card_with_less_shared_memory(on_mock, tmp_path):
    on_mock(COMPILE, CARD="80", SHARED="166912")
    (entry,) = tmp_path.glob("*.kernel")
    inode = entry.stat().st_ino
    on_mock(COMPILE, CARD="80", SHARED="166912")
    assert entry.stat().st_ino == inode
    on_mock(COMPILE, CARD="89", SHARED="101376")
    assert entry.stat().st_ino != inode
