"""library/nn.alg, against PyTorch."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support import library_call


def normal(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed + sum(shape)))


def check(call, expected, tolerance=2e-5, **inputs):
    arrays = {name: np.ascontiguousarray(tensor) for name, tensor in inputs.items()}
    got = library_call("nn", call, expected.numpy(), **arrays)
    np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance)


def channels_last(pictures):
    return pictures.permute(0, 2, 3, 1)


@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("relu", F.relu),
        ("silu", F.silu),
        ("gelu", F.gelu),
        ("gelu_tanh", lambda x: F.gelu(x, approximate="tanh")),
    ],
)
def test_activations(name, peer):
    x = torch.linspace(-12, 12, 301)
    check(f"out[i] = {name}(x[i])", peer(x), 2e-6, x=x)


def test_linear():
    x, w, b = normal(7, 37), normal(70, 37), normal(70)
    check("out = linear(x, w, b)", F.linear(x, w, b), x=x, w=w, b=b)


def test_project_takes_narrow_weights():
    x, w = normal(3, 37), normal(21, 37).half()
    check("out = project(x, w)", F.linear(x, w.float()), x=x, w=w)


@pytest.mark.parametrize("bits", [8, 4])
def test_quantized_weights(bits):
    scales, x = normal(37, 3).half(), normal(5, 3, 32)
    x[2, 1] = 0
    levels = (
        (normal(37, 3, 32) * 2 ** (bits - 2)).round().clamp(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    )
    w = levels.char() if bits == 8 else (levels[..., :16] + 8 + 16 * (levels[..., 16:] + 8)).byte()
    weights = (levels * scales[..., None]).flatten(1)
    check(f"out[j, k] = weight_q{bits}(w, s, j, k)", weights, 0, w=w, s=scales)
    step = x.abs().amax(2, keepdim=True) / 127
    rounded = ((x / step).nan_to_num().round() * step).flatten(1)
    expected = F.linear(rounded, weights)
    check(f"out = project_q{bits}(x, w, s)", expected, 1e-3, x=x.flatten(1), w=w, s=scales)


@pytest.mark.parametrize(
    ("call", "weights", "options"),
    [
        ("conv2d(a, w, b, 1, 1)", (20, 6, 3, 3), dict(padding=1)),
        ("conv2d(a, w, b, 2, 2)", (20, 6, 5, 2), dict(stride=2, padding=2)),
        ("conv2d_grouped(a, w, b, 2, 1, 3)", (21, 2, 3, 3), dict(stride=2, padding=1, groups=3)),
        ("conv2d_depthwise(a, w, b, 1, 1)", (6, 1, 3, 3), dict(padding=1, groups=6)),
        ("conv2d_winograd(a, w, b)", (20, 6, 3, 3), dict(padding=1)),
    ],
)
def test_convolutions(call, weights, options):
    a, w, b = normal(2, 6, 9, 11), normal(*weights), normal(weights[0])
    expected = channels_last(F.conv2d(a, w, b, **options))
    check(f"out = {call}", expected, 1e-4, a=channels_last(a), w=w, b=b)


@pytest.mark.parametrize(("size", "stride", "padding"), [(4, 2, 1), (2, 3, 0)])
def test_transposed_convolution(size, stride, padding):
    a, w, b = normal(2, 6, 5, 7), normal(6, 17, size, size), normal(17)
    expected = channels_last(F.conv_transpose2d(a, w, b, stride, padding))
    call = f"out = conv2d_transposed(a, w, b, {stride}, {padding})"
    check(call, expected, a=channels_last(a), w=w, b=b)


@pytest.mark.parametrize(
    ("name", "peer"), [("max_pool", F.max_pool2d), ("average_pool", F.avg_pool2d)]
)
def test_pooling(name, peer):
    a = normal(2, 19, 9, 12) - 2
    check(f"out = {name}(a, 3, 2, 1)", channels_last(peer(a, 3, 2, 1)), a=channels_last(a))


def test_global_average_pool():
    a = normal(2, 19, 5, 4)
    check("out = global_average_pool(a)", a.mean((2, 3)), a=channels_last(a))


def test_normalising_rows():
    x, gain, bias = normal(5, 45) + 3, normal(45), normal(45, seed=1)
    expected = F.layer_norm(x, (45,), gain, bias, 1e-5)
    check("out = layernorm(x, gain, bias, 1e-5)", expected, x=x, gain=gain, bias=bias)
    check("out = rmsnorm(x, gain, 1e-5)", F.rms_norm(x, (45,), gain, 1e-5), x=x, gain=gain)
    check("out = softmax(x)", F.softmax(40 * x, 1), x=40 * x)


def attended(q, k, v, width, mask=None):
    heads = [rows.unflatten(1, (-1, width)).transpose(0, 1) for rows in (q, k, v)]
    return F.scaled_dot_product_attention(*heads, mask, enable_gqa=True).transpose(0, 1).flatten(1)


def test_grouped_attention():
    q, k, v = normal(9, 96), normal(70, 32), normal(70, 32, seed=1)
    check("out = attention(q, k, v, 16)", attended(q, k, v, 16), q=q, k=k, v=v)


def test_causal_attention_reads_no_later_keys():
    q, k, v = normal(9, 48), normal(70, 16), normal(70, 16, seed=1)
    expected = attended(q, k, v, 16, torch.ones(9, 70, dtype=bool).tril(50))
    k[59:] = v[59:] = torch.nan
    check("out = causal_attention(q, k, v, 16, 50)", expected, q=q, k=k, v=v)


def test_rope():
    x = normal(5, 3, 2, 8)
    angles = torch.arange(20, 25)[:, None, None] / 1e4 ** (torch.arange(8) / 8)
    turned = torch.complex(x[:, :, 0], x[:, :, 1]) * torch.polar(torch.ones(1), angles)
    expected = torch.stack([turned.real, turned.imag], 2).flatten(1)
    check("out = rope(x, 16, 20, 1e4)", expected, x=x.flatten(1))


@pytest.mark.parametrize(
    ("call", "sequence", "shapes"),
    [
        ("linear(a, w, b)", "linear_tiles", [(7, 37), (70, 37), (70,), (7, 70)]),
        (
            "conv2d(a, w, b, 2, 1)",
            "conv2d_tiles",
            [(2, 9, 15, 5), (70, 5, 3, 3), (70,), (2, 5, 8, 70)],
        ),
        (
            "attention(a, w, b, 16)",
            "attention_in_one_pass",
            [(50, 32), (300, 16), (300, 16), (50, 32)],
        ),
        (
            "causal_attention(a, w, b, 16, 3)",
            "attention_in_one_pass",
            [(50, 16)] + [(60, 16)] * 2 + [(50, 16)],
        ),
    ],
)
def test_schedules(call, sequence, shapes):
    a, w, b, like = (normal(*shape, seed=at).numpy() for at, shape in enumerate(shapes))
    scripts = "", f'import "nn.sched"\n{sequence}(out)'
    plain, got = (
        library_call("nn", f"out = {call}", like, script, a=a, w=w, b=b) for script in scripts
    )
    np.testing.assert_allclose(got, plain, atol=1e-5)
