"""Bit upsets and input noise, and what they do to the answers."""
