"""Where the benchmarks find things and keep them."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NATIVE = ROOT / "bench" / "native"
PIPELINES = ROOT / "bench" / "pipelines"
BUILD = ROOT / "build"
ONEDNN = BUILD / "bench" / "onednn"
CACHE = BUILD / "bench" / "cache"
