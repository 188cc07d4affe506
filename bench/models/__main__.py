"""Checks and times the named groups, or all, and prints a line of JSON for each row.

TEGEL_THREADS gives the threads of every contestant; by default there is one.
"""

import ctypes
import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

import tegel

from ..turns import least_ms
from . import networks

THREADS = int(os.environ.setdefault("TEGEL_THREADS", "1"))


def race(job, ours, expected, tool, peer, tolerance=1e-4):
    """`peer` is a function, or the time that one took."""
    start = time.perf_counter()
    got = np.asarray(ours())
    first_ms = 1e3 * (time.perf_counter() - start)
    if not np.abs(got - np.asarray(expected)).max() <= tolerance * np.abs(got).max():
        return {"job": job, "error": "the result differs from PyTorch's"}
    times = least_ms({"ms": ours, "tool_ms": peer} if callable(peer) else {"ms": ours})
    return {"job": job, "tool": tool, "tool_ms": peer, "first_ms": first_ms, **times}


def resident_bytes():
    ctypes.CDLL(None).malloc_trim(0)
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def onnx_runtime(function, x):
    import onnxruntime

    module, exported = torch.nn.Module(), io.BytesIO()
    module.forward = function
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module.eval(), (x,), exported, dynamo=False, input_names=["x"])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session, feed = onnxruntime.InferenceSession(exported.getvalue(), options), {"x": x.numpy()}
    return lambda: session.run(None, feed)


def resnet18():
    weights, x = networks.Weights(), torch.randn(1, 3, 224, 224)
    expected, pictures = networks.resnet18(weights, x), x.permute(0, 2, 3, 1).contiguous().numpy()
    peer = onnx_runtime(lambda x: networks.resnet18(weights, x), x)
    for job, defines in ("ResNet-18", {}), ("ResNet-18, direct", dict(WINOGRAD=0)):
        network = networks.example("resnet18").load(weights, defines=defines)
        yield race(job, lambda network=network: network(pictures), expected, "ONNX Runtime", peer)


def minilm():
    weights, encoder = networks.Weights(), None
    for length in 16, 128:
        x = torch.randint(1000, (length,))
        expected, tokens = networks.minilm(weights, x), x.int().numpy()
        encoder = encoder or networks.example("minilm").load(weights)
        peer = onnx_runtime(lambda x: networks.minilm(weights, x), x)
        ours = lambda encoder=encoder, tokens=tokens: encoder(tokens)  # noqa: E731
        yield race(f"MiniLM, {length} tokens", ours, expected, "ONNX Runtime", peer)


def write_gguf(path, weights, bits):
    import gguf

    kind, writer = gguf.GGMLQuantizationType[f"Q{bits}_0"], gguf.GGUFWriter(path, "llama")
    settings = dict(context_length=8192, embedding_length=576, block_count=30, head_count=9)
    settings |= dict(head_count_kv=3, feed_forward_length=1536, vocab_size=49152)
    settings |= dict(layer_norm_rms_eps=1e-5, rope_freq_base=1e5, tokenizer_model="none")
    for name, value in settings.items():
        getattr(writer, f"add_{name}")(value)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, 30)
    for name, w in weights.items():
        held = (w, None, None) if w.ndim == 1 else (gguf.quantize(w, kind), None, kind)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), *held)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def llama_cpp_ms(path, count, cached):
    work = ["-p", count, "-n", 0] if count > 1 else ["-p", 0, "-n", 8]
    words = ["llama-bench", "-m", path, "-t", THREADS, "-d", cached, "-r", 3, "-o", "json", *work]
    output = subprocess.run(map(str, words), capture_output=True, check=True).stdout
    return 1e3 * count / max(json.loads(output)[0]["samples_ts"])


