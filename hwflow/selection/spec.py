"""The `[search]` table."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool, StrictFloat, StrictInt

from hwflow.basics.spec import Count, Spec

Scheme = Literal["hot-to-cold", "cold-to-hot", "middle-to-outer"]
Metric = Literal["robustness", "accuracy", "plain_accuracy", "rho", "mae"]

_Depth = Annotated[StrictInt, Field(ge=1, le=32)]
_Threshold = Annotated[StrictFloat, Field(ge=0)]


class SearchSpec(Spec):
    """Chooses the hidden widths on validation data. Without this table, model.hidden is built."""

    method: Literal["thermal", "equal-weights"] = "thermal"
    """Trim and graft from model.hidden, or a grid of depths at constant weight counts."""
    seeds: Annotated[StrictInt, Field(ge=1, le=1_000)] = 5
    """Trainings of each shape."""
    comparison_seeds: Annotated[StrictInt, Field(ge=2, le=1_000)] | None = None
    """Fresh seeds that compare the winner with its baselines. Default: seeds, and at least 3."""
    epochs: Count | None = None
    """The most epochs for each candidate. Default: train.epochs."""
    metric: Metric | None = None
    """What selects. Default: robustness (thermal); accuracy or, in regression, mae (the grid)."""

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
    """Grid: numbers of hidden layers."""
    max_bias: _Threshold | None = None
    """Grid: the most training error, in percent or target units. Default: a tenth of a guess's."""
    max_variance: _Threshold | None = None
    """Grid: the most validation error, in the same units and with the same default."""

    workers: Annotated[StrictInt, Field(ge=1, le=1_024)] | None = None
    """Cores to train on. Default: all of them."""
    scheduler: Annotated[str, Field(min_length=1)] | None = None
    """A Dask scheduler to train on instead, such as "tcp://head-node:8786"."""

    @property
    def measures_direction(self) -> bool:
        return self.direction != "published" and self.scheme != "middle-to-outer"
