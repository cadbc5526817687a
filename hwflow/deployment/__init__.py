"""Bundles, and running them on a real or a virtual board."""
