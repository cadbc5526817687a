"""What goes wrong on boards, and what the user then reads."""

import gzip
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from hwflow.deployment.bundle import add_bitstream
from hwflow_board.bundle import Bundle
from hwflow_board.errors import InputError
from hwflow_board.handoff import Handoff
from hwflow_board.packing import StreamFormat
from tests.deployment.runs import loadable_copy, rewrite_bundle, script_on_board

# Each fault is set up, met and undone in one Python, since pynq takes a second to import.
FAULTS = """
import os, numpy as np, pynq
from unittest.mock import patch
from hwflow_board import Accelerator
from hwflow_board.dma import Dma
from hwflow_board.errors import HwflowError

device, image, result = pynq.Device.active_device, np.zeros(784, np.uint8), {}
Dma.patience_s = 0.1

def meet(fault, action=lambda: Accelerator(".")):
    try:
        action()
    except HwflowError as error:
        result[fault] = f"{type(error).__name__}: {error}"

with patch.dict(os.environ, BOARD="ZCU104"):
    meet("another board")
with patch.dict(os.environ, BOARD=""):
    meet("no environment")
with patch.dict(device.capabilities, MEMORY_MAPPED=True), patch("os.geteuid", lambda: 1000):
    meet("not root")
with patch.dict(device.capabilities, HWFLOW_VIRTUAL=False):
    meet("placeholder")
with patch.dict(device.registers, {0xF8000108: 21 << 12}):
    meet("clock out of reach")
meet("no bitstream", lambda: Accelerator("../unbuilt"))
meet("bad bitstream", lambda: Accelerator("../unloadable"))
meet("another design", lambda: Accelerator("../other"))
result["loaded by a refusal"] = hasattr(device, "timestamp")

first, second = Accelerator("."), Accelerator(".")
meet("replaced", lambda: first.predict(image))
meet("no memory", lambda: second.link.transfer(10**6))
device._core["command"] = ["false"]
meet("stall", lambda: second.predict(image))
meet("after a stall", lambda: second.predict(image))
result["after a reload"] = len(Accelerator(".").predict(image))
"""


@pytest.fixture(scope="module")
def met(compiled, tmp_path_factory):
    run = loadable_copy(compiled, tmp_path_factory.mktemp("faults") / "run")
    bit, hwh = run / "bundle/accelerator.bit", run / "bundle/accelerator.hwh"
    for name in ("unbuilt", "unloadable", "other"):
        shutil.copytree(compiled / "bundle", run / name)
    add_bitstream(run / "unloadable", hwh, hwh)
    (run / "other.hwh").write_text(hwh.read_text().replace('BYTES" VALUE="8"', 'BYTES" VALUE="9"'))
    add_bitstream(run / "other", bit, run / "other.hwh")
    return script_on_board(run / "bundle", FAULTS)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("another board", ["InputError", "for the Pynq-Z2", "is a ZCU104", "target.board"]),
        ("no environment", ["InputError", "environment is not set", "sudo -i"]),
        ("not root", ["InputError", "Only root", "sudo -i"]),
        ("placeholder", ["InputError", "placeholder", "hwflow bitstream"]),
        ("clock out of reach", ["ToolError", "fclk0 is 105 MHz", "needs 100 MHz"]),
        ("no bitstream", ["InputError", "no bitstream", "hwflow bitstream"]),
        ("bad bitstream", ["ToolError", "could not load", "dmesg"]),
        ("another design", ["InputError", "another design", "(9, 2) bytes"]),
        ("replaced", ["ToolError", "has replaced", "new Accelerator"]),
        ("no memory", ["ToolError", "contiguous memory", "smaller batch"]),
        ("stall", ["ToolError", "within 0.1 s", "odma0: control 0x1, address 0x18", "samples 1"]),
        ("after a stall", ["ToolError", "did not finish", "Load the bundle again"]),
    ],
)
def test_the_message_has_cause_and_remedy(met, fault, words):
    assert [word for word in words if word not in met[fault]] == [], met[fault]


def test_a_refused_bundle_never_reaches_the_fpga(met):
    assert not met["loaded by a refusal"]


def test_loading_again_cures_a_stall(met):
    assert met["after a reload"] == 1


@pytest.mark.parametrize(
    ("change", "words"), [({"clock_mhz": 150}, "100 MHz, not 150"), ({"part": "xck26"}, "its chip")]
)
def test_a_handoff_of_another_clock_or_chip(run, change, words):
    manifest = replace(Bundle.open(run / "bundle").manifest, **change)
    with pytest.raises(InputError, match=words):
        Handoff.read(run / "bundle/accelerator.hwh").check(manifest)


@pytest.mark.parametrize("text", ["", "<EDKSYSTEM><SYSTEMINFO DEVICE='7z020'/></EDKSYSTEM>"])
def test_a_file_that_is_no_accelerators_handoff(tmp_path, text):
    (tmp_path / "base.hwh").write_text(text)
    with pytest.raises(InputError, match=r"base\.hwh is not"):
        Handoff.read(tmp_path / "base.hwh")


@pytest.mark.parametrize(
    ("project", "board", "beat_bytes"),
    [
        ("disparity_z7020", "Pynq-Z1", 49),
        ("f2opt_tfc_z7020", "Pynq-Z2", 8),
        ("finnplus_transformer_zu3eg", "Ultra96", 4),
    ],
)
def test_vivados_own_handoff_files_drive_the_dmas(run, reference_data, project, board, beat_bytes):
    """The streams are described with each file's beat widths; their bytes stay the core's."""
    bundle, handoff = run / "bundle", run / "real.hwh"
    packed = reference_data / "vivado" / project / "finn-accel.hwh.gz"
    handoff.write_bytes(gzip.decompress(packed.read_bytes()))
    bitstream = shutil.copy(bundle / "accelerator.bit", run)
    manifest, samples = Bundle.open(bundle).manifest, Bundle.open(bundle).samples()
    size = json.loads((bundle / "accelerator.bit").read_text())["output_bytes"]
    rewrite_bundle(
        bundle,
        board=board,
        input_stream=replace(manifest.input_stream, lanes=2 * beat_bytes),
        output_stream=StreamFormat(size, size, 8, 1, False),
    )
    add_bitstream(bundle, bitstream, handoff)
    source = """
import pynq
from hwflow_board import Accelerator
from hwflow_board.bundle import Bundle
sent = Accelerator(".").outputs(Bundle.open(".").samples().raw[:20].reshape(20, -1))
result = [sent.tolist(), pynq.Clocks.fclk0_mhz]
"""
    sent, fclk0_mhz = script_on_board(bundle, source, board=board)
    outputs = manifest.output_stream.unpack(np.array(sent, np.uint8))
    assert np.array_equal(manifest.decoder.decode(outputs), samples.expected[:20])
    assert fclk0_mhz == pytest.approx(100, abs=0.01)
