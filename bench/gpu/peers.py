"""Each case in PyTorch: a function of its sizes gives a name, what to call and the arguments."""
# ruff: noqa: N803

import math

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

COMPILED = "torch.compile"


def singles(*shape):
    return torch.rand(shape, device="cuda")


def halves(*shape):
    return singles(*shape).half()


def bfloats(*shape):
    return singles(*shape).bfloat16()


def integers(dtype, *shape):
    limits = torch.iinfo(dtype)
    return torch.randint(limits.min, limits.max + 1, shape, dtype=dtype, device="cuda")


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
    image = integers(torch.uint8, H, W)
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
    def attend(*given):
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            return functional.scaled_dot_product_attention(*(a[None] for a in given))[0]

    return "cuDNN", attend, (halves(B, M, D), halves(B, N, D), halves(B, N, D))


def causal(B, S, H, D):
    def attend(*given):
        heads = (a.transpose(1, 2) for a in given)
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            return functional.scaled_dot_product_attention(*heads, is_causal=True).transpose(1, 2)

    return "cuDNN", attend, tuple(bfloats(B, S, H, D) for _ in range(3))


def total(N):
    return compiled(torch.sum, singles(N))


def column_means(M, N):
    return compiled(lambda a: a.mean(0), singles(M, N))


def gemv(N, K):
    return "cuBLAS", torch.mv, (halves(N, K), halves(K))


def gemv_q4(N, B):
    def multiply(x, w, scale):
        low, high = (w & 15).float() - 8, (w >> 4).float() - 8
        return ((x[:, :16] * low + x[:, 16:] * high) * scale[..., None]).sum((1, 2))

    return compiled(multiply, singles(B, 32), integers(torch.uint8, N, B, 16), halves(N, B))


def batched(G, M, N, K):
    return "cuBLAS", torch.bmm, (bfloats(G, M, K), bfloats(G, K, N))


def linear_i8(M, N, K):
    arguments = integers(torch.int8, M, K), integers(torch.int8, N, K)
    return "cuBLAS", lambda a, b: torch._int_mm(a, b.t()), arguments


def swiglu(M, N):
    return compiled(lambda gate, up: functional.silu(gate) * up, bfloats(M, N), bfloats(M, N))


def rmsnorm(M, N):
    def normalise(a, skip, gain):
        x = a.float() + skip
        return (x * torch.rsqrt((x * x).mean(1, keepdim=True) + 1e-6) * gain).bfloat16()

    return compiled(normalise, bfloats(M, N), bfloats(M, N), bfloats(N))


def cross_entropy(M, N):
    arguments = singles(M, N), torch.randint(N, (M,), device="cuda")
    return compiled(lambda *given: functional.cross_entropy(*given, reduction="none"), *arguments)


def rope(T, H):
    def rotate(x, co, si):
        low, high, co, si = x[..., :64], x[..., 64:], co[:, None], si[:, None]
        return torch.cat([low * co - high * si, high * co + low * si], 2).half()

    return compiled(rotate, halves(T, H, 128), singles(T, 64), singles(T, 64))


def row_argmax(M, N):
    return compiled(lambda a: a.argmax(1), singles(M, N))


def decode(G, R, S, D):
    def attend(*given):
        return functional.scaled_dot_product_attention(*(a[None] for a in given))[0]

    return "PyTorch", attend, (halves(G, R, D), halves(G, S, D), halves(G, S, D))


def histogram(H, W):
    return "PyTorch", lambda a: a.flatten().bincount(minlength=256), (integers(torch.uint8, H, W),)


def to_planes(H, W):
    def normalise(image, mean, gain):
        return ((image - mean) * gain).permute(2, 0, 1).contiguous()

    return compiled(normalise, integers(torch.uint8, H, W, 3), singles(3), singles(3))


def upsample(C, H, W):
    def double(image):
        return functional.interpolate(image[None], scale_factor=2, mode="bilinear")[0]

    return compiled(double, singles(C, H, W))


def gaussian(H, W):
    def smooth(image, taps):
        wide = functional.pad(image[None], (4, 4, 4, 4), mode="replicate")[0]
        rows = sum(taps[d] * wide[:, d : d + W] for d in range(9))
        return sum(taps[d] * rows[d : d + H] for d in range(9))

    return compiled(smooth, singles(H, W), singles(9))


def wave(D, H, W):
    def step(now, before):
        a, mid = functional.pad(now, (1,) * 6), slice(1, -1)
        around = a[:-2, mid, mid] + a[2:, mid, mid] + a[mid, :-2, mid] + a[mid, 2:, mid]
        around = around + a[mid, mid, :-2] + a[mid, mid, 2:]
        return 2 * now - before + 0.1 * (around - 6 * now)

    return compiled(step, singles(D, H, W), singles(D, H, W))


def depthwise(B, H, W, C):
    weights = halves(3, 3, C)
    filters = weights.permute(2, 0, 1)[:, None].contiguous(memory_format=torch.channels_last)

    def convolve(a, _):
        planes = functional.conv2d(a.permute(0, 3, 1, 2), filters, padding=1, groups=C)
        return planes.permute(0, 2, 3, 1)

    return "cuDNN", convolve, (halves(B, H, W, C), weights)


def conv(B, H, W, CI, CO):
    def convolve(a, w):
        planes = functional.conv2d(a.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), padding=1)
        return planes.relu_().permute(0, 2, 3, 1)

    return "cuDNN", convolve, (halves(B, H, W, CI), halves(CO, 3, 3, CI))


def gravity(N):
    def energy(at, mass):
        return (mass / ((at[:, None] - at).square().sum(2) + 0.01).sqrt()).sum(1)

    return compiled(energy, singles(N, 3), singles(N))


def running_sums(M, N):
    terms = integers(torch.int8, M, N).int()
    return "PyTorch", lambda a: a.cumsum(0, dtype=torch.int32), (terms,)
