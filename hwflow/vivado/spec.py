"""The `[vivado]` table."""

import os
from typing import Annotated

from pydantic import Field

from hwflow.basics.spec import ConfigPath, Count, Spec

SUPPORTED = ("2022.2", "2024.2")


class VivadoSpec(Spec):
    """The bitstream build."""

    path: ConfigPath | None = None
    """Vivado's folder, such as /tools/Xilinx/Vivado/2024.2. By default, $XILINX_VIVADO."""
    dependencies: ConfigPath | None = None
    """A folder with finn-hlslib/ and board_files/. By default, they are downloaded once."""
    image: Annotated[str, Field(min_length=1)] = "hwflow"
    """With --docker: the image that was built from docker/Dockerfile."""
    jobs: Count = 4
    """How many runs Vivado makes at once. Each needs about 3 GB."""
    timeout_hours: Annotated[float, Field(gt=0, le=1000, strict=True)] = 12
    """When to give up on Vivado."""

    @property
    def configured(self) -> bool:
        """Whether `hwflow run` builds the bitstream. A shell may have any release set up."""
        folder = os.environ.get("XILINX_VIVADO", "")
        return self.path is not None or any(release in folder for release in SUPPORTED)
