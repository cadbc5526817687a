"""The measure of logic depth, on paths drawn by hand."""

import pytest

from hwflow.synthesis.depth import Depth, depth_by_unit


def path(*steps):
    """Cells in a row between two flip-flops. A step is a type and the port it is entered by."""
    return {
        f"unit.cell{net}": {
            "type": kind,
            "connections": {port: [net], "O": [net + 1], "unused": ["0"]},
            "port_directions": {port: "input", "O": "output", "unused": "input"},
        }
        for net, (kind, port) in enumerate(s.split(".") for s in ("FDRE.D", *steps, "FDRE.D"))
    }


@pytest.mark.parametrize(
    ("steps", "depth", "shallow"),
    [
        (["LUT6.I0"] * 4, Depth(4, 0, 0), True),
        (["LUT6.I0"] * 5, Depth(5, 0, 0), False),
        (["LUT6.I0"] * 3 + ["FDRE.CE"] + ["INV.I"] * 2, Depth(3, 0, 0), True),
        (["ROM256X1.A7", "MUXF7.I0", "RAM64M.ADDRA", "SRL16E.A0"], Depth(3, 0, 0), True),
        (["LUT6.I0"] * 4 + ["RAM64M.DIA"] + ["LUT6.I0"] * 3, Depth(4, 0, 0), True),
        (["LUT2.I0", "CARRY4.S", "CARRY4.CI", "CARRY4.CI"], Depth(0, 1, 1), True),
        (["LUT2.I0", "CARRY4.S", "LUT2.I0"], Depth(0, 1, 2), False),
        (["CARRY4.S", "CARRY4.DI"], Depth(0, 2, 0), False),
    ],
)
def test_depth_of_a_path(steps, depth, shallow):
    found = depth_by_unit(path(*steps))["unit"]
    assert found == depth
    assert found.shallow == shallow
