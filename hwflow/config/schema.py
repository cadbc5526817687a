"""The config's tables. Each belongs to the package that it steers."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import Field, StrictInt, model_validator
from pydantic.fields import FieldInfo

from hwflow.basics.budget import Budget
from hwflow.basics.spec import Count, Spec
from hwflow.data.spec import DataSpec
from hwflow.hardware.spec import TargetSpec
from hwflow.radiation.spec import FaultSpec
from hwflow.selection.spec import SearchSpec
from hwflow.training.spec import ModelSpec, TrainSpec
from hwflow.vivado.spec import VivadoSpec


class SimulationSpec(Spec):
    """The proof of the RTL."""

    max_samples: Count = 20_000
    """The most test samples to simulate, and to put in the bundle."""


class Config(Spec):
    """Everything that a run depends on. Every key has a default."""

    seed: Annotated[StrictInt, Field(ge=0, lt=2**32)] = 0
    """Fixes the splits, the noise and the training."""
    data: DataSpec = DataSpec()
    model: ModelSpec = ModelSpec()
    train: TrainSpec = TrainSpec()
    budget: Budget = Budget()
    target: TargetSpec = TargetSpec()
    simulation: SimulationSpec = SimulationSpec()
    vivado: VivadoSpec = VivadoSpec()
    search: SearchSpec | None = None
    faults: FaultSpec | None = None

    @model_validator(mode="after")
    def _tables_agree(self) -> Self:
        if self.search and self.model.qonnx:
            raise ValueError("A search selects a network to train: remove [search] or model.qonnx.")
        return self

    def portable(self) -> dict[str, Any]:
        """The config as plain data, with files by name alone, since folders differ by machine."""
        tables = self.model_dump(mode="json", exclude_none=True)
        for table, key, field in keys():
            if holds_path(field) and key in tables.get(table, {}):
                tables[table][key] = Path(tables[table][key]).name
        return tables


def spec_of(field: FieldInfo) -> type[Spec] | None:
    """The table that a field holds, alone or in a list, if it holds one."""
    specs = (t for t in _types(field.annotation) if isinstance(t, type) and issubclass(t, Spec))
    return next(specs, None)


def holds_path(field: FieldInfo) -> bool:
    return Path in _types(field.annotation)


def keys() -> Iterator[tuple[str, str, FieldInfo]]:
    """Each key with its table, which is empty at the top level."""
    for name, field in Config.model_fields.items():
        if spec := spec_of(field):
            yield from ((name, key, inner) for key, inner in spec.model_fields.items())
        else:
            yield "", name, field


def _types(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _types(argument)
