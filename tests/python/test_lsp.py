"""`tegel lsp` as Neovim sees it, in the session of editor.lua."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

import tegel

FILES = {
    "examples/soft.alg": """\
input  img: f32[H, W] pad edge
output out: f32[H, W]
fn unused(a) = sqrt(a) + imgg[0, 0]  # 𝛂
rows[y, x] = img[y, x - 1] + img[y, x + 1]
out[y, x] = rows[y - 1, x] + rows[y + 1, x]

""",
    "schedules/soft/cpu.sched": "# sizes: H=64 W=256\n%y = tile out [y = 8]\nfuse rows into %y\n",
    "examples/beside.sched": "tile nothing [y = 8]\n",
    "lost/some.sched": "\ntile nothing [y = 8]\n",
    "library.alg": "fn half(a) = a / 2\nfn quarter(a) = hlaf(half(a))\n",
}


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text(text)
    programs = [Path(tegel.__file__).parents[1] / "bin", Path(sys.executable).parent]
    path = ":".join([*map(str, programs), os.environ["PATH"]])
    homes = {f"XDG_{kind}_HOME": str(folder) for kind in ("CACHE", "DATA", "STATE")}
    editor = ["nvim", "--headless", "--clean", "-n", "--cmd", f"set rtp+={ROOT}/share/vim"]
    subprocess.run(
        [*editor, "-c", f"luafile {ROOT}/tests/python/editor.lua"],
        cwd=folder,
        env={**os.environ, **homes, "PATH": path},
        stdin=subprocess.DEVNULL,
        timeout=300,
        check=True,
    )
    seen = json.loads((folder / "seen.json").read_text())
    assert "failure" not in seen, seen["failure"]
    return seen


def place(found):
    start, end = found["range"]["start"], found["range"]["end"]
    return start["line"], start["character"], end["character"]


def said(diagnostics):
    return [(place(each), each["message"]) for each in diagnostics]


def test_errors_come_with_their_help_and_its_fix(seen):
    assert said(seen["uncalled"]) == [((2, 25, 29), "unknown name imgg\nhelp: did you mean img?")]
    assert seen["fixed"] == []
    assert place(seen["half_typed"][0])[0] == 5
    assert said(seen["library"]) == [
        ((1, 16, 20), "unknown function hlaf\nhelp: did you mean half?")
    ]
    assert place(seen["refused"][0]) == (2, 15, 17) and seen["refused"][0]["severity"] == 1


def test_hover(seen):
    assert "`f32[-1..H + 1, 0..W]`" in seen["box"]["contents"]["value"]
    assert (
        "tile" in seen["help"]["contents"]["value"] and "```" in seen["help"]["contents"]["value"]
    )


def test_definitions(seen):
    assert seen["array"]["uri"].endswith("examples/soft.alg") and place(seen["array"]) == (1, 7, 10)
    assert place(seen["handle"]) == (1, 0, 2)
    assert place(seen["variable"]) == (4, 4, 5)


def test_completion_even_in_a_line_that_does_not_parse(seen):
    assert {"rows", "H", "unused", "sqrt", "argmax"} <= {each["label"] for each in seen["names"]}
    assert {"vectorize", "rows", "%y"} <= {each["label"] for each in seen["transforms"]}


def test_advice_and_its_fix(seen):
    def scalar(diagnostics):
        return [each for each in diagnostics if "inner loop of out is scalar" in each["message"]]

    assert [(place(each)[0], each["severity"]) for each in scalar(seen["advice"])] == [(1, 3)]
    assert seen["schedule"][3].startswith("vectorize out [x = ") and not scalar(seen["advised"])


def test_a_schedule_finds_its_algorithm(seen):
    assert "no algorithm was found" in seen["lost"][0]["message"]
    assert place(seen["by_comment"][0]) == (1, 5, 12) and place(seen["beside"][0]) == (0, 5, 12)
