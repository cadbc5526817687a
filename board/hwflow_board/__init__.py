"""The board runtime. It needs NumPy, and pynq on a device."""
