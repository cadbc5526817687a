import json
import subprocess
import sys

import numpy as np
import pytest

from hwflow.deployment.bundle import add_bitstream, add_resources, write_bundle
from hwflow_board import Accelerator
from hwflow_board.bundle import CHECKSUMS, Bundle, checksum
from hwflow_board.errors import InputError
from tests.board.software import SoftwareLink, manifest_of
from tests.deployment.runs import rewrite_bundle, scaled_network

NETWORK = scaled_network((16, 8, 3), 3, 255)
IMAGES = np.random.default_rng(0).integers(256, size=(50, 16), dtype=np.uint8)


@pytest.fixture
def bundle(tmp_path):
    folder = tmp_path / "a 'bundle'"
    manifest = manifest_of(NETWORK, classes=("é", "\n", "<b>"))
    write_bundle(folder, manifest, IMAGES, None, NETWORK.scores(IMAGES))
    for name in ("bit", "hwh"):
        (tmp_path / name).write_text(name)
    add_bitstream(folder, tmp_path / "bit", tmp_path / "hwh")
    return folder


def test_a_bundle_gives_the_networks_scores_to_the_bit(bundle):
    opened = Bundle.open(bundle)
    samples = opened.samples()
    accelerator = Accelerator(bundle, SoftwareLink(NETWORK, opened.manifest))
    assert np.array_equal(accelerator.scores(samples.raw), NETWORK.scores(IMAGES))
    assert np.array_equal(samples.expected, NETWORK.scores(IMAGES))
    assert samples.truth is None
    assert opened.manifest.classes == ("é", "\n", "<b>")


@pytest.mark.parametrize(
    "name",
    ["manifest.json", "test.npz", "accelerator.bit", "accelerator.hwh", "hwflow_board/dma.py"],
)
def test_a_cut_off_or_missing_file_is_named(bundle, name):
    (bundle / name).write_bytes((bundle / name).read_bytes()[:-1])
    with pytest.raises(InputError, match=f"damaged: {name} has changed"):
        Bundle.open(bundle)
    (bundle / name).unlink()
    with pytest.raises(InputError, match=f"damaged: {name} is missing"):
        Bundle.open(bundle)


@pytest.mark.parametrize("content", [b"", b"\xff\xfe", b"no checksums\n", None])
def test_damaged_checksums_are_refused(bundle, content):
    (bundle / CHECKSUMS).unlink()
    if content is not None:
        (bundle / CHECKSUMS).write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        Bundle.open(bundle)


def test_checksums_cannot_name_a_file_outside(bundle):
    with (bundle / CHECKSUMS).open("a") as file:
        file.write(f"{checksum(bundle.parent / 'bit')}  ../bit\n")
    with pytest.raises(InputError, match="damaged"):
        Bundle.open(bundle)


def test_another_folder_is_not_a_bundle(tmp_path):
    with pytest.raises(InputError, match="not a bundle"):
        Bundle.open(tmp_path)


def test_a_newer_format_is_refused(bundle):
    path, sums = bundle / "manifest.json", bundle / CHECKSUMS
    before = checksum(path)
    path.write_text(json.dumps({"format_version": 2}))
    sums.write_text(sums.read_text().replace(before, checksum(path)))
    with pytest.raises(InputError, match="format 2"):
        Bundle.open(bundle)


def test_later_stages_add_to_a_bundle_but_never_bless_damage(bundle):
    counts = {"lut": 1, "ff": 2, "bram18": 3, "dsp": 4}
    add_resources(bundle, "implementation", {"lut": 99, "wns_ns": 0.5, "core": counts})
    assert Bundle.open(bundle).manifest.resources == {"implementation": counts}
    (bundle / "accelerator.bit").write_text("other")
    with pytest.raises(InputError, match="damaged"):
        add_resources(bundle, "synthesis", counts)


def test_a_new_network_drops_the_old_bitstream(bundle):
    rewrite_bundle(bundle)
    assert not list(bundle.glob("accelerator.*"))


def test_without_pynq_the_command_gives_the_remedy(bundle):
    command = [sys.executable, "-m", "hwflow_board"]
    done = subprocess.run(command, cwd=bundle, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "no PYNQ device" in done.stderr
    assert "sudo -i" in done.stderr
    assert "Traceback" not in done.stderr
