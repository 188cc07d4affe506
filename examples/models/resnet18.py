"""Classifies pictures: python resnet18.py PICTURE...

Prints each one's likeliest ImageNet classes. Needs huggingface_hub, safetensors and pillow.
"""

import sys
from pathlib import Path

import numpy as np

import tegel

MODEL = "timm/resnet18.a1_in1k"


def load(weights, **options):
    """The network, prepared from tensors that have timm's or torchvision's names."""

    def norm(name):
        rows = ("weight", "bias", "running_mean", "running_var")
        return np.stack([weights[f"{name}.{row}"] for row in rows])

    named = dict(stem_w=weights["conv1.weight"], stem_norm=norm("bn1"))
    named |= dict(last_w=weights["fc.weight"], last_b=weights["fc.bias"])
    for stage in range(4):
        layer, places = f"layer{stage + 1}", [(0, 1), (0, 2), (1, 1), (1, 2)]
        entry, *rest = (weights[f"{layer}.{block}.conv{n}.weight"] for block, n in places)
        named[f"entry_w@{stage}"], named[f"w@{stage}"] = entry, np.stack(rest)
        named[f"norm@{stage}"] = np.stack([norm(f"{layer}.{block}.bn{n}") for block, n in places])
        if stage:
            named[f"skip_w@{stage}"] = weights[f"{layer}.0.downsample.0.weight"]
            named[f"skip_norm@{stage}"] = norm(f"{layer}.0.downsample.1")
    return tegel.load(Path(__file__).with_suffix(".alg"), **options).prepare(**named)


def read_picture(path):
    from PIL import Image, ImageOps

    picture = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    pixels = np.asarray(ImageOps.fit(picture, (236, 236)))[6:-6, 6:-6] / 255
    return np.float32((pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225])


if __name__ == "__main__":
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    if len(sys.argv) < 2:
        sys.exit(__doc__)
    network = load(load_file(hf_hub_download(MODEL, "model.safetensors")))
    for path in sys.argv[1:]:
        scores = network(read_picture(path)[None])[0]
        chances = np.exp(scores - scores.max())
        chances /= chances.sum()
        print(path, *(f"class {at} ({chances[at]:.1%})" for at in np.argsort(-scores)[:3]))
