"""Translates a neural network in ONNX to C. docs/networks.md has the design."""
