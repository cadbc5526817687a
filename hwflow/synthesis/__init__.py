"""Counting resources with Yosys."""
