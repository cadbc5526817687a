"""Running the RTL in Verilator and proving it against the integer network."""
