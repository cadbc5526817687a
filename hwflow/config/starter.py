"""The commented config that `hwflow init` writes, made from the tables themselves."""

import json
from pathlib import Path
from textwrap import wrap

from pydantic.fields import FieldInfo

from hwflow.config.schema import Config, keys
from hwflow_board.errors import InputError

_HEADER = """\
# An hwflow config. As it stands, `hwflow run` builds the digits example from it.
# Each key shows its default: remove the "#" before a key to change it.
# Text goes in quotes, and relative paths start at this file's folder.
# Your own table needs only data.path and data.label, such as "plants.csv" and "species".
# Your own model needs only model.qonnx, such as "model.onnx".
"""


def starter_config() -> str:
    lines, current = [_HEADER], ""
    for table, key, field in keys():
        if table != current:
            current = table
            if Config.model_fields[table].default is None:
                lines += ["", f'# Optional: remove the "#" before [{table}] to turn it on.']
                lines += [f"# [{table}]"]
            else:
                lines += ["", f"[{table}]"]
        lines += wrap(field.description or "", 98, initial_indent="## ", subsequent_indent="## ")
        lines.append(f"# {key} = {default_text(field)}".rstrip())
    return "\n".join(lines) + "\n"


def default_text(field: FieldInfo) -> str:
    """A key's default in TOML; empty if it has none to show."""
    default = field.get_default(call_default_factory=True)
    return "" if default is None else json.dumps(default)


def init(path: str | Path = "hwflow.toml") -> Path:
    """Write a config that describes every key. An existing file is never replaced."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(starter_config())
    except FileExistsError:
        raise InputError(f"{path} exists already.", "Choose another name.") from None
    return path
