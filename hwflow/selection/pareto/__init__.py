"""The hardware-aware search over depth, widths and bit widths."""
