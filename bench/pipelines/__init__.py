"""Halide versions of the examples: one module for each, named after it, with a `define`."""
