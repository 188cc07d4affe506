"""The networks of examples/models in PyTorch, of any size and with random weights. The tests use
them too."""

import importlib.util
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "models"


def example(name):
    spec = importlib.util.spec_from_file_location(name, EXAMPLES / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Weights(dict):
    """Makes each tensor when it is first asked for."""

    def __init__(self):
        self.rng = np.random.default_rng(0)

    def __call__(self, name, *shape, around=0):
        if name not in self:
            spread = float(np.prod(shape[1:]) ** -0.5) if shape[1:] else 0.1
            self[name] = around + spread * self.rng.standard_normal(shape, np.float32)
        return torch.from_numpy(self[name])

    def linear(self, name, x, width):
        return F.linear(x, self(f"{name}.weight", width, x.shape[-1]), self(f"{name}.bias", width))

    def narrow(self, name, rows, columns):
        """A matrix that four bits hold exactly."""
        if name not in self:
            levels = self.rng.integers(-7, 8, (rows, columns))
            levels[:, ::32] = -8
            self[name] = np.float32(levels) / 2 ** round(np.log2(4 * columns**0.5))
        return torch.from_numpy(self[name])


def resnet18(weights, pictures, first=64, classes=1000):
    def normed(x, convolution, norm, shape, stride):
        w = weights(f"{convolution}.weight", *shape, shape[-1])
        rows = dict(running_mean=0, running_var=1, weight=1, bias=0)
        norms = [weights(f"{norm}.{row}", shape[0], around=at) for row, at in rows.items()]
        return F.batch_norm(F.conv2d(x, w, None, stride, shape[-1] // 2), *norms)

    x = F.max_pool2d(normed(pictures, "conv1", "bn1", (first, 3, 7), 2).relu(), 3, 2, 1)
    for stage, block in np.ndindex(4, 2):
        at, width, stride = f"layer{stage + 1}.{block}.", first << stage, 1 + (stage and not block)
        skip = x
        if stride == 2:
            skip = normed(x, at + "downsample.0", at + "downsample.1", (width, width // 2, 1), 2)
        x = normed(x, at + "conv1", at + "bn1", (width, width // stride, 3), stride).relu()
        x = (normed(x, at + "conv2", at + "bn2", (width, width, 3), 1) + skip).relu()
    return weights.linear("fc", x.mean((2, 3)), classes)


def minilm(weights, tokens, layers=6, width=384, words=30522):
    def norm(name, x):
        rows = weights(f"{name}.weight", width, around=1), weights(f"{name}.bias", width)
        return F.layer_norm(x, (width,), *rows, 1e-12)

    x = weights("embeddings.word_embeddings.weight", words, width)[tokens]
    x = x + weights("embeddings.position_embeddings.weight", 512, width)[: len(tokens)]
    x = x + weights("embeddings.token_type_embeddings.weight", 2, width)[0]
    x = norm("embeddings.LayerNorm", x)
    for at in (f"encoder.layer.{n}." for n in range(layers)):
        rows = [
            weights.linear(f"{at}attention.self.{n}", x, width) for n in ("query", "key", "value")
        ]
        heads = [row.view(1, len(tokens), -1, 32).transpose(1, 2) for row in rows]
        mixed = F.scaled_dot_product_attention(*heads).transpose(1, 2).reshape(-1, width)
        x = x + weights.linear(at + "attention.output.dense", mixed, width)
        x = norm(at + "attention.output.LayerNorm", x)
        wide = F.gelu(weights.linear(at + "intermediate.dense", x, 4 * width))
        x = norm(at + "output.LayerNorm", x + weights.linear(at + "output.dense", wide, width))
    return F.normalize(x.mean(0), dim=0)


def smollm(weights, tokens, layers=30, words=49152, D=576, HEAD=64, KV=192, wide=1536):
    """The scores after each token."""

    def times(name, x, rows):
        return F.linear(x, weights.narrow(f"{name}_proj.weight", rows, x.shape[1]))

    def norm(name, x):
        return F.rms_norm(x, (D,), weights(f"{name}.weight", D, around=1), 1e-5)

    def heads(x, turns):
        half = HEAD // 2
        a, b = x.view(len(x), -1, 2, half).permute(2, 1, 0, 3)
        angles = turns * torch.arange(len(x))[:, None] / 1e5 ** (torch.arange(half) / half)
        cos, sin = angles.cos(), angles.sin()
        return torch.cat([a * cos - b * sin, b * cos + a * sin], 2)

    table = weights.narrow("model.embed_tokens.weight", words, D)
    h = table[tokens]
    for at in (f"model.layers.{n}." for n in range(layers)):
        x = norm(at + "input_layernorm", h)
        parts = [("q", D, 1), ("k", KV, 1), ("v", KV, 0)]
        q, k, v = (heads(times(f"{at}self_attn.{n}", x, rows), turns) for n, rows, turns in parts)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
        h = h + times(at + "self_attn.o", mixed.transpose(0, 1).flatten(1), D)
        x = norm(at + "post_attention_layernorm", h)
        active = F.silu(times(at + "mlp.gate", x, wide)) * times(at + "mlp.up", x, wide)
        h = h + times(at + "mlp.down", active, D)
    return F.linear(norm("model.norm", h), table)
