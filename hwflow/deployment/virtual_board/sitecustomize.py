"""Python imports this as it starts, so every program that uses pynq finds the virtual board."""

import os

import pynq
from virtual_device import VirtualDevice  # type: ignore[import-not-found]

pynq.Device.active_device = VirtualDevice(os.environ["HWFLOW_VIRTUAL_FAMILY"])
