"""The package as a user gets it: built by pip, and installed far from the checkout."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from support import ROOT

PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet"]
GREETING = '{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}}'


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_example_script():
    assert run(sys.executable, ROOT / "examples/blur.py").splitlines() == [
        "blur: (1080, 1920) -> (1078, 1918)",
        "the crop agrees: True",
        "12 chunks agree: True",
    ]


def test_the_manuals_examples(monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    names = {}
    exec("".join(blocks), names)
    assert names["peak"].shape == (600,) and names["lazy"].peak.chunksize == (100,)


def test_the_readmes_example():
    names = {}
    exec(re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[0], names)
    assert names["blur"]([[9.0, 0.0]]).tolist() == [[6, 3]]


def test_a_wheel_in_a_fresh_environment(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MAKEFLAGS", raising=False)
    build = Path(os.environ.get("TEGEL_BUILD", ROOT / "build"))
    run("make", "-C", ROOT, "wheel", f"BUILD={os.path.relpath(build, ROOT)}")
    (wheel,) = build.glob("wheel/tegel-*-cp311-abi3-manylinux_*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    run(*PIP, "--python", "venv/bin/python", "install", "--no-compile", wheel)

    (package,) = tmp_path.glob("venv/lib/*/site-packages/tegel")
    assert (package / "py.typed").exists() and (package / "_native.pyi").exists()
    for program in (package / "_native.abi3.so", "venv/bin/tegel"):
        needs = set(re.findall(r"NEEDED.*\[(.*?)\.so", run("readelf", "--dynamic", program)))
        inside = {path.name.partition(".so")[0] for path in package.parent.glob("tegel.libs/*")}
        others = {name for name in needs - inside if not name.startswith("ld-linux")}
        assert "libc" in others and others <= {"libc", "libm", "libz", "libstdc++", "libgcc_s"}
    exported = run("nm", "--dynamic", "--defined-only", package / "_native.abi3.so")
    assert exported.split()[2::3] == ["PyInit__native"]

    for folder in ("examples", "schedules"):
        shutil.copytree(ROOT / folder, folder)
    bare = {"PATH": os.path.abspath("venv/bin"), "HOME": str(tmp_path)}
    assert run("python", "examples/blur.py", env=bare).endswith("the crop agrees: True\n")
    assert list(tmp_path.glob(".cache/tegel/*.kernel"))
    check = ["check", "examples/blur.alg", "schedules/blur/tiled.sched"]
    assert "exact" in run("tegel", *check, env=bare)
    blur = ["examples/blur.alg", "schedules/blur/tiled.sched"]
    run("tegel", "run", *blur, "img=random", "H=40", "W=50", "out=first.png", env=bare)
    run("tegel", "run", *blur, "img=first.png", "out=second.npy", env=bare)
    assert np.load("second.npy").shape == (36, 46)
    for library in ("blur.so", "blur.a", "blur.o"):
        run("tegel", "compile", *blur, "-o", library, env=bare)
    image, blurred = np.full((9, 40), 7, np.uint8), np.zeros((7, 38), np.uint8)
    sizes = map(ctypes.c_int64, image.shape)
    assert ctypes.CDLL(os.path.abspath("blur.so")).blur(image.ctypes, blurred.ctypes, *sizes) == 0
    assert (blurred == 7).all()
    served = run(
        "tegel", "lsp", input=f"Content-Length: {len(GREETING)}\r\n\r\n{GREETING}", env=bare
    )
    assert "hoverProvider" in served
    version = run("python", "-c", "import tegel; print('tegel', tegel.__version__)", env=bare)
    assert run("tegel", "--version", env=bare) == version
