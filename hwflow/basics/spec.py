"""The base of every config table."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictInt, ValidationInfo


class Spec(BaseModel):
    """Immutable and closed to unknown keys. A field's docstring is its entry in the manual."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


def user_path(path: str | os.PathLike[str]) -> Path:
    """With a leading ~ expanded. Path's own method raises on a name such as ~copy.csv."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _from_config_folder(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", "."), user_path(path)).absolute()


ConfigPath = Annotated[Path, AfterValidator(_from_config_folder)]
Count = Annotated[StrictInt, Field(ge=1)]
Bits = Annotated[StrictInt, Field(ge=1, le=8)]
