"""From a data set and a neuron budget to a proven FPGA accelerator."""
