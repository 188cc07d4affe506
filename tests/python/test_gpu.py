"""Calls for a card, against the mock of the driver, which logs its launches and runs nothing."""

import os
import subprocess
import sys

import pytest
from support import ROOT

# Stands in for PyTorch. A tensor is a NumPy array whose DLPack capsule claims to be on a card.
TORCH = """
import ctypes
from types import SimpleNamespace as Fields
from unittest.mock import MagicMock
import numpy

float32 = numpy.float32
nn, _C, autograd = Fields(Parameter=None), MagicMock(), MagicMock()
for keys in _C.DispatchKeySet, _C._dispatch_keys, _C._dispatch_tls_local_include_set:
    keys().raw_repr.return_value = 0
_C._cuda_getCurrentRawStream.return_value = 7
autograd.forward_ad._current_level = -1

class Tensor:
    requires_grad, is_cuda = False, True
    def get_device(self):
        return self.device

def empty(shape, dtype, device):
    tensor = Tensor()
    tensor.held, tensor.device = numpy.empty(shape, dtype), device
    return tensor

def to_dlpack(tensor):
    capsule = tensor.held.__dlpack__()
    address = ctypes.pythonapi.PyCapsule_GetPointer
    address.restype, address.argtypes = ctypes.c_size_t, [ctypes.py_object, ctypes.c_char_p]
    (ctypes.c_int32 * 2).from_address(address(capsule, b"dltensor") + 8)[:] = 2, tensor.device
    return capsule
"""
COMPILE = """
import os, pytest, tegel, torch

def on_card(card):
    return torch.empty(64, torch.float32, card)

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
        lines = (tmp_path / "calls").read_text().splitlines()
        return [line for line in lines if " card " in line and not line.startswith("asked")]

    return run


def test_a_tensor_runs_on_the_current_stream_with_no_copy_and_no_wait(on_mock, tmp_path):
    call = """
result = double(on_card(0))
assert type(result) is torch.Tensor and result.held.shape == (64,)
"""
    on_mock(COMPILE + call)
    calls = (tmp_path / "calls").read_text()
    assert calls.count("cuLaunchKernel") == calls.count("on a stream") == 1
    assert "cuMemcpy" not in calls and "cuStreamSynchronize" not in calls


def test_a_call_runs_on_its_tensors_card_and_opens_no_other(on_mock):
    used = on_mock(COMPILE + "assert double(on_card(2)).device == 2")
    assert used == ["opened card 2", "launched card 2", "unloaded card 2"]


def test_compiling_asks_about_the_threads_card(on_mock, tmp_path):
    assert on_mock(COMPILE, CURRENT="3") == []
    calls = (tmp_path / "calls").read_text()
    assert "asked card 3" in calls and "card 0" not in calls


def test_tensors_on_two_cards_are_refused(on_mock):
    call = """
with pytest.raises(TypeError, match="b is on card 2, but a is on card 1"):
    double(on_card(1), out=on_card(2))
"""
    assert on_mock(COMPILE + call, CURRENT="3") == []


def test_another_librarys_array_is_told_the_stream_and_waited_for(on_mock):
    call = """
class Foreign:
    def __dlpack_device__(self):
        return 2, 1
    def __dlpack__(self, stream=None, max_version=None):
        assert stream == 7
        return torch.to_dlpack(on_card(1))
double(Foreign(), out=on_card(1))
"""
    assert on_mock(COMPILE + call)[:3] == ["opened card 1", "launched card 1", "waited card 1"]


def test_code_that_a_graph_has_captured_outlives_its_kernel(on_mock):
    used = on_mock(COMPILE + "double(on_card(0))\ndel double", CURRENT="0", CAPTURING="1")
    assert used == ["launched card 0"]


def test_a_child_is_told_that_the_driver_is_its_parents(on_mock):
    call = """
double(on_card(0))
if not (child := os.fork()):
    with pytest.raises(ValueError, match="forked from one that had used it"):
        double(on_card(0))
    del double
    os._exit(0)
assert os.waitpid(child, 0)[1] == 0
"""
    assert on_mock(COMPILE + call, CURRENT="0") == ["launched card 0", "unloaded card 0"]


def test_cached_code_is_not_used_on_a_card_with_less_shared_memory(on_mock, tmp_path):
    call = COMPILE + "double(on_card(0))"
    on_mock(call, CARD="80", SHARED="166912")
    (entry,) = tmp_path.glob("*.kernel")
    inode = entry.stat().st_ino
    on_mock(call, CARD="80", SHARED="166912")
    assert entry.stat().st_ino == inode
    on_mock(call, CARD="89", SHARED="101376")
    assert entry.stat().st_ino != inode
