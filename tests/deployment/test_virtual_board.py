"""The unmodified runtime on the unmodified pynq, in a board's Python, against the real RTL."""

import json

import numpy as np
import pytest

from hwflow.basics.digest import folder_digests
from hwflow.data.load import load_dataset
from hwflow.data.spec import DataSpec
from hwflow.deployment.virtual import measure_virtual
from hwflow.network.integer import IntegerNetwork
from hwflow_board.bundle import CHECKSUMS, Bundle, Samples, checksum
from hwflow_board.errors import CheckError
from hwflow_board.features import FeatureEncoder
from hwflow_board.metrics import evaluate
from hwflow_board.noise import sweep
from tests.deployment.runs import (
    image_run,
    on_board,
    rewrite_bundle,
    scaled_network,
    script_on_board,
    write_run,
)
from tests.designs import fold


@pytest.mark.parametrize(("board", "clock_mhz"), [("Pynq-Z2", 50), ("KV260", 150)])
def test_measurements_at_any_clock_keep_the_reference_at_100_mhz(tmp_path, board, clock_mhz):
    run = image_run(tmp_path / "a 'run'", board, clock_mhz)
    before = folder_digests(run / "bundle")
    results = measure_virtual(run)
    assert list(results) == ["virtual_board"]
    assert folder_digests(run / "bundle") == before

    found, samples = results["virtual_board"], Bundle.open(run / "bundle").samples()
    network, pixels = IntegerNetwork.load(run / "network.npz"), samples.raw.reshape(300, -1)
    assert (found["samples"], found["mismatches"]) == (300, 0)
    assert evaluate(network.scores(pixels), samples.truth).items() <= found.items()
    assert found["noise"] == sweep(network.scores, pixels, samples.truth, 255)
    assert found["clock_mhz"] == clock_mhz
    assert found["fclk0_mhz"] == pytest.approx(100, abs=0.01)
    assert found["cycles_per_sample"] == pytest.approx(784 / 16, rel=0.001)
    assert found["accelerator_fps"] == pytest.approx(clock_mhz * 1e6 / 49, rel=0.01)
    assert 49 < found["latency_us"] * clock_mhz < 150
    assert found["power_w"] is None
    assert (found["resources"]["used"]["neurons"], found["resources"]["budget"]) == (
        4,
        {"neurons": 8},
    )
    assert found["versions"]["numpy"].startswith("1.21.")


def test_all_of_mnists_test_images(run, reference_data):
    data = load_dataset(DataSpec(name="mnist", path=reference_data / "mnist"), seed=0)
    scores = IntegerNetwork.load(run / "network.npz").scores(data.test.x)
    rewrite_bundle(run / "bundle", Samples(data.raw_test, scores, data.test.y))
    found = measure_virtual(run)["virtual_board"]
    assert (found["samples"], found["mismatches"]) == (10_000, 0)
    assert evaluate(scores, data.test.y).items() <= found.items()


def test_a_regression_on_raw_table_rows_and_a_model_without_data(tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        f"{rng.normal():.3f},{rng.choice(['a', 'b', 'c'])},{rng.normal():.3f}" for _ in range(99)
    ]
    (tmp_path / "rows.csv").write_text("\n".join(["size,kind,price", "NA,a,1", *rows]))
    spec = DataSpec(path=tmp_path / "rows.csv", label="price", task="regression")
    data = load_dataset(spec, seed=0)
    network = scaled_network((data.encoder.features, 4, 1), 6, 1.0)
    design = fold(network.shape, [(1, 1), (1, 1)])
    test_set = data.encoder, data.raw_test, data.test.y
    run = write_run(tmp_path / "run", network, design, *test_set, targets=data.targets)
    found = measure_virtual(run)["virtual_board"]
    assert found["mae"] == pytest.approx(np.abs(network.scores(data.test.x) - data.test.y).mean())
    assert (found["mismatches"], found["noise"]) == (0, [])

    generated = rng.random((1, data.encoder.features), np.float32)
    encoder = FeatureEncoder.plain(data.encoder.features)
    rewrite_bundle(run / "bundle", Samples(generated, network.scores(generated)), encoder=encoder)
    found = measure_virtual(run)["virtual_board"]
    assert (found["samples"], found["mismatches"]) == (1, 0)
    assert not {"mae", "accuracy"} & found.keys()


def test_one_wrong_score_fails_and_is_named(run):
    samples = Bundle.open(run / "bundle").samples()
    samples.expected[123, 4] += 1e-9
    rewrite_bundle(run / "bundle", samples)
    with pytest.raises(CheckError, match=r"1 of 300 samples .* sample 123"):
        measure_virtual(run)


def test_the_command_writes_json(run):
    done = on_board(run / "bundle", "-m", "hwflow_board")
    assert done.returncode == 0, done.stderr
    assert "0 mismatches in 300 samples" in done.stdout
    assert "neurons 4 of 8" in done.stdout
    assert json.loads((run / "bundle/measured.json").read_text())["virtual_board"]["samples"] == 300


