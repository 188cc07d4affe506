"""Blurs a picture with tegel: whole, then a crop of it, then in chunks if Dask is installed.

Run it from anywhere, after `pip install .`:  python examples/blur.py
"""

import importlib.util
from pathlib import Path

import numpy as np

import tegel

root = Path(__file__).resolve().parent.parent
blur = tegel.load(root / "examples/blur.alg", root / "schedules/blur/tiled.sched")

img = np.random.default_rng(0).integers(0, 256, (1080, 1920), np.uint8)
out = blur(img)
print(f"{blur.name}: {img.shape} -> {out.shape}")

# A view is read where it lies, and `out=` fills an array of your own.
crop = np.empty((98, 198), np.uint8)
blur(img[500:600, 300:500], out=crop)
print("the crop agrees:", np.array_equal(crop, out[500:598, 300:498]))

if importlib.util.find_spec("dask"):
    import dask.array

    import tegel.dask

    lazy = tegel.dask.apply(blur, dask.array.from_array(img, chunks=512))
    print(f"{lazy.npartitions} chunks agree:", np.array_equal(lazy.compute(), out))
