"""Whole networks with no schedule, beside ONNX Runtime, llama.cpp and PyTorch."""
