"""All that the runtime knows of an accelerator."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np

from hwflow_board.encoding import InputQuantiser, ScoreDecoder
from hwflow_board.errors import InputError
from hwflow_board.features import FeatureEncoder
from hwflow_board.packing import StreamFormat

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Manifest:
    board: str
    clock_mhz: float
    # Raw rows pass through these five in turn.
    encoder: FeatureEncoder
    quantiser: InputQuantiser
    input_stream: StreamFormat
    output_stream: StreamFormat
    decoder: ScoreDecoder
    classes: tuple[str | int | float | bool, ...] = ()  # the user's labels
    targets: tuple[str, ...] = ()  # a regression's outputs
    pixel_peak: float | None = None  # for images: inverting a pixel x gives pixel_peak - x
    network: dict[str, Any] = field(default_factory=dict)  # hidden, neurons, weights
    budget: dict[str, int | None] = field(default_factory=dict)  # the [budget] table
    part: str = ""  # the board's chip
    capacity: dict[str, int] = field(default_factory=dict)  # the chip's lut, ff, bram18, dsp
    # The counts of each source that has run: "estimate", "synthesis", "implementation".
    resources: dict[str, dict[str, int]] = field(default_factory=dict)
    # As simulated. They set deadlines; no measurement is taken from them.
    cycles_per_sample: float | None = None
    latency_cycles: int | None = None

    def to_json(self) -> str:
        stored = {field.name: getattr(self, field.name) for field in fields(self)}
        stored["encoder"] = self.encoder.to_json()
        return json.dumps({"format_version": FORMAT_VERSION, **stored}, default=_plain)

    @classmethod
    def from_json(cls, text: str | bytes) -> Manifest:
        stored = json.loads(text)
        if (version := stored.pop("format_version")) != FORMAT_VERSION:
            raise InputError(
                f"The bundle has format {version}, but this runtime reads format {FORMAT_VERSION}.",
                "Use the runtime inside the bundle: run python3 -m hwflow_board in its folder.",
            )
        typed = {
            "encoder": FeatureEncoder.from_json(stored["encoder"]),
            "quantiser": InputQuantiser(np.array(stored["quantiser"]["edges"], np.float32)),
            "input_stream": StreamFormat(**stored["input_stream"]),
            "output_stream": StreamFormat(**stored["output_stream"]),
            "decoder": ScoreDecoder(
                **{k: np.array(v, float) for k, v in stored["decoder"].items()}
            ),
            "classes": tuple(stored["classes"]),
            "targets": tuple(stored["targets"]),
        }
        return cls(**{**stored, **typed})


def _plain(value: Any) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else asdict(value)
