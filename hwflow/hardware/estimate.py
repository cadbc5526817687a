"""What a design will cost and how fast it will run, with no tool involved."""

from dataclasses import asdict, dataclass
from typing import Any

from hwflow.basics.boards import Resources
from hwflow.hardware import timing
from hwflow.hardware.cost.model import design_units, total_cost
from hwflow.hardware.design import Design
from hwflow.hardware.fit import SHELL


@dataclass(frozen=True)
class Estimate:
    design: Design
    layer_resources: tuple[Resources, ...]  # each with its FIFOs, thresholds and converters
    layer_cycles: tuple[int, ...]
    bus_cycles: dict[str, int]  # "input" and "output"
    latency_cycles: int

    @property
    def resources(self) -> Resources:
        return sum(self.layer_resources, Resources())

    @property
    def cycles_per_sample(self) -> int:
        """Of the core alone, which is what simulation measures."""
        return max(self.layer_cycles)

    @property
    def cycles_with_buses(self) -> int:
        return max(self._stage_cycles().values())

    @property
    def fps(self) -> float:
        return self.design.clock_mhz * 1e6 / self.cycles_with_buses

    @property
    def limited_by(self) -> list[str]:
        """The slowest of the buses and the layers."""
        stages = self._stage_cycles()
        return [name for name, cycles in stages.items() if cycles == self.cycles_with_buses]

    def to_json(self) -> dict[str, Any]:
        """The `estimate` section of the results."""
        layers = zip(self.design.layers, self.layer_cycles, self.layer_resources, strict=True)
        return {
            **asdict(self.resources),
            "shell": asdict(SHELL[self.design.board.family]),
            "cycles_per_sample": self.cycles_per_sample,
            "latency_cycles": self.latency_cycles,
            "bus_cycles": self.bus_cycles,
            "fps": self.fps,
            "limited_by": self.limited_by,
            "layers": [
                {
                    "kind": layer.kind,
                    "inputs": layer.shape.inputs,
                    "outputs": layer.shape.outputs,
                    "padded_inputs": layer.inputs,
                    "padded_outputs": layer.outputs,
                    "pe": layer.pe,
                    "simd": layer.simd,
                    "threshold_pe": layer.threshold_pe,
                    "weight_memory": layer.weight_memory,
                    "fifo_depth": layer.fifo_depth,
                    "cycles": cycles,
                    **asdict(resources),
                }
                for layer, cycles, resources in layers
            ],
        }

    def _stage_cycles(self) -> dict[str, int]:
        return {
            "the input bus": self.bus_cycles["input"],
            **{f"layer {number}": n for number, n in enumerate(self.layer_cycles, start=1)},
            "the output bus": self.bus_cycles["output"],
        }


def estimate_design(design: Design) -> Estimate:
    costs = [total_cost(design.board.family, roles.values()) for roles in design_units(design)]
    return Estimate(
        design,
        tuple(Resources(*map(int, cost)) for cost in costs),
        tuple(timing.layer_cycles(design)),
        timing.bus_cycles(design),
        timing.latency_cycles(design),
    )
