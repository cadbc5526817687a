"""The hwflow command."""
