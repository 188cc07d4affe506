"""The package as a user gets it: built by pip, and installed far from the checkout."""

import os
import re
import shutil
import subprocess
import sys

from support import ROOT

PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet"]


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


def test_a_wheel_in_a_fresh_environment(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    run(*PIP, "wheel", "--no-deps", ROOT)
    (wheel,) = tmp_path.glob("tegel-*-cp311-abi3-linux_*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    run(*PIP, "--python", "venv/bin/python", "install", "--no-compile", wheel)

    (package,) = tmp_path.glob("venv/lib/*/site-packages/tegel")
    assert (package / "py.typed").exists() and (package / "_native.pyi").exists()
    for program in (package / "_native.abi3.so", "venv/bin/tegel"):
        needs = run("readelf", "--dynamic", program)
        assert "libc.so" in needs and "LLVM" not in needs and "PATH" not in needs
    exported = run("nm", "--dynamic", "--defined-only", package / "_native.abi3.so")
    assert exported.split()[2::3] == ["PyInit__native"]

    for folder in ("examples", "schedules"):
        shutil.copytree(ROOT / folder, folder)
    bare = {"PATH": os.path.abspath("venv/bin"), "HOME": str(tmp_path)}
    assert run("python", "examples/blur.py", env=bare).endswith("the crop agrees: True\n")
    assert list(tmp_path.glob(".cache/tegel/*.kernel"))
    check = ["check", "examples/blur.alg", "schedules/blur/tiled.sched"]
    assert "exact" in run("tegel", *check, env=bare)
    version = run("python", "-c", "import tegel; print('tegel', tegel.__version__)", env=bare)
    assert run("tegel", "--version", env=bare) == version
