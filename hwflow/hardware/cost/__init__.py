"""The cost model: terms from the structure of the RTL, weighed by a calibration on Yosys."""
