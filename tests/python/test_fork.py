"""A child can go on, whatever its parent's other threads were doing when it was forked."""

import os
import subprocess
import sys

import pytest

# Another thread does `busy` again and again, while children are forked to do it once each.
SCRIPT = """
import os, signal, sys, threading, time
import numpy as np
import tegel

TEXT = "input a: f32[H, W]\\noutput b: f32[H, W]\\nb[y, x] = exp(a[y, x])"
crop = np.zeros((64, 64), "f4")[:, :50]
kernel = tegel.compile(TEXT, "vectorize b [x = 8]")

def compile_strided():
    global kernel
    assert kernel(crop).all()
    kernel = tegel.compile(TEXT, "vectorize b [x = 8]")

def run_in_parallel(kernel=tegel.compile(TEXT, "%y = tile b [y = 1]\\nparallel %y", threads=3)):
    assert kernel(crop).all()

def import_bf16(kernel=tegel.compile("output b: bf16[1]\\nb[i] = 1", "")):
    assert kernel()[0] == 1

busy, done = globals()[sys.argv[1]], threading.Event()

def repeat():
    while not done.is_set():
        busy()

thread = threading.Thread(target=repeat)
thread.start()
statuses = []
for _ in range(6):
    time.sleep(0.007)
    if not (child := os.fork()):
        signal.alarm(60)
        busy()
        os._exit(0)
    statuses.append(os.waitpid(child, 0)[1])
    if any(statuses):
        break
done.set()
thread.join()
sys.exit(any(statuses))
"""


@pytest.mark.parametrize("busy", ["compile_strided", "run_in_parallel", "import_bf16"])
def test_a_child_inherits_no_lock(busy):
    command = [sys.executable, "-c", SCRIPT, busy]
    subprocess.run(command, env=os.environ | {"TEGEL_CACHE": ""}, check=True)
