"""Vivado's hardware hand-off file (.hwh): the chip, the clocks and the widths of the streams."""

from __future__ import annotations

from dataclasses import dataclass
from math import isclose
from pathlib import Path
from xml.etree import ElementTree

from hwflow_board.errors import InputError
from hwflow_board.manifest import Manifest

PLACEHOLDER = b"hwflow placeholder"
"""Near the start of a .bit or .hwh that only the virtual board may load."""

_PLL_REFERENCE_MHZ = 100.0
# A PLL comes only so close to the frequency that it was asked for.
_CLOCK_TOLERANCE = 0.05
_REBUILD = "Run hwflow bitstream on this bundle's output folder, and copy the bundle again."


@dataclass(frozen=True)
class Handoff:
    chip: str
    clock_mhz: float  # the core's, which it shares with the DMAs
    has_pll: bool
    input_beat_bytes: int
    output_beat_bytes: int

    @property
    def fclk0_mhz(self) -> float:
        """What the processor must supply: a PLL's reference, or else the core's clock itself."""
        return _PLL_REFERENCE_MHZ if self.has_pll else self.clock_mhz

    @classmethod
    def read(cls, path: Path) -> Handoff:
        try:
            root = ElementTree.parse(path).getroot()
        except ElementTree.ParseError as error:
            raise InputError(f"{path.name} is not a hand-off file: {error}.", _REBUILD) from error

        def attribute(query: str, name: str) -> str:
            element = root.find(query)
            if element is None or name not in element.attrib:
                raise InputError(
                    f"{path.name} is not of a FINN accelerator: it has no {name} at {query}.",
                    _REBUILD,
                )
            return element.attrib[name]

        def beat_bytes(dma: str, port: str) -> int:
            interface = f".//MODULE[@INSTANCE='{dma}']//BUSINTERFACE[@NAME='{port}']"
            return int(attribute(f"{interface}/PARAMETER[@NAME='TDATA_NUM_BYTES']", "VALUE"))

        clock_hz = attribute(".//MODULE[@INSTANCE='idma0']//PORT[@NAME='ap_clk']", "CLKFREQUENCY")
        return cls(
            chip=attribute("SYSTEMINFO", "DEVICE"),
            clock_mhz=float(clock_hz) / 1e6,
            has_pll=root.find(".//MODULE[@MODTYPE='clk_wiz']") is not None,
            input_beat_bytes=beat_bytes("idma0", "m_axis_0"),
            output_beat_bytes=beat_bytes("odma0", "s_axis_0"),
        )

    def check(self, manifest: Manifest) -> None:
        """Refuse the hand-off of another design."""
        beats = self.input_beat_bytes, self.output_beat_bytes
        wanted = manifest.input_stream.beat_bytes, manifest.output_stream.beat_bytes
        if self.chip not in manifest.part:
            difference = f"its chip is {self.chip}, not {manifest.part}"
        elif beats != wanted:
            difference = f"its input and output beats have {beats} bytes, not {wanted}"
        elif not isclose(self.clock_mhz, manifest.clock_mhz, rel_tol=_CLOCK_TOLERANCE):
            difference = f"its clock is {self.clock_mhz:g} MHz, not {manifest.clock_mhz:g}"
        else:
            return
        raise InputError(f"The bundle's .hwh is of another design: {difference}.", _REBUILD)


def is_placeholder(path: Path) -> bool:
    with path.open("rb") as file:
        return PLACEHOLDER in file.read(256)