@pytest.mark.parametrize("line", ["self.inputs.flush()", "self.outputs.invalidate()"])
def test_a_runtime_that_forgets_the_cache_is_caught(run, line):
    source, sums = run / "bundle/hwflow_board/dma.py", run / "bundle" / CHECKSUMS
    before = checksum(source)
    source.write_text(source.read_text().replace(line, "pass"))
    sums.write_text(sums.read_text().replace(before, checksum(source)))
    done = on_board(run / "bundle", "-m", "hwflow_board")
    assert done.returncode == 1
    assert "scores that differ" in done.stderr


def test_batches_reuse_two_buffers_and_are_packed_during_the_transfer(run):
    found = script_on_board(
        run / "bundle",
        """
import numpy as np, pynq
from hwflow_board import Accelerator
from hwflow_board.bundle import Bundle
from hwflow_board.packing import StreamFormat

device, samples, result = pynq.Device.active_device, Bundle.open(".").samples(), {}
allocate, pack, sizes, busy = device.allocate, StreamFormat.pack, [], []
device.allocate = lambda shape, *a, **k: sizes.append(shape[0]) or allocate(shape, *a, **k)
StreamFormat.pack = lambda *a: busy.append(device._odma.running) or pack(*a)
accelerator = Accelerator(".", batch=1000)

def exact(rows):
    return np.array_equal(accelerator.scores(samples.raw[rows]), samples.expected[rows])

result["exact"] = [exact(np.arange(10_001) % 300)]
result["busy"], result["cycles"] = list(busy), device.simulated_seconds() * 100e6
result["exact"] += [exact(slice(None, None, -7)), exact([5]), exact(slice(0))]
result["sizes"] = list(sizes)
result["label"] = accelerator.predict(samples.raw[1]).tolist()

# A call is abandoned, as by Ctrl-C, with a transfer under way.
packed = np.zeros((9, accelerator.manifest.input_stream.sample_bytes), np.uint8)
next(accelerator.link.exchange([packed, packed]))
result["exact"] += [device._odma.running and exact(slice(20))]
""",
    )
    assert found["exact"] == [True] * 5
    assert found["busy"] == [False] + [True] * 10
    assert found["cycles"] == pytest.approx(10_001 * 49, rel=0.002)
    assert found["sizes"] == [1000] * 4
    assert found["label"] == ["abcdefghij"[Bundle.open(run / "bundle").samples().truth[1]]]


def test_power_is_read_idle_and_during_transfers(run):
    """No sensor exists here, so rails stand in for those of pynq.get_rails."""
    found = script_on_board(
        run / "bundle",
        """
import pynq
from pynq.pmbus import Rail
from hwflow_board.measure import measure
from hwflow_board.summary import summary

device = pynq.Device.active_device

class Sensor:
    value = property(lambda _: 3.0 if device._odma.running else 2.0)

core = Rail("INT")
core.power = Sensor()
device.get_rails = lambda: {"INT": core, "voltage only": Rail("AUX")}
section = measure(".")["virtual_board"]
result = [section["power_w"], summary(section)]
""",
    )
    assert found[0] == {"idle": {"INT": 2.0}, "busy": {"INT": 3.0}}
    assert "INT: 3.00 W busy, 2.00 W idle" in found[1]


def test_an_old_numpy_encodes_and_packs_the_same_bytes(run):
    source = """
import numpy as np
from hwflow_board.encoding import InputQuantiser
from hwflow_board.packing import StreamFormat

result, pixels = [], (np.arange(780).reshape(20, 39) * 37 % 256).astype(np.uint8)
for bits in range(1, 9):
    edges = np.linspace(0, 255, 2**bits + 1, dtype=np.float32)[None, 1:-1]
    stream = StreamFormat(39, 44, bits, 11, False)
    for rows in (1, 39):
        for features in (pixels, pixels.astype(np.float32)):
            packed = stream.pack(InputQuantiser(edges.repeat(rows, 0)).encode(features))
            result += [packed.tolist(), stream.unpack(packed).tolist()]
result.append(StreamFormat(5, 6, 43, 2, True).unpack(pixels[:, :33].copy()).tolist())
"""
    here = {}
    exec(source, here)
    assert script_on_board(run / "bundle", source) == here["result"]


def test_the_notebook_runs(run):
    home = {name: str(run) for name in ("IPYTHONDIR", "MPLCONFIGDIR")}
    cell = "%run on_board.ipynb\nprint('figures:', len(plt.get_fignums()))"
    done = on_board(run / "bundle", "-m", "IPython", "-c", cell, MPLBACKEND="agg", **home)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "0 mismatches in 300 samples" in done.stdout
    assert "All 300 samples match." in done.stdout
    assert "figures: 2" in done.stdout
