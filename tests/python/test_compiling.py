"""Making a kernel: options, diagnostics, stages, pickles and the cache."""

import html
import os
import pickle
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import ROOT

import tegel
from tegel import _cache

SCALE = "const K = 2\ninput a: i32[N]\noutput b: i32[N]\nb[i] = K * a[i]\n"
ONES = np.ones(3, np.int32)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TEGEL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def project(tmp_path):
    """Two imports reach one file by different paths, and the schedule has imports too."""
    folder = tmp_path / "project"
    (folder / "lib").mkdir(parents=True)
    (folder / "base.alg").write_text("const K = 3\n")
    (folder / "lib/scale.alg").write_text('import "../base.alg"\nfn scale(x) = K * x\n')
    (folder / "main.alg").write_text(
        'import "lib/scale.alg"\nimport "base.alg"\n'
        "input a: i32[N]\noutput b: i32[N]\nb[i] = scale(a[i]) + K\n"
    )
    (folder / "lib/width.sched").write_text(
        'import "tiling.sched"\nsequence widen(f) { vectorize f [i = 8] }\n'
    )
    (folder / "main.sched").write_text('import "lib/width.sched"\nwiden(b)\n')
    return folder


def load_project(folder):
    return tegel.load(folder / "main.alg", folder / "main.sched")


def test_a_compile_error_carries_its_diagnostics():
    with pytest.raises(tegel.CompileError, match="vectorize c") as caught:
        tegel.compile(SCALE, "\nvectorize c [i = 8]", name="scale")
    first = pickle.loads(pickle.dumps(caught.value)).diagnostics[0]
    assert (first.severity, first.path, first.line, first.column) == ("error", "scale.sched", 2, 11)


def test_options():
    assert tegel.compile(SCALE, defines={"K": 5})(ONES).tolist() == [5, 5, 5]
    table = "const T = [1]\nconst ON = false\noutput b: i32[2]\nb[i] = if ON then T[i] else 0"
    assert tegel.compile(table, defines={"T": np.array([4, 7]), "ON": True})().tolist() == [4, 7]
    for options, words in [({"defines": {"Q": 1}}, "Q"), ({"target": "z80"}, "z80")]:
        with pytest.raises(tegel.CompileError, match=words):
            tegel.compile(SCALE, **options)
    with pytest.raises(tegel.CompileError, match="exact"):
        tegel.load(ROOT / "examples/row_dot.alg", ROOT / "schedules/row_dot/cpu.sched", exact=True)
    with pytest.raises(FileNotFoundError):
        tegel.load("absent.alg")


def test_a_kernel_describes_itself():
    kernel = tegel.compile(SCALE, "vectorize b [i = 8]", name="scale")
    assert repr(kernel) == "<tegel.Kernel scale(a) -> b>"
    assert kernel.arguments[1:] == (("b", "output", "i32", 1), ("N", "size", "index", 0))
    assert "tiny.store" in kernel.stage("tiny") and "tiny.store" not in kernel.stage("tile")
    with pytest.raises(ValueError, match="no stage is called huge"):
        kernel.stage("huge")


def test_an_explanation_is_text_and_a_page():
    kernel = tegel.compile(SCALE, "%i = tile b [i = 100]")
    report = kernel.explain(N=777)
    assert "N=777" in repr(report) and "%i" in report.text
    assert report.html.startswith("<!doctype html>") and "777" in report.html
    frame = re.fullmatch(r'<iframe srcdoc="([^"<>]*)" [^<>]*></iframe>', report._repr_html_())
    assert html.unescape(frame[1]) == report.html
    with pytest.raises(ValueError, match="M=1"):
        kernel.explain(M=1)


def test_a_pickle_needs_none_of_the_files(project):
    pickled = pickle.dumps(load_project(project))
    shutil.rmtree(project)
    assert b"\x7fELF" not in pickled
    assert pickle.loads(pickle.dumps(pickle.loads(pickled)))(ONES).tolist() == [6, 6, 6]


def test_the_cache_is_used(cache):
    """An entry is written again whenever its kernel is compiled."""
    tegel.compile(SCALE)(ONES)
    (entry,) = cache.iterdir()
    inode = entry.stat().st_ino
    assert tegel.compile(SCALE)(ONES).tolist() == [2, 2, 2]
    assert entry.stat().st_ino == inode and cache.stat().st_mode & 0o777 == 0o700


def test_a_changed_import_is_compiled_again(cache, project):
    assert load_project(project)(ONES)[0] == 6
    (project / "base.alg").write_text("const K = 4\n")
    assert load_project(project)(ONES)[0] == 8


def test_damaged_and_foreign_entries_are_replaced(cache):
    tegel.compile(SCALE, defines={"K": 9})(ONES)
    (entry,) = cache.iterdir()
    other = entry.read_bytes()
    entry.unlink()
    tegel.compile(SCALE)(ONES)
    (entry,) = cache.iterdir()
    sound = entry.read_bytes()
    flipped = sound[:-200] + bytes([sound[-200] ^ 1]) + sound[-199:]
    for damaged in (b"", sound[:5], sound[:-1], flipped, other):
        entry.write_bytes(damaged)
        assert tegel.compile(SCALE)(ONES).tolist() == [2, 2, 2]
        assert entry.read_bytes() == sound
    entry.chmod(0o666)
    tegel.compile(SCALE)(ONES)
    assert entry.stat().st_mode & 0o777 == 0o600


def test_writers_race_to_one_entry(cache):
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: tegel.compile(SCALE)(ONES).tolist(), range(16)))
    assert results == [[2, 2, 2]] * 16 and len(os.listdir(cache)) == 1


def test_a_cache_that_cannot_be_used_is_no_error(cache, monkeypatch, tmp_path):
    cache.write_text("a file")
    assert tegel.compile(SCALE)(ONES)[0] == 2
    monkeypatch.setenv("TEGEL_CACHE", "")
    monkeypatch.chdir(tmp_path)
    assert tegel.compile(SCALE)(ONES)[0] == 2 and os.listdir() == ["cache"]


def test_the_oldest_entries_make_room(cache, monkeypatch):
    tegel.compile(SCALE)(ONES)
    (old,) = cache.iterdir()
    (cache / "notes.txt").write_bytes(bytes(100_000))
    for path in cache.iterdir():
        os.utime(path, (0, 0))
    monkeypatch.setattr(_cache, "MOST_BYTES", old.stat().st_size * 3 // 2)
    tegel.compile(SCALE, defines={"K": 3})(ONES)
    assert not old.exists() and (cache / "notes.txt").exists() and len(os.listdir(cache)) == 2
