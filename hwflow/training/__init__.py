"""Quantised training: one network with Brevitas, or many as one stack."""
