"""Trains a small PyTorch network, whose hidden layer is one kernel, to tell two spirals apart."""

import torch

import tegel

fused = tegel.torch.op(
    tegel.compile(
        """
        import "nn.alg"
        input  x:     f32[B, F]
        input  w:     f32[D, F]
        input  bias:  f32[D]
        input  gain:  f32[D]
        output out:   f32[B, D]

        mixed     = linear(x, w, bias)
        normed    = rmsnorm(mixed, gain, 1e-5)
        out[i, j] = gelu(normed[i, j])
        """,
        name="hidden",
    )
)


class Hidden(torch.nn.Linear):
    def __init__(self, features: int, width: int) -> None:
        super().__init__(features, width)
        self.gain = torch.nn.Parameter(torch.ones(width))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return fused(x, self.weight, self.bias, self.gain)


torch.manual_seed(0)
radius, labels = 0.1 + torch.rand(512), torch.arange(512) % 2
angle = 7 * radius + torch.pi * labels
points = radius[:, None] * torch.stack([angle.cos(), angle.sin()], 1)

network = torch.nn.Sequential(Hidden(2, 32), Hidden(32, 32), torch.nn.Linear(32, 2))
optimiser = torch.optim.Adam(network.parameters(), 0.02)
for _ in range(200):
    optimiser.zero_grad()
    torch.nn.functional.cross_entropy(network(points), labels).backward()
    optimiser.step()
print(f"accuracy {(network(points).argmax(1) == labels).float().mean():.0%}")
