"""Forward and backward together, beside eager PyTorch and torch.compile."""