def smollm():
    if not shutil.which("llama-bench"):
        yield {"job": "SmolLM2", "error": "llama.cpp's llama-bench is not on PATH"}
        return
    weights, x = networks.Weights(), torch.randint(1000, (2001,))
    expected, tokens = networks.smollm(weights, x), x.int().numpy()
    for bits in 8, 4:
        model = networks.example("smollm").load(weights, bits)
        keys, values = np.zeros((2, 30, 2048, 192), np.float16)
        model(tokens, keys=keys, values=values, at=0)
        with tempfile.NamedTemporaryFile(suffix=".gguf") as file:
            write_gguf(file.name, weights, bits)
            for count, at in (128, 0), (1, 128), (1, 2000):
                call = dict(tokens=tokens[at : at + count], keys=keys, values=values, at=at)
                yield race(
                    f"SmolLM2, {bits} bits, {count} after {at}",
                    lambda model=model, call=call: model(**call),
                    expected[at + count - 1],
                    "llama.cpp",
                    llama_cpp_ms(file.name, count, at),
                    tolerance=0.1,
                )


def attention():
    arrays = (
        "input q: f32[N, 512]; input k: f32[N, 512]; input v: f32[N, 512]; output y: f32[N, 512]"
    )
    for call in "attention(q, k, v, 64)", "causal_attention(q, k, v, 64, 0)":
        kernel, name = tegel.compile(f'import "nn.alg"; {arrays}; y = {call}'), call.split("(")[0]
        for length in 512, 2048, 8192:
            rows = torch.randn(3, length, 512)
            heads = rows.view(3, 1, length, 8, 64).transpose(2, 3).contiguous()

            def peer(heads=heads, is_causal=name != "attention"):
                return F.scaled_dot_product_attention(*heads, is_causal=is_causal)

            expected = peer()[0].transpose(0, 1).flatten(1)
            ours = lambda kernel=kernel, rows=rows: kernel(*rows)  # noqa: E731
            yield race(f"{name}, {length}", ours, expected, "PyTorch", peer)


def layers():
    """One convolution by Winograd's method, and a stack of dense layers."""
    a, w, b = torch.randn(1, 56, 56, 64), torch.randn(64, 64, 3, 3), torch.randn(64)
    layer = tegel.compile("""import "nn.alg"
        input a: f32[B, H, W, C]; input w: f32[O, C, 3, 3]; input b: f32[O]
        output y: f32[B, H, W, O]
        y = conv2d_winograd(a, w, b)""").prepare(w=w, b=b)
    last = w.contiguous(memory_format=torch.channels_last)

    def convolve():
        return F.conv2d(a.permute(0, 3, 1, 2), last, b, padding=1).permute(0, 2, 3, 1)

    yield race("Winograd, 56x56x64", lambda: layer(a), convolve(), "PyTorch", convolve)

    x, ws, bs = torch.randn(128, 512), torch.randn(8, 512, 512) / 16, torch.randn(8, 512)
    stack = tegel.compile("""import "nn.alg"
        input x: f32[M, D]; input w: f32[L, D, D]; input b: f32[L, D]; output h: f32[M, D]
        h[i, j] = x[i, j]
        repeat l in 0..L { z = linear(h, w[l], b[l]); h.next[i, j] = relu(z[i, j]) }""")
    stack = stack.prepare(w=ws, b=bs)

    def dense(h=x):
        for weight, bias in zip(ws, bs, strict=True):
            h = F.linear(h, weight, bias).relu_()
        return h

    yield race("8 dense layers, 128x512", lambda: stack(x), dense(), "PyTorch", dense)


def costs():
    """The memory of a prepared model, and the time to compile a deep one."""
    seconds, tokens = [], torch.arange(16)
    for depth in 2, 1, 30:  # the first pays for starting the compiler
        weights = networks.Weights()
        networks.minilm(weights, tokens, depth)
        encoder = None
        before = resident_bytes()
        encoder = networks.example("minilm").load(weights)
        start = time.perf_counter()
        encoder(tokens.int())
        seconds.append(time.perf_counter() - start)
        share = (resident_bytes() - before) / sum(w.nbytes for w in weights.values())
    yield {"note": f"MiniLM with 30 layers takes {share:.2f} times its weights' memory."}
    ratio = seconds[2] / seconds[1]
    yield {
        "note": f"Its first call, which compiles, takes {ratio:.2f} times as long as one layer's."
    }


torch.set_num_threads(THREADS)
torch.manual_seed(0)
for group in costs, resnet18, minilm, smollm, attention, layers:
    for row in group() if group.__name__ in (sys.argv[1:] or [group.__name__]) else ():
        print(json.dumps(row), flush=True)
