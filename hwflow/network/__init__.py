"""The integer network, and reading it from QONNX."""
