"""A matrix layer with thresholds, in LUTs alone, for 1- and 2-bit weights and activations."""
