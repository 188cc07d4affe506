"""examples/models, with small random weights, against PyTorch."""

import importlib.util

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support import ROOT


def model(name):
    spec = importlib.util.spec_from_file_location(name, ROOT / f"examples/models/{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Weights(dict):
    """Makes each tensor when it is first asked for."""

    def __init__(self):
        self.generator = torch.Generator().manual_seed(0)

    def __call__(self, name, *shape, around=0.0):
        spread = np.prod(shape[1:]) ** -0.5 if shape[1:] else 0.1
        self[name] = (around + spread * torch.randn(shape, generator=self.generator)).numpy()
        return torch.from_numpy(self[name])

    def linear(self, name, x, width):
        return F.linear(x, self(f"{name}.weight", width, x.shape[-1]), self(f"{name}.bias", width))


@pytest.mark.parametrize("winograd", [0, 4])
def test_resnet18(winograd):
    weights = Weights()

    def normed(x, convolution, norm, width, size, stride):
        w = weights(f"{convolution}.weight", width, x.shape[1], size, size)
        rows = dict(running_mean=0, running_var=1, weight=1, bias=0)
        norms = [weights(f"{norm}.{row}", width, around=at) for row, at in rows.items()]
        return F.batch_norm(F.conv2d(x, w, None, stride, size // 2), *norms)

    pictures = torch.randn(2, 3, 224, 224, generator=weights.generator)
    x = F.max_pool2d(normed(pictures, "conv1", "bn1", 4, 7, 2).relu(), 3, 2, 1)
    for stage, block in np.ndindex(4, 2):
        at, width, stride = f"layer{stage + 1}.{block}.", 4 << stage, 1 + (stage and not block)
        skip = (
            x if stride == 1 else normed(x, at + "downsample.0", at + "downsample.1", width, 1, 2)
        )
        x = normed(x, at + "conv1", at + "bn1", width, 3, stride).relu()
        x = (normed(x, at + "conv2", at + "bn2", width, 3, 1) + skip).relu()
    expected = weights.linear("fc", x.mean((2, 3)), 10)
    network = model("resnet18").load(weights, defines=dict(WINOGRAD=winograd))
    scores = network(pictures.permute(0, 2, 3, 1).contiguous())
    np.testing.assert_allclose(scores, expected, rtol=1e-4, atol=1e-4)


def test_minilm():
    weights, tokens, width = Weights(), torch.tensor([5, 1, 8, 8, 0, 19, 3]), 64

    def norm(name, x):
        rows = weights(f"{name}.weight", width, around=1), weights(f"{name}.bias", width)
        return F.layer_norm(x, (width,), *rows, 1e-12)

    x = weights("embeddings.word_embeddings.weight", 20, width)[tokens]
    x += weights("embeddings.position_embeddings.weight", 12, width)[: len(tokens)]
    x += weights("embeddings.token_type_embeddings.weight", 2, width)[0]
    x = norm("embeddings.LayerNorm", x)
    for at in ("encoder.layer.0.", "encoder.layer.1."):
        heads = [
            weights.linear(f"{at}attention.self.{part}", x, width).view(-1, 2, 32).transpose(0, 1)
            for part in ("query", "key", "value")
        ]
        mixed = F.scaled_dot_product_attention(*heads).transpose(0, 1).flatten(1)
        x += weights.linear(at + "attention.output.dense", mixed, width)
        x = norm(at + "attention.output.LayerNorm", x)
        wide = F.gelu(weights.linear(at + "intermediate.dense", x, 80))
        x = norm(at + "output.LayerNorm", x + weights.linear(at + "output.dense", wide, width))
    encoder = model("minilm").load(weights, defines=dict(LAYERS=2))
    np.testing.assert_allclose(encoder(tokens.int()), F.normalize(x.mean(0), dim=0), atol=1e-5)
