"""The board, through pynq: loads a bitstream, sets the clock and reads the power sensors."""

from __future__ import annotations

import os
import time
import warnings
from collections.abc import Callable
from functools import cached_property
from math import isclose
from typing import Any

from hwflow_board.bundle import BITSTREAM, HANDOFF, Bundle
from hwflow_board.dma import Dma
from hwflow_board.errors import HwflowError, InputError, ToolError
from hwflow_board.handoff import Handoff, is_placeholder

_LOG_IN_AS_ROOT = (
    "On the board, use a login shell of root (sudo -i), which has PYNQ's environment, or Jupyter. "
    "Without a board, use hwflow deploy --virtual."
)
# No register may be touched until the core's PLL has locked and its reset has ended.
_PLL_LOCK_S = 0.01


class Device:
    """The board that this runs on, with a bundle's bitstream loaded."""

    def __init__(self, bundle: Bundle) -> None:
        self._pynq, device = _find_pynq()
        self.is_virtual: bool = device.has_capability("HWFLOW_VIRTUAL")
        # The virtual board's FPGA has a time of its own, and the host's sensors are not its.
        self.seconds: Callable[[], float] = (
            device.simulated_seconds if self.is_virtual else time.perf_counter
        )
        self._get_rails = (device if self.is_virtual else self._pynq).get_rails
        self._check(bundle)
        handoff = Handoff.read(bundle.folder / HANDOFF)
        handoff.check(bundle.manifest)
        try:
            overlay = self._load(bundle, handoff.fclk0_mhz)
        except HwflowError:
            raise
        except Exception as error:  # pynq's errors share no narrower base
            raise ToolError(
                f"pynq could not load {BITSTREAM}: {error}",
                "See the last lines of dmesg, and restart the board.",
            ) from error
        self.fclk0_mhz: float = self._pynq.Clocks.fclk0_mhz
        self.clock_mhz = handoff.clock_mhz
        self.dma = Dma(overlay, self._allocate, bundle.manifest)

    @property
    def pynq_version(self) -> str:
        return str(self._pynq.__version__)

    def power_w(self) -> dict[str, float]:
        """What each rail draws now; nothing on a board without sensors."""
        return {name: float(sensor.value) for name, sensor in self._power_sensors.items()}

    @cached_property
    def _power_sensors(self) -> dict[str, Any]:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # pynq warns where there are no sensors
            rails = self._get_rails()
        return {name: rail.power for name, rail in rails.items() if rail.power}

    def _check(self, bundle: Bundle) -> None:
        board, wanted = os.environ["BOARD"], bundle.manifest.board
        if not board.lower().startswith(wanted.lower()):
            raise InputError(
                f"The bundle is for the {wanted}, but this board is a {board}.",
                "Set target.board to this board, and run hwflow bitstream again.",
            )
        if not {BITSTREAM, HANDOFF} <= bundle.checksums.keys():
            raise InputError(
                "The bundle has no bitstream yet.",
                "Run hwflow bitstream on a machine with Vivado, and copy the bundle again.",
            )
        for name in (BITSTREAM, HANDOFF):
            if is_placeholder(bundle.folder / name) and not self.is_virtual:
                raise InputError(
                    f"{name} is the virtual board's placeholder, which no real board can load.",
                    "Run hwflow bitstream on a machine with Vivado, and copy the bundle again.",
                )

    def _load(self, bundle: Bundle, fclk0_mhz: float) -> Any:
        overlay = self._pynq.Overlay(str(bundle.folder / BITSTREAM), download=False)
        # pynq would copy fclk0's divisors from the .hwh, which are wrong on an image with other
        # PLL settings. Set the frequency instead, and before the core's PLL locks to it.
        overlay.clock_dict = {index: c for index, c in overlay.clock_dict.items() if index != 0}
        self._pynq.Clocks.fclk0_mhz = fclk0_mhz
        if not isclose(found_mhz := self._pynq.Clocks.fclk0_mhz, fclk0_mhz, rel_tol=0.001):
            raise ToolError(
                f"fclk0 is {found_mhz:g} MHz, but the design needs {fclk0_mhz:g} MHz.",
                "This board's boot files set clocks that cannot give it. Use a stock PYNQ image.",
            )
        overlay.download()
        time.sleep(_PLL_LOCK_S)
        return overlay

    def _allocate(self, shape: tuple[int, int]) -> Any:
        try:
            return self._pynq.allocate(shape, "u1", cacheable=True)
        except RuntimeError as error:
            raise ToolError(
                f"The board has no {shape[0] * shape[1]:,} bytes of contiguous memory: {error}",
                "Use a smaller batch, or close other notebooks.",
            ) from error


def _find_pynq() -> tuple[Any, Any]:
    """The pynq package and its device."""
    try:
        import pynq

        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the error below says the same
            device = pynq.Device.active_device
    except (ImportError, OSError, RuntimeError) as error:
        raise InputError(f"There is no PYNQ device here: {error}.", _LOG_IN_AS_ROOT) from error
    if device.has_capability("MEMORY_MAPPED") and os.geteuid() != 0:
        raise InputError("Only root may load a bitstream.", _LOG_IN_AS_ROOT)
    if not os.environ.get("BOARD"):
        raise InputError("PYNQ's environment is not set: there is no BOARD.", _LOG_IN_AS_ROOT)
    return pynq, device
