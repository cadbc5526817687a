"""Reads a fully connected QONNX model into the integer network, and runs it as the oracle."""
