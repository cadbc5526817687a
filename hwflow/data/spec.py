"""The `[data]` table."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, StrictInt, StrictStr, model_validator

from hwflow.basics.spec import ConfigPath, Spec


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


def _as_texts(value: object) -> object:
    values = _as_list(value)
    return (
        [str(item).strip().removesuffix(".0") for item in values]
        if isinstance(values, list | tuple)
        else value
    )


Column = StrictStr | StrictInt
Columns = Annotated[tuple[Column, ...], BeforeValidator(_as_list)]
Share = Annotated[float, Field(gt=0, lt=1)]


class DataSpec(Spec):
    """A built-in data set or your own. Without `name` and `path`, it is the built-in digits."""

    name: Literal["digits", "mnist", "mnist-odd-even", "fashion-mnist"] | None = None
    """A built-in data set: digits, mnist, mnist-odd-even or fashion-mnist."""
    path: ConfigPath | None = None
    """A folder of IDX files, a table (CSV, TSV, Parquet) or an NPZ file."""
    test_path: ConfigPath | None = None
    """A separate test table. Without it, `test_fraction` of the rows are held out."""
    label: Columns = ()
    """The column to predict, by name or position (0 first, -1 last); several for a regression."""
    ignore: Columns = ()
    """Columns to leave out, by name or position."""
    categorical: Columns = ()
    """Columns that hold categories, though they look like numbers."""
    keep: Columns = ()
    """Columns to use, though they look like an index, identifiers or dates."""
    task: Literal["classification", "regression"] = "classification"
    """classification or regression."""
    noise: Annotated[float, Field(ge=0, le=1, strict=True)] = 0.0
    """The chance that a pixel is inverted, in training and test."""
    test_fraction: Share = 0.2
    """The share of the rows held out for the test, where the data has no test set."""
    validation_fraction: Share = 0.1
    """The share of the training rows held out for validation."""
    header: StrictBool | None = None
    """Whether a text table names its columns. Found from the file if unset."""
    skip_lines: Annotated[StrictInt, Field(ge=0, le=100_000)] | None = None
    """The lines above a text table, such as a title. Found from the file if unset."""
    separator: Annotated[str, Field(pattern=r"^[\t !#-~]$")] | None = None
    """The character between a text table's columns. Found from the file if unset."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark; the other mark may then group thousands. Found from the file if unset."""
    missing: Annotated[tuple[str, ...], BeforeValidator(_as_texts)] = ()
    """More spellings of a missing value, besides an empty cell, NA, NaN, null and ?."""
    encoding: str = "utf-8"
    """A text table's encoding, such as cp1252 or utf-16."""
    mirror: Annotated[str, Field(pattern=r"^https?://")] | None = None
    """The address of a folder to download the named data set from, instead of its usual host."""

    @property
    def title(self) -> str:
        return self.name or (self.path.name if self.path else "digits")

    @property
    def describes_table(self) -> bool:
        return any((self.test_path, self.label, self.ignore, self.categorical, self.keep))

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.name == "digits" and self.path:
            raise ValueError("digits is built in and takes no path; remove name or path")
        if self.name and self.task == "regression":
            raise ValueError(f"{self.name} has classes, so its task cannot be regression")
        if len(self.label) > 1 and self.task == "classification":
            raise ValueError('several labels need task = "regression"')
        return self
