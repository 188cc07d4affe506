"""Each layer's algorithm and inputs, and the layer as a PyTorch user would write it."""

import torch
from torch.nn import functional


def layernorm():
    def layer(a, scale, shift):
        return functional.layer_norm(a, scale.shape, scale, shift)

    return "examples/layernorm.alg", layer, torch.randn(2048, 768), *torch.randn(2, 768)


def cross_entropy():
    def layer(logits, label):
        return functional.cross_entropy(logits, label, reduction="none")

    inputs = torch.randn(512, 4096), torch.randint(4096, (512,))
    return "bench/jobs/cross_entropy.alg", layer, *inputs


def gated_mlp():
    def layer(x, gate, up, down):
        return (functional.silu(x @ gate) * (x @ up)) @ down

    weights = *torch.randn(2, 512, 1408) / 22, torch.randn(1408, 512) / 37
    return "bench/training/gated_mlp.alg", layer, torch.randn(256, 512), *weights


def attention():
    def layer(q, k, v):
        return functional.scaled_dot_product_attention(q[None], k[None], v[None])[0]

    return "bench/training/attention.alg", layer, *torch.randn(3, 8, 512, 64)


def conv():
    def layer(img, w, bias):
        return functional.conv2d(img, w, bias, padding=1)

    inputs = torch.randn(4, 64, 56, 56), torch.randn(64, 64, 3, 3) / 24, torch.randn(64)
    return "bench/training/conv.alg", layer, *inputs


def warp():
    size = 512
    places = torch.stack(torch.meshgrid(*[torch.arange(float(size))] * 2, indexing="xy"))

    def layer(img, flow):
        grid = ((places + flow) * (2 / (size - 1)) - 1).permute(1, 2, 0)[None]
        return functional.grid_sample(img[None], grid, padding_mode="border", align_corners=True)[0]

    # Away from whole pixels, where the gradient jumps and rounding would choose the side.
    flow = (3 * torch.randn(2, size, size)).floor() + 0.1 + 0.8 * torch.rand(2, size, size)
    return "bench/training/warp.alg", layer, torch.rand(3, size, size), flow


def ssim():
    taps = torch.softmax(-(torch.arange(-5.0, 6) ** 2) / 4.5, 0).repeat(15, 1, 1, 1)

    def layer(a, b):
        rows = functional.conv2d(torch.cat([a, b, a * a, b * b, a * b])[None], taps, groups=15)
        ma, mb, aa, bb, ab = functional.conv2d(rows, taps.mT, groups=15)[0].split(3)
        above = (2 * ma * mb + 1e-4) * (2 * (ab - ma * mb) + 9e-4)
        return (above / ((ma * ma + mb * mb + 1e-4) * (aa - ma * ma + bb - mb * mb + 9e-4))).mean()

    return "bench/training/ssim.alg", layer, *torch.rand(2, 3, 384, 384)


LAYERS = layernorm, cross_entropy, gated_mlp, attention, conv, warp, ssim
