"""The runtime's work on the processor, against finn-plus-driver's on the same bytes.

Times the way from 10,000 raw images to filled DMA buffers, and from output buffers to scores. The
DMAs take no time. The driver has no quantiser or decoder, so it is lent hwflow's; and it is timed
at its best batch size. The driver needs NumPy 1, so this needs an environment of its own:

    python3 -m venv peer && peer/bin/pip install 'numpy<2' bitstring qonnx
    peer/bin/pip install --no-deps finn-plus-driver==1.6.1
    PYTHONPATH=board peer/bin/python -m benchmarks.runtime --mnist FOLDER
"""

import argparse
import gzip
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from finn_plus_driver.packing import finnpy_to_packed_bytearray, packed_bytearray_to_finnpy
from qonnx.core.datatype import DataType

from hwflow_board.accelerator import Accelerator
from hwflow_board.dma import Dma
from hwflow_board.encoding import InputQuantiser, ScoreDecoder
from hwflow_board.features import FeatureEncoder
from hwflow_board.manifest import Manifest
from hwflow_board.packing import StreamFormat

# Input bits, lanes and score bits. The driver has short cuts for 1-bit inputs in whole bytes,
# for 8-bit inputs, and for 16-bit scores.
CASES = [(1, 56, 8), (1, 64, 9), (1, 49, 9), (2, 28, 10), (2, 32, 10), (3, 16, 12), (4, 16, 14)]
CASES += [(8, 8, 14), (8, 8, 16)]
REVERSED = {"reverse_inner": True, "reverse_endian": True}


class Buffer(np.ndarray):
    """A DMA buffer with no cache to keep."""

    device_address = 0

    def flush(self) -> None: ...
    def invalidate(self) -> None: ...


def manifest_for(bits: int, lanes: int, score_bits: int) -> Manifest:
    levels, ones = 2**bits - 1, np.ones(10)
    return Manifest(
        board="Pynq-Z2",
        clock_mhz=100,
        encoder=FeatureEncoder(784, peak=255),
        quantiser=InputQuantiser(((np.arange(levels) + 0.5) * 255 / levels).astype("f4")[None]),
        input_stream=StreamFormat(784, -(-784 // lanes) * lanes, bits, lanes, signed=False),
        output_stream=StreamFormat(10, 10, score_bits, 1, signed=True),
        decoder=ScoreDecoder(ones / 2, ones / 7, ones / 3),
    )


def instant_accelerator(manifest: Manifest, sent: np.ndarray) -> Accelerator:
    """The whole runtime, on DMAs that are always done and buffers that start with `sent`."""
    registers = SimpleNamespace(read=lambda offset: 6, write=lambda offset, word: None)
    overlay = SimpleNamespace(idma0=registers, odma0=registers, is_loaded=lambda: True)
    dma = Dma(overlay, lambda shape: np.resize(sent, shape).view(Buffer), manifest)
    return Accelerator(manifest, dma)


def driver_scores(
    manifest: Manifest, images: np.ndarray, inputs: np.ndarray, outputs: np.ndarray
) -> np.ndarray:
    """The steps of FINNDMAOverlay.execute, in batches of the buffers' length."""
    stream, scores, batch = manifest.input_stream, [], len(inputs)
    input_type = DataType["BINARY" if stream.bits == 1 else f"UINT{stream.bits}"]
    score_type = DataType[f"INT{manifest.output_stream.bits}"]
    for start in range(0, len(images), batch):
        codes = manifest.quantiser.encode(images[start : start + batch])
        if stream.padded_values > stream.values:
            codes = np.pad(codes, ((0, 0), (0, stream.padded_values - stream.values)))
        folded = codes.reshape(batch, stream.beats, stream.lanes)
        np.copyto(inputs, finnpy_to_packed_bytearray(folded, input_type, **REVERSED))
        sums = packed_bytearray_to_finnpy(outputs.copy(), score_type, (batch, 10, 1), **REVERSED)
        scores.append(manifest.decoder.decode(sums.reshape(batch, 10)))
    return np.concatenate(scores)


def best_ms(work: Callable[[], object], seconds: float = 0.4) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return 1e3 * min(times)


def compare(manifest: Manifest, images: np.ndarray) -> tuple[float, float]:
    """The driver's milliseconds and hwflow's, once both are seen to give the same."""
    inward, outward = manifest.input_stream, manifest.output_stream
    top = 2 ** (outward.bits - 1)
    sent = outward.pack(np.random.default_rng(0).integers(-top, top, (len(images), 10)))
    accelerator = instant_accelerator(manifest, sent)
    driver_ms = []
    for batch in (500, len(images)):
        inputs = np.zeros((batch, inward.beats, inward.beat_bytes), np.uint8)
        outputs = sent[:batch].reshape(batch, 10, -1)
        driver = partial(driver_scores, manifest, images, inputs, outputs)
        np.testing.assert_array_equal(driver()[:99], accelerator.scores(images)[:99])
        packed = inward.pack(manifest.quantiser.encode(images[-batch:]))
        np.testing.assert_array_equal(inputs.reshape(batch, -1), packed)
        driver_ms.append(best_ms(driver))
    return min(driver_ms), best_ms(partial(accelerator.scores, images))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--mnist", type=Path, required=True, help="the folder with t10k-images-idx3-ubyte.gz"
    )
    stored = gzip.decompress((parser.parse_args().mnist / "t10k-images-idx3-ubyte.gz").read_bytes())
    images = np.frombuffer(stored, np.uint8, offset=16).reshape(-1, 784)
    print(f"NumPy {np.__version__}, {len(images):,} images, CPU time\n")
    print("| Input bits | Lanes | Score bits | finn-plus-driver, ms | hwflow, ms | Ratio |")
    print("|---|---|---|---|---|---|")
    for case in CASES:
        driver_ms, own_ms = compare(manifest_for(*case), images)
        cells = [*map(str, case), f"{driver_ms:.1f}", f"{own_ms:.1f}", f"{driver_ms / own_ms:.1f}x"]
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
