"""Calls for a card, against the driver in tests/driver, which interprets their PTX."""

import os
import subprocess
import sys

import pytest
from support import ROOT

BUILD = ROOT / os.environ.get("TEGEL_BUILD", "build")

# Stands in for PyTorch. A tensor is a NumPy array whose DLPack capsule claims to be on a card.
TORCH = """
import ctypes
from types import SimpleNamespace as Fields
from unittest.mock import MagicMock
import numpy

float32, uint8 = numpy.float32, numpy.uint8
nn, _C, autograd = Fields(Parameter=None), MagicMock(), MagicMock()
for keys in _C.DispatchKeySet, _C._dispatch_keys, _C._dispatch_tls_local_include_set:
    keys().raw_repr.return_value = 0
_C._cuda_getCurrentRawStream.return_value = 7
autograd.forward_ad._current_level = -1

class Tensor:
    requires_grad, is_cuda = False, True
    def get_device(self):
        return self.device

def holding(array, device=0):
    tensor = Tensor()
    tensor.held, tensor.device = array, device
    return tensor

def empty(shape, dtype, device):
    return holding(numpy.empty(shape, dtype), device)

def to_dlpack(tensor):
    capsule = tensor.held.__dlpack__()
    address = ctypes.pythonapi.PyCapsule_GetPointer
    address.restype, address.argtypes = ctypes.c_size_t, [ctypes.py_object, ctypes.c_char_p]
    (ctypes.c_int32 * 2).from_address(address(capsule, b"dltensor") + 8)[:] = 2, tensor.device
    return capsule
"""
COMPILE = """
import numpy, os, pytest, tegel, threading, torch

def on_card(card):
    return torch.holding(numpy.arange(64, dtype="f4"), card)

double = tegel.compile("input a: f32[N]\\noutput b: f32[N]\\nb[i] = 2 * a[i]", target="cuda")
"""


@pytest.fixture
def on_driver(tmp_path):
    (tmp_path / "torch.py").write_text(TORCH)

    def run(script, **settings):
        settings |= {"LOG": "calls", "HOST_MEMORY": "1"}
        environment = os.environ | {f"DRIVER_{name}": value for name, value in settings.items()}
        environment["LD_LIBRARY_PATH"] = str(BUILD / "driver")
        environment["TEGEL_CACHE"] = str(tmp_path)
        command = [sys.executable, "-c", script]
        subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=300)
        lines = (tmp_path / "calls").read_text().splitlines()
        return [line for line in lines if " card " in line and not line.startswith("asked")]

    return run


def test_a_tensor_runs_on_the_current_stream_with_no_copy_and_no_wait(on_driver, tmp_path):
    call = """
result = double(on_card(0))
assert type(result) is torch.Tensor and list(result.held) == list(range(0, 128, 2))
"""
    on_driver(COMPILE + call)
    calls = (tmp_path / "calls").read_text()
    assert calls.count("cuLaunchKernel") == calls.count("on a stream") == 1
    assert "cuMemcpy" not in calls and "cuStreamSynchronize" not in calls


def test_a_call_runs_on_its_tensors_card_and_opens_no_other(on_driver):
    used = on_driver(COMPILE + "assert double(on_card(2)).device == 2")
    assert used == ["opened card 2", "launched card 2", "unloaded card 2"]


def test_compiling_asks_about_the_threads_card(on_driver, tmp_path):
    assert on_driver(COMPILE, CURRENT="3") == []
    calls = (tmp_path / "calls").read_text()
    assert "asked card 3" in calls and "card 0" not in calls


def test_tensors_on_two_cards_are_refused(on_driver):
    call = """
with pytest.raises(TypeError, match="b is on card 2, but a is on card 1"):
    double(on_card(1), out=on_card(2))
"""
    assert on_driver(COMPILE + call, CURRENT="3") == []


def test_another_librarys_array_is_told_the_stream_and_waited_for(on_driver):
    call = """
class Foreign:
    def __dlpack_device__(self):
        return 2, 1
    def __dlpack__(self, stream=None, max_version=None):
        assert stream == 7
        return torch.to_dlpack(on_card(1))
double(Foreign(), out=on_card(1))
"""
    assert on_driver(COMPILE + call)[:3] == ["opened card 1", "launched card 1", "waited card 1"]


