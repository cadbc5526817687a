"""The `[budget]` table."""

from typing import Annotated

from pydantic import Field, StrictInt

from hwflow.basics.shape import NetworkShape
from hwflow.basics.spec import Count, Spec
from hwflow.basics.topology import spell
from hwflow_board.errors import InputError

_Allowance = Annotated[StrictInt, Field(ge=0)]


class Budget(Spec):
    """Limits on the network and its core. Without them, only the board limits a design."""

    neurons: Count | None = None
    """The most hidden neurons. Padding does not count."""
    weights: Count | None = None
    """The most weights, before padding."""
    lut: Count | None = None
    """The most LUTs in the core."""
    bram18: _Allowance | None = None
    """The most 18-kbit block RAMs in the core."""
    dsp: _Allowance | None = None
    """The most DSP slices in the core."""

    def enforce(self, shape: NetworkShape) -> None:
        """Refuse a network with too many neurons or weights."""
        for key, used, limit in (
            ("neurons", shape.neurons, self.neurons),
            ("weights", shape.weights, self.weights),
        ):
            if limit is not None and used > limit:
                raise InputError(
                    f"The network {spell(shape.widths)} has {used:,} {key}, "
                    f"but budget.{key} is {limit:,}.",
                    f"Use fewer or narrower hidden layers, or raise budget.{key}.",
                )
