"""examples/models, with small random weights, against PyTorch."""

import runpy
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from support import ROOT, random

peers = SimpleNamespace(**runpy.run_path(ROOT / "bench/models/networks.py"))
TOKENS = torch.tensor([5, 1, 8, 8, 0, 19, 3])


@pytest.mark.parametrize("winograd", [0, 4])
def test_resnet18(winograd):
    weights, pictures = peers.Weights(), random((2, 224, 224, 3))
    expected = peers.resnet18(weights, torch.from_numpy(pictures).permute(0, 3, 1, 2), 4, 10)
    network = peers.example("resnet18").load(weights, defines=dict(WINOGRAD=winograd))
    np.testing.assert_allclose(network(pictures), expected, rtol=1e-4, atol=1e-4)


def test_minilm():
    weights = peers.Weights()
    expected = peers.minilm(weights, TOKENS, layers=2, width=64, words=20)
    encoder = peers.example("minilm").load(weights)
    np.testing.assert_allclose(encoder(TOKENS.int()), expected, atol=1e-5)


# With fewer bits the activations are rounded, though these weights are not.
@pytest.mark.parametrize(("bits", "tolerance"), [(16, 0.01), (8, 0.1), (4, 0.1)])
def test_smollm(bits, tolerance):
    weights, sizes = peers.Weights(), dict(D=64, HEAD=16, KV=32)
    expected = peers.smollm(weights, TOKENS, layers=2, words=20, wide=96, **sizes)
    model = peers.example("smollm").load(weights, bits, dict(sizes, F=96))
    keys, values = np.zeros((2, 2, 9, 32), np.float16)
    for start, end in (0, 5), (5, 6), (6, 7):
        scores = model(TOKENS[start:end].int(), keys=keys, values=values, at=start)
        np.testing.assert_allclose(scores, expected[end - 1], atol=tolerance)
