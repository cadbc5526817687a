"""The `[faults]` table."""

from typing import Annotated

from pydantic import Field, StrictInt

from hwflow.basics.spec import Count, Spec

_Positive = Annotated[float, Field(gt=0, strict=True)]


class FaultSpec(Spec):
    """The upset campaign: every stored bit alone, many bits at once, and noise on the input."""

    upset_rate: _Positive | None = None
    """Upsets per bit per day, for your device and orbit. It gives the scrubbing interval."""
    accuracy_floor: Annotated[float, Field(gt=0, le=100, strict=True)] | None = None
    """The Acc, in percent, that scrubbing must keep. By default one point below the unharmed."""
    mae_ceiling: _Positive | None = None
    """For regression: the MAE that scrubbing must keep. By default a tenth above the unharmed."""
    tolerance: Annotated[float, Field(ge=0, le=1, strict=True)] = 0.01
    """For regression: a prediction has changed once it moves by this share of its range."""
    trials: Annotated[StrictInt, Field(ge=5, le=10_000)] = 30
    """Random sets of upsets for each number of accumulated upsets."""
    noise_samples: Count = 2_000
    """Test images that the RTL simulates at each level of input noise."""
