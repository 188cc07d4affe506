"""Answers a prompt, taking the likeliest token each time: python smollm.py PROMPT [BITS]

BITS is 16, 8 or 4, for each weight. Needs huggingface_hub, safetensors, ml_dtypes and tokenizers.
"""

import sys
from pathlib import Path

import numpy as np

import tegel

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MATRICES = [f"self_attn.{part}_proj" for part in "qkvo"]
MATRICES += [f"mlp.{part}_proj" for part in ("gate", "up", "down")]


def quantize(w, bits):
    """GGUF's Q8_0 or Q4_0: the blocks of weights, and their scales."""
    blocks = np.float32(w).reshape(*w.shape[:-1], -1, 32)
    peak = np.take_along_axis(blocks, abs(blocks).argmax(-1)[..., None], -1)
    scales = abs(peak) / 127 if bits == 8 else peak / -8
    levels = np.round(blocks / np.where(scales, scales, 1))
    if bits == 8:
        return np.int8(levels), np.float16(scales[..., 0])
    halves = np.uint8(np.minimum(levels + 8, 15))
    return halves[..., :16] | halves[..., 16:] << 4, np.float16(scales[..., 0])


def load(weights, bits=8, defines=(), **options):
    """The model, prepared from tensors that have the names of Hugging Face's LlamaForCausalLM."""
    layers = sum(name.endswith("input_layernorm.weight") for name in weights)

    def stacked(part):
        return np.stack([weights[f"model.layers.{n}.{part}.weight"] for n in range(layers)])

    norms = np.stack([stacked("input_layernorm"), stacked("post_attention_layernorm")], 1)
    named = dict(norms=np.float32(norms), last_norm=np.float32(weights["model.norm.weight"]))
    words = weights["model.embed_tokens.weight"]
    for n, w in enumerate([*map(stacked, MATRICES), words[None]]):
        if bits == 16:
            named[f"w@{n}"] = np.float16(w)
        else:
            named[f"w@{n}"], named[f"scales@{n}"] = quantize(w, bits)
    defines = dict(defines, BITS=bits)
    kernel = tegel.load(Path(__file__).with_suffix(".alg"), defines=defines, **options)
    return kernel.prepare(V=len(words), **named)


def generate(model, prompt, cache):
    """Yields tokens while the cache has room. It is f16[2, layers, room, KV]."""
    at, tokens = 0, prompt
    while at + len(tokens) <= cache.shape[2]:
        scores = model(np.int32(tokens), keys=cache[0], values=cache[1], at=at)
        at, tokens = at + len(tokens), [int(scores.argmax())]
        yield tokens[0]


if __name__ == "__main__":
    import ml_dtypes  # noqa: F401 (NumPy then knows the file's bfloat16)
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer
    from tokenizers.decoders import DecodeStream

    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["16"], ["8"], ["4"]):
        sys.exit(__doc__)
    model = load(load_file(hf_hub_download(MODEL, "model.safetensors")), *map(int, sys.argv[2:]))
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    prompt = tokenizer.encode(f"<|im_start|>user\n{sys.argv[1]}<|im_end|>\n<|im_start|>assistant\n")
    cache, stream = np.zeros((2, 30, len(prompt) + 512, 192), np.float16), DecodeStream()
    for token in generate(model, prompt.ids, cache):
        if token == tokenizer.token_to_id("<|im_end|>"):
            break
        print(stream.step(tokenizer, token) or "", end="", flush=True)
    print()
