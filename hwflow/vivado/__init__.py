"""Building the bitstream with FINN's ZynqBuild and Vivado."""
