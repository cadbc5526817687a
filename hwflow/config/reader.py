"""Reads a config and its overrides, and words what is wrong with them."""

import tomllib
from collections.abc import Mapping
from copy import deepcopy
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from hwflow.basics.spec import user_path
from hwflow.config.schema import Config, holds_path, keys
from hwflow_board.errors import InputError

ConfigSource = str | PathLike[str] | Mapping[str, Any] | None
"""A TOML file, its tables as a dictionary, or None for the built-in digits example."""

_KEYS = {f"{table}.{key}".lstrip("."): field for table, key, field in keys()}
_TABLES = sorted({table for table, _, _ in keys()} - {""})
_LIMIT_BYTES = 2**20
_KEY_FOR_SUFFIX = dict.fromkeys((".csv", ".tsv", ".parquet", ".npz"), "data.path")
_KEY_FOR_SUFFIX[".onnx"] = "model.qonnx"


def read_config(source: ConfigSource, overrides: Mapping[str, Any] | None = None) -> Config:
    """Paths in a file start at its folder; paths in `overrides`, at the current one."""
    if isinstance(source, str | PathLike):
        path = user_path(source)
        tables, folder, title = _read_toml(path), path.parent, str(path)
    elif source is None or isinstance(source, Mapping):
        tables, folder, title = deepcopy(dict(source or {})), Path(), "The config"
    else:
        raise InputError(
            f"The config is a {type(source).__name__}, not a TOML file or a dictionary.",
            "Pass data as data=, and a Brevitas module as model=.",
        )
    for dotted, value in (overrides or {}).items():
        _override(tables, dotted, value)
    try:
        return Config.model_validate(tables, context={"folder": folder})
    except ValidationError as error:
        raise InputError(
            "\n  ".join([f"{title} has settings that hwflow cannot use:", *_problems(error)]),
            "Correct them. `hwflow init` writes a config that describes every key.",
        ) from None


def parse_override(text: str) -> tuple[str, Any]:
    """`table.key=value`, where the value is TOML, or else plain text."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not key:
        raise InputError(f"--set {text} is not an assignment.", "Write it as table.key=value.")
    if key in _KEYS and holds_path(_KEYS[key]) and not value.startswith(('"', "'")):
        return key, value
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def _read_toml(path: Path) -> dict[str, Any]:
    if key := _KEY_FOR_SUFFIX.get(path.suffix.lower()):
        raise InputError(
            f"{path} is not a config.",
            f"Name it as {key}: in a config, which `hwflow init` writes, "
            f"or with `hwflow run --set {key}=FILE`.",
        )
    try:
        if path.stat().st_size > _LIMIT_BYTES:
            raise InputError(
                f"{path} is larger than 1 MB, so it is not a config.",
                "Name a TOML config; a data file goes in its data.path.",
            )
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"Cannot read the config {path}: {error.strerror}.",
            "Name a TOML file; `hwflow init` writes one.",
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text.", "Save the config as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}.",
            'Put text in straight quotes and write paths with "/", as in path = "data/mnist". '
            "Write numbers with a decimal point and no arithmetic: 0.25, not 0,25 or 1/4.",
        ) from None


def _override(tables: dict[str, Any], dotted: str, value: Any) -> None:
    if dotted in _KEYS and holds_path(_KEYS[dotted]) and isinstance(value, str | Path):
        value = user_path(value).absolute()
    *parents, key = dotted.split(".")
    for parent in parents:
        tables = tables.setdefault(parent, {})
        if not isinstance(tables, dict):
            raise InputError(f"Cannot set {dotted}: {parent} is not a table.", "Use table.key.")
    tables[key] = value


def _problems(error: ValidationError) -> list[str]:
    """One line for each key. pydantic reports each alternative of a union apart."""
    by_key: dict[str, list[ErrorDetails]] = {}
    for details in error.errors():
        parts = [str(part) for part in details["loc"]]
        if details["type"] not in ("extra_forbidden", "missing"):
            parts = parts[: 2 if parts and parts[0] in _TABLES else 1]
        by_key.setdefault(".".join(parts), []).append(details)
    return [_problem(key, found) for key, found in by_key.items()]


def _problem(key: str, found: list[ErrorDetails]) -> str:
    first = found[0]
    if first["type"] == "extra_forbidden":
        return f"{key} is not a known key. {_suggestion(key)}".strip()
    if first["type"] == "missing":
        return f"{key} is missing."
    if first["type"] == "model_type":
        return f"{key} must be a table, not {first['input']!r}."
    if first["type"] == "value_error":
        return f"{key}: {first['ctx']['error']}".lstrip(": ")
    wanted = dict.fromkeys(details["msg"].removeprefix("Input should be ") for details in found)
    needs = " or ".join(wanted).replace("a valid tuple", "a list, such as [1, 2]")
    verb = "should be" if first["msg"].startswith("Input should be ") else "is wrong:"
    return f"{key}: {first['input']!r} {verb} {needs}."


def _suggestion(key: str) -> str:
    """The same name in another table, or else the nearest spelling."""
    name = key.rpartition(".")[2].lower()
    misplaced = [known for known in _KEYS if known.rpartition(".")[2] == name]
    close = misplaced or get_close_matches(key.lower(), [*_KEYS, *_TABLES], n=1)
    return f"Did you mean {' or '.join(close)}?" if close else ""
