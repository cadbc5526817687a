"""Measures a bundle on the board: exactness, metrics, speed, power and resources."""

from __future__ import annotations

import os
import platform
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hwflow_board import noise
from hwflow_board.accelerator import Accelerator
from hwflow_board.bundle import Bundle, Samples
from hwflow_board.device import Device
from hwflow_board.dma import Transfer
from hwflow_board.manifest import Manifest
from hwflow_board.metrics import evaluate
from hwflow_board.sampling import spread_rows

_TIMED_BYTES = 2**24  # of the 128 MB of contiguous memory on a Zynq-7000


@dataclass(frozen=True)
class Effort:
    """How much is run besides the test set, which is always run whole."""

    timed_samples: int
    repeats: int
    noise_samples: int
    power_s: float


_ON_A_BOARD = Effort(timed_samples=100_000, repeats=5, noise_samples=10_000, power_s=2.0)
# Simulation is slow, and its time has no jitter to average out.
_IN_SIMULATION = Effort(timed_samples=256, repeats=1, noise_samples=500, power_s=0.2)


def measure(folder: str | os.PathLike[str]) -> dict[str, Any]:
    """One section of results.json, under its name: "board" or "virtual_board"."""
    bundle = Bundle.open(folder)
    device, manifest, samples = Device(bundle), bundle.manifest, bundle.samples()
    accelerator = Accelerator(manifest, device.dma)
    effort = _IN_SIMULATION if device.is_virtual else _ON_A_BOARD
    section = {
        "board": manifest.board,
        "simulated_time": device.is_virtual,
        "clock_mhz": device.clock_mhz,
        "fclk0_mhz": device.fclk0_mhz,
        **_test(accelerator, samples),
        **_load(device, manifest, samples, effort),
        "noise": _noise(accelerator, samples, effort),
        "resources": _resources(manifest),
        "versions": {
            "python": platform.python_version(),
            "numpy": np.__version__,
            "pynq": device.pynq_version,
        },
    }
    return {"virtual_board" if device.is_virtual else "board": section}


def _test(accelerator: Accelerator, samples: Samples) -> dict[str, Any]:
    accelerator.scores(samples.raw[:1])  # a first call pays for imports and tables
    started = time.perf_counter()
    scores = accelerator.scores(samples.raw)
    seconds = time.perf_counter() - started
    wrong = np.flatnonzero((scores != samples.expected).any(axis=1))
    return {
        "samples": len(scores),
        "mismatches": len(wrong),
        "first_mismatch": int(wrong[0]) if len(wrong) else None,
        **({} if samples.truth is None else evaluate(scores, samples.truth)),
        "end_to_end_fps": len(scores) / seconds,
    }


def _load(device: Device, manifest: Manifest, samples: Samples, effort: Effort) -> dict[str, Any]:
    """Speed and power of the accelerator alone, on test samples that already wait in memory."""
    sample_bytes = manifest.input_stream.sample_bytes + manifest.output_stream.sample_bytes
    count = max(2, min(effort.timed_samples, _TIMED_BYTES // sample_bytes))
    codes = manifest.quantiser.encode(manifest.encoder.encode(samples.raw[:count]))
    packed = manifest.input_stream.pack(codes)
    one, many = device.dma.transfer(1), device.dma.transfer(count)
    one.fill(packed[:1])
    many.fill(np.resize(packed, (count, packed.shape[1])))
    one_s, many_s = (min(_time(device, t) for _ in range(effort.repeats)) for t in (one, many))
    return {
        "accelerator_fps": count / many_s,
        # The difference leaves out the latency and the cost of starting a transfer.
        "cycles_per_sample": round((many_s - one_s) / (count - 1) * device.clock_mhz * 1e6, 2),
        "latency_us": round(one_s * 1e6, 3),
        "power_w": _power(device, many, effort.power_s) if device.power_w() else None,
    }


def _time(device: Device, transfer: Transfer) -> float:
    started = device.seconds()
    device.dma.start(transfer)
    device.dma.finish()
    return device.seconds() - started


def _power(device: Device, transfer: Transfer, seconds: float) -> dict[str, dict[str, float]]:
    def while_busy() -> dict[str, float]:
        device.dma.start(transfer)
        rails = device.power_w()
        device.dma.finish()
        return rails

    return {"idle": _mean(device.power_w, seconds), "busy": _mean(while_busy, seconds)}


def _mean(read: Callable[[], dict[str, float]], seconds: float) -> dict[str, float]:
    end, readings = time.monotonic() + seconds, [read()]
    while time.monotonic() < end:
        readings.append(read())
    return {rail: float(np.mean([each[rail] for each in readings])) for rail in readings[0]}


def _noise(accelerator: Accelerator, samples: Samples, effort: Effort) -> list[dict[str, Any]]:
    manifest = accelerator.manifest
    if manifest.pixel_peak is None or samples.truth is None:
        return []
    chosen = spread_rows(len(samples.raw), effort.noise_samples)
    pixels = manifest.encoder.encode(samples.raw[chosen])
    truth = samples.truth[chosen]
    return noise.sweep(accelerator.feature_scores, pixels, truth, manifest.pixel_peak)


def _resources(manifest: Manifest) -> dict[str, Any]:
    """What the build used, by its best source. A loaded FPGA cannot be asked."""
    sources = ("implementation", "synthesis", "estimate")
    source = next((name for name in sources if name in manifest.resources), None)
    network = {key: manifest.network[key] for key in ("neurons", "weights") if manifest.network}
    used = network | {key: manifest.resources[source][key] for key in manifest.capacity if source}
    return {
        "source": source,
        "used": used,
        "budget": {key: limit for key, limit in manifest.budget.items() if limit is not None},
        "capacity": manifest.capacity,
    }
