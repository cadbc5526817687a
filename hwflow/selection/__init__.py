"""Topology selection, on training and validation data only."""
