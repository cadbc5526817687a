"""The `[search]` table."""

from math import inf
from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, StrictFloat, StrictInt, model_validator

from hwflow.basics.spec import Bits, Count, Spec

Scheme = Literal["hot-to-cold", "cold-to-hot", "middle-to-outer"]
Objective = Literal["robustness", "neurons", "lut", "dsp", "bram18", "latency_cycles", "damage"]
Metric = Literal["accuracy", "plain_accuracy", "mae", "rho", Objective]
BIT_KEYS = ("input_bits", "weight_bits", "activation_bits")

_Depth = Annotated[StrictInt, Field(ge=1, le=32)]
_Shape = Annotated[tuple[Count, ...], Field(min_length=1, max_length=32)]
_Threshold = Annotated[StrictFloat, Field(ge=0)]


class SearchSpec(Spec):
    """Chooses the hidden widths on validation data. Without this table, model.hidden is built."""

    method: Literal["thermal", "equal-weights", "pareto"] = "thermal"
    """Trim and graft, a grid at constant weight counts, or the hardware-aware Pareto search."""
    seeds: Annotated[StrictInt, Field(ge=1, le=1_000)] = 5
    """Trainings of each shape; in the Pareto search, of its leaders only."""
    comparison_seeds: Annotated[StrictInt, Field(ge=2, le=1_000)] | None = None
    """Fresh seeds that compare the winner with its baselines. Default: seeds, and at least 3."""
    epochs: Count | None = None
    """The most epochs for each candidate. Default: train.epochs."""
    metric: Metric | None = None
    """What selects. Default: robustness for thermal; otherwise accuracy or, in regression, mae."""

    steps: Annotated[StrictInt, Field(ge=0, le=10_000)] | None = None
    """Thermal: moves of two neurons each. Default: 30, or as many as the widths allow."""
    stride: Count = 1
    """Thermal: train only every n-th step, and the last."""
    scheme: Scheme = "hot-to-cold"
    """Thermal: where the neurons go. cold-to-hot and middle-to-outer are controls."""
    direction: Literal["once", "each-step", "published"] = "once"
    """Thermal: find the coldest pair at step 0 or at each step; published takes the first pair."""
    graft: StrictBool = False
    """Thermal: each step inherits the last one's weights, instead of starting from scratch."""
    equilibrium: StrictBool = True
    """Thermal: select among the steps in thermal equilibrium, if there are any."""

    widths: Annotated[tuple[Count, ...], Field(min_length=1, max_length=100)] = (16, 32, 64, 128)
    """Grid: hidden widths at the smallest depth. Deeper networks are narrowed to equal weights."""
    depths: Annotated[tuple[_Depth, ...], Field(min_length=1)] = (1, 2, 3)
    """Grid and Pareto: numbers of hidden layers."""
    max_bias: _Threshold | None = None
    """Grid: the most training error, in percent or target units. Default: a tenth of a guess's."""
    max_variance: _Threshold | None = None
    """Grid: the most validation error, in the same units and with the same default."""

    candidates: Annotated[StrictInt, Field(ge=1, le=10_000)] = 48
    """Pareto: networks to screen on a short schedule, besides the published methods' shapes."""
    finalists: Annotated[StrictInt, Field(ge=1, le=1_000)] = 12
    """Pareto: how many of those train to full length."""
    minutes: Annotated[StrictFloat, Field(gt=0)] | None = None
    """Pareto: a limit on the search's wall time."""
    objectives: tuple[Objective, ...] = (
        "robustness",
        "lut",
        "dsp",
        "bram18",
        "latency_cycles",
        "damage",
    )
    """Pareto: what the front trades against accuracy."""
    min_accuracy: Annotated[StrictFloat, Field(ge=0, le=100)] | None = None
    """Pareto: the validation Acc, in percent, that the selected network must reach."""
    max_mae: _Threshold | None = None
    """Pareto: the same for a regression, in the targets' units."""
    shapes: tuple[_Shape, ...] = ()
    """Pareto: the only hidden widths to consider, such as [[112, 48, 32]]. Default: any."""
    input_bits: tuple[Bits, ...] = ()
    """Pareto: the choices. Default: model.input_bits; if unset, half to twice its default."""
    weight_bits: tuple[Bits, ...] = ()
    """Pareto: likewise."""
    activation_bits: tuple[Bits, ...] = ()
    """Pareto: likewise."""
    point: Annotated[StrictInt, Field(ge=0)] | None = None
    """Pareto: build this point of the front, by its number in the report."""

    workers: Annotated[StrictInt, Field(ge=1, le=1_024)] | None = None
    """Cores to train on. Default: all of them, or OMP_NUM_THREADS."""
    scheduler: Annotated[str, Field(min_length=1)] | None = None
    """A Dask scheduler to train on instead, such as "tcp://head-node:8786"."""

    @model_validator(mode="after")
    def _limits_apply(self) -> Self:
        for key in ("minutes", "min_accuracy", "max_mae"):
            if getattr(self, key) is not None and self.method != "pareto":
                raise ValueError(f'only method = "pareto" keeps to {key}; set it, or remove {key}')
        return self

    @property
    def measures_direction(self) -> bool:
        return self.direction != "published" and self.scheme != "middle-to-outer"

    @property
    def seconds(self) -> float:
        """The time limit."""
        return 60 * self.minutes if self.minutes else inf
