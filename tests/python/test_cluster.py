"""Worker processes on this machine. They have none of the kernel's files, and one of them dies."""

import os
import signal

import dask.array as da
import distributed
from support import assert_identical, random

import tegel
from tegel.dask import apply


def die_once(chunk, marker, block_id=None):
    """The first worker to reach the middle of the array is killed there."""
    if block_id == (3, 2):
        try:
            with open(marker, "x") as file:
                file.write(str(os.getpid()))
        except FileExistsError:
            return chunk
        os.kill(os.getpid(), signal.SIGKILL)
    return chunk


def test_a_cluster_that_loses_a_worker(tmp_path, monkeypatch):
    monkeypatch.setenv("TEGEL_CACHE", str(tmp_path / "cache"))
    (tmp_path / "taps.alg").write_text("const taps = [1, 4, 6, 4, 1]\n")
    (tmp_path / "soft.alg").write_text(
        """import "taps.alg"
           input img: f32[H, W] pad reflect
           output out: f32[H, W]
           rows[y, x] = sum(taps[s + 2] / 16 * img[y, x + s] for s in -2..=2)
           out[y, x] = sum(taps[r + 2] / 16 * rows[y + r, x] for r in -2..=2) + f32(y) / f32(H)"""
    )
    kernel = tegel.load(tmp_path / "soft.alg")
    for source in tmp_path.glob("*.alg"):
        source.unlink()
    img, marker = random((600, 500)), tmp_path / "killed"
    lazy = apply(kernel, da.from_array(img, chunks=100))
    lazy = lazy.map_blocks(die_once, str(marker), meta=lazy._meta)

    # The workers start with an empty cache, so they race to compile and to fill it.
    monkeypatch.setenv("TEGEL_CACHE", str(tmp_path / "workers"))
    cluster = distributed.LocalCluster(
        n_workers=3,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=tmp_path / "dask",
    )
    with cluster, distributed.Client(cluster) as client:
        workers = set(client.run(os.getpid).values())
        assert_identical(client.compute(lazy).result(timeout=300), kernel(img))
        assert len(workers) == 3 and int(marker.read_text()) in workers
        assert_identical(client.submit(kernel, img).result(timeout=300), kernel(img))