def test_code_that_a_graph_has_captured_outlives_its_kernel(on_driver):
    used = on_driver(COMPILE + "double(on_card(0))\ndel double", CURRENT="0", CAPTURING="7")
    assert used == ["launched card 0"]


def test_a_child_is_told_that_the_driver_is_its_parents(on_driver):
    call = """
double(on_card(0))
if not (child := os.fork()):
    with pytest.raises(ValueError, match="forked from one that had used it"):
        double(on_card(0))
    del double
    os._exit(0)
assert os.waitpid(child, 0)[1] == 0
"""
    assert on_driver(COMPILE + call, CURRENT="0") == ["launched card 0", "unloaded card 0"]


def test_cached_code_is_not_used_on_a_card_with_less_shared_memory(on_driver, tmp_path):
    call = COMPILE + "double(on_card(0))"
    on_driver(call, CARD="80")
    (entry,) = tmp_path.glob("*.kernel")
    inode = entry.stat().st_ino
    on_driver(call, CARD="80")
    assert entry.stat().st_ino == inode
    on_driver(call, CARD="89")
    assert entry.stat().st_ino != inode


def test_a_repeated_call_asks_the_driver_little(on_driver, tmp_path):
    call = 'double(on_card(0))\nos.remove("calls")\ndouble(on_card(0))\nos._exit(0)'
    on_driver(COMPILE + call, CURRENT="0")
    calls = [line for line in (tmp_path / "calls").read_text().split() if line.startswith("cu")]
    assert calls == ["cuCtxGetCurrent", "cuCtxGetId", "cuStreamIsCapturing", "cuLaunchKernel"]


GATHER = """
gather = tegel.compile(
    "input a: f32[N]\\ninput at: i32[M]\\noutput b: f32[M]\\nb[i] = a[at[i]]", target="cuda"
)
at = torch.holding(numpy.int32([3, 1]))
"""


def test_nothing_breaks_a_capture(on_driver, tmp_path):
    call = """
double(on_card(0))
os.environ["DRIVER_CAPTURING"] = "7"
del double
with pytest.raises(ValueError, match="kernel.alg:4:8: error: a CUDA graph cannot capture"):
    gather(on_card(0), at)

os.environ["DRIVER_CAPTURING"] = "8"
assert list(gather(on_card(0), at).held) == [3, 1]

os.environ["DRIVER_BLOCKING"] = "1"
torch._C._cuda_getCurrentRawStream.return_value = 0
with pytest.raises(ValueError, match="the default stream would break"):
    gather(on_card(0), at)
"""
    assert on_driver(COMPILE + GATHER + call, CURRENT="0").count("unloaded card 0") == 2
    assert "broke the capture" not in (tmp_path / "calls").read_text()


def test_a_slow_load_holds_up_no_other_kernel(on_driver):
    call = """
os.mkfifo("gate")
os.environ["DRIVER_FILTER"] = "cat gate -"
slow = threading.Thread(target=double, args=[on_card(0)])
slow.start()
with open("gate", "w"):
    del os.environ["DRIVER_FILTER"]
    gather(on_card(0), at)
    del gather
slow.join()
"""
    used = on_driver(COMPILE + GATHER + call, CURRENT="0")
    assert used[-3:] == ["unloaded card 0", "launched card 0", "unloaded card 0"]


def test_a_broadcast_factor_has_no_stride_of_zero_in_a_tensor_map(on_driver, tmp_path):
    call = '''
product = tegel.compile("""
input A: f16[G, M, K]
input B: f16[G, N, K]
output C: f32[G, M, N]
C[g, i, j] = sum(f32(A[g, i, k]) * f32(B[g, j, k]) for k in 0..K)
""", """
%g, %i, %j = tile C [g = 1, i = 64, j = 16]
parallel %g, %i, %j
%k = tile C [k = 16]
As[g, i, k] = copy A
Bs[g, j, k] = copy B
fuse As, Bs into %k
tensorize C
pipeline %k depth 2
""", target="cuda")
A, B = numpy.random.default_rng(1).integers(-3, 4, (2, 3, 20, 40)).astype("f2")
for part in B[:1], B[:, :1]:
    strides = numpy.broadcast_to(part, B.shape).strides
    spread = numpy.lib.stride_tricks.as_strided(B, B.shape, strides)
    assert (product(torch.holding(A), torch.holding(spread)).held == A @ spread.mT).all()
'''
    on_driver(COMPILE + call)
    assert (tmp_path / "calls").read_text().count("box 16 x 16") == 1


