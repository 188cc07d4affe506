"""Each case in PyTorch: a function of its sizes gives a name, what to call and the arguments."""
# ruff: noqa: N803

import math

import torch
from torch.nn import functional

COMPILED = "torch.compile"


def singles(*shape):
    return torch.rand(shape, device="cuda")


def halves(*shape):
    return singles(*shape).half()


def compiled(function, *arguments):
    return COMPILED, torch.compile(function), arguments


def matmul_f16(M, N, K):
    return "cuBLAS", functional.linear, (halves(M, K), halves(N, K))


def matmul_relu(M, N, K):
    arguments = halves(M, K), halves(N, K), halves(N)
    return "PyTorch", lambda *given: functional.linear(*given).relu_(), arguments


def matmul(M, N, K):
    torch.set_float32_matmul_precision("highest")
    return "cuBLAS", torch.mm, (singles(M, K), singles(K, N))


def softmax(M, N):
    return compiled(lambda a: a.softmax(1), singles(M, N))


def layernorm(M, N):
    arguments = singles(M, N), singles(N), singles(N)
    return compiled(
        lambda a, scale, shift: functional.layer_norm(a, (N,), scale, shift), *arguments
    )


def row_dot(M, K):
    return compiled(lambda a, b: (a.float() * b.float()).sum(1), halves(M, K), halves(M, K))


def transpose(M, N):
    return compiled(lambda a: a.t().contiguous(), singles(M, N))


def box(a):
    rows = a[:, :-2] + a[:, 1:-1] + a[:, 2:]
    return rows[:-2] + rows[1:-1] + rows[2:]


def gray_of(image):
    return 0.299 * image[0] + 0.587 * image[1] + 0.114 * image[2]


def blur(H, W):
    image = (singles(H, W) * 255).to(torch.uint8)
    return compiled(lambda a: (box(a.to(torch.int16)) // 9).to(torch.uint8), image)


def unsharp(H, W, sigma=1.5):
    taps = [
        math.exp(-d * d / (2 * sigma**2)) / (math.sqrt(2 * math.pi) * sigma) for d in range(-3, 4)
    ]

    def sharpen(image):
        gray = gray_of(image)
        wide = functional.pad(gray[None], (3, 3, 3, 3), mode="replicate")[0]
        down = sum(tap * wide[d : d + H] for d, tap in enumerate(taps))
        both = sum(tap * down[:, d : d + W] for d, tap in enumerate(taps))
        return (2 * gray - both) / gray * image

    return compiled(sharpen, singles(3, H, W))


def harris(H, W):
    def corners(image):
        gray = gray_of(image)
        down, across = gray[2:] - gray[:-2], gray[:, 2:] - gray[:, :-2]
        dy = (down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]) * (1 / 12)
        dx = (across[:-2] + 2 * across[1:-1] + across[2:]) * (1 / 12)
        xx, yy, xy = box(dx * dx), box(dy * dy), box(dx * dy)
        return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2

    return compiled(corners, singles(3, H, W))


def attention(B, M, N, D):
    arguments = halves(1, B, M, D), halves(1, B, N, D), halves(1, B, N, D)
    return "PyTorch", functional.scaled_dot_product_attention, arguments
