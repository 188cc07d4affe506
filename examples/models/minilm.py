"""Embeds sentences, and prints how alike each pair is: python minilm.py SENTENCE...

Needs huggingface_hub, safetensors and tokenizers.
"""

import sys
from pathlib import Path

import numpy as np

import tegel

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ATTENTION = ["self.query", "self.key", "self.value", "output.dense"]


def load(weights, **options):
    """The encoder, prepared from tensors that have the names of Hugging Face's BertModel."""
    layers = sum(name.endswith("intermediate.dense.bias") for name in weights)

    def stacked(*parts):
        rows = [[weights[f"encoder.layer.{n}.{part}"] for part in parts] for n in range(layers)]
        return np.array(rows) if len(parts) > 1 else np.array(rows)[:, 0]

    norms = [
        f"{at}output.LayerNorm.{row}" for at in ("attention.", "") for row in ("weight", "bias")
    ]
    return tegel.load(Path(__file__).with_suffix(".alg"), **options).prepare(
        words=weights["embeddings.word_embeddings.weight"],
        places=weights["embeddings.position_embeddings.weight"]
        + weights["embeddings.token_type_embeddings.weight"][0],
        first_norm=np.stack([weights[f"embeddings.LayerNorm.{row}"] for row in ("weight", "bias")]),
        w=stacked(*(f"attention.{part}.weight" for part in ATTENTION)),
        b=stacked(*(f"attention.{part}.bias" for part in ATTENTION)),
        up_w=stacked("intermediate.dense.weight"),
        up_b=stacked("intermediate.dense.bias"),
        down_w=stacked("output.dense.weight"),
        down_b=stacked("output.dense.bias"),
        norms=stacked(*norms).reshape(layers, 2, 2, -1),
    )


if __name__ == "__main__":
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    if len(sys.argv) < 2:
        sys.exit(__doc__)
    encoder = load(load_file(hf_hub_download(MODEL, "model.safetensors")))
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    vectors = np.stack([encoder(np.int32(tokenizer.encode(text).ids)) for text in sys.argv[1:]])
    for text, row in zip(sys.argv[1:], vectors @ vectors.T, strict=True):
        print(*(f"{alike:5.2f}" for alike in row), text)