@pytest.mark.parametrize("element", ["u8", "i16", "f32", "i64"])
def test_views_that_must_be_copied_give_the_same(on_driver, element):
    call = f"""
plus = tegel.compile(
    "input a: {element}[L, M, N]\\noutput b: {element}[L, M, N]\\nb[l, m, n] = a[l, m, n] + 1",
    target="cuda",
)
dtype = numpy.dtype("{element[0]}{int(element[1:]) // 8}")
def views(offset):
    memory = numpy.zeros(3 * 48 * 40 * dtype.itemsize + offset, "u1")
    whole = memory[offset:].view(dtype).reshape(3, 48, 40)
    return whole.mT, whole.T, whole[:, 1:, 3:].mT, whole[:, :, 1:], whole[:, ::-1, ::-3]
for offset in 0, 1:
    for a, b in zip(views(offset), views(offset)):
        a[...] = numpy.random.default_rng(1).integers(0, 120, a.shape)
        plus(torch.holding(a), out=torch.holding(b))
        assert (b == a + 1).all()
        b[...] = 0
        assert not b.base.any()
"""
    on_driver(COMPILE + call)


def test_a_large_view_is_copied_in_rounds(on_driver, tmp_path):
    call = """
same = tegel.compile("input a: u8[M, N]\\noutput b: u8[M, N]\\nb[i, j] = a[i, j]", target="cuda")
whole = numpy.random.default_rng(1).integers(0, 256, (608, 1001), "u1")
for view in whole[:, 1:], whole.T:
    assert (same(torch.holding(view)).held == view).all()
"""
    on_driver(COMPILE + call)
    assert "copy_view: 794 blocks" in (tmp_path / "calls").read_text()  # 608 x 334 threads


def test_a_transposed_view_is_copied_in_tiles(on_driver, tmp_path):
    call = """
same = tegel.compile("input a: f32[M, N]\\noutput b: f32[M, N]\\nb[i, j] = a[i, j]", target="cuda")
memory = numpy.zeros(64 * 64 + 8, "f4")
same(torch.holding(memory[-memory.ctypes.data % 32 // 4 :][: 64 * 64].reshape(64, 64).T))
"""
    on_driver(COMPILE + call)
    counts = (tmp_path / "calls").read_text().split("counted")[1]
    assert "1024 sectors read, 512 written" in counts  # of 512, or 4096 with no tiles


def test_a_wrong_device_is_answered_with_what_to_do(on_driver):
    call = """
SOURCE = "input a: f32[N]\\noutput b: f32[N]\\nb[i] = a[i]"
with pytest.raises(TypeError, match='a is on a CUDA device.*compile for the target "cuda"'):
    tegel.compile(SOURCE)(on_card(0))
with pytest.raises(TypeError, match="a is on the CPU.*move it there"):
    double(numpy.zeros(4, "f4"))
with pytest.raises(TypeError, match="pass out="):
    tegel.compile("output b: f32[N]\\nb[i] = 1", target="cuda")(N=4)
with pytest.raises(tegel.CompileError, match="say only cuda"):
    tegel.compile(SOURCE, target="cuda:0")
"""
    on_driver(COMPILE + call)


def test_a_launch_is_named_after_its_kernel(on_driver, tmp_path):
    source = "input a: f32[N]\\noutput b: f32[N]\\nb[i] = a[i]"
    on_driver(COMPILE + f'tegel.compile("{source}", name="3x3 flöu", target="cuda")(on_card(0))')
    assert "\n_3x3_fl__u_launch_0: " in (tmp_path / "calls").read_text()


def test_prepared_arrays_stay_on_their_card_until_it_has_finished(on_driver):
    calls = """
source = "input a: f32[N]; input w: f32[N]; output b: f32[N]"
source += "; t[i] = w[i] * w[i]; b[i] = a[i] + t[i]"
w = on_card(1)
layer = tegel.compile(source, target="cuda").prepare(w=w)
w.held[:] = 0
assert list(layer(on_card(1)).held) == [i + i * i for i in range(64)]
with pytest.raises(TypeError, match="is on card 1, but a is on card 0"):
    layer(on_card(0))
del layer
"""
    used = on_driver(COMPILE + calls)
    steps = ["allocated", "launched", "waited", "launched", "waited"]
    assert used[1:6] == [f"{step} card 1" for step in steps]
