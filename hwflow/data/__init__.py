"""Data sets: reading, splitting and encoding them."""
