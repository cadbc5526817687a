"""Writes docs/config.md and docs/cli.md from the code. Run it after changing a key or an option."""

from itertools import groupby
from pathlib import Path

import click

from hwflow.cli.main import main
from hwflow.config.schema import Config, keys, spec_of
from hwflow.config.starter import default_text

_GENERATED = "<!-- Written by docs/reference.py. -->\n"

_CONFIG = """
# Config

A config is a TOML file, and every key has a default. `hwflow init` writes one with all the keys
below. Relative paths start at the config's folder.

`--set table.key=value` overrides a key. The value is TOML, such as `[32, 32]`, or else plain text.
A relative path given this way starts at the current folder.

## Environment

| Variable | Meaning |
|---|---|
| `HWFLOW_CACHE` | The folder for tools, data sets and stages. Default: `~/.cache/hwflow`. |
| `HWFLOW_STAGES` | Another folder for the stages alone. |
| `HWFLOW_VERILATOR`, `HWFLOW_YOSYS` | Your own programs, instead of the pinned ones. |
| `HWFLOW_SSH` | The ssh command for `hwflow deploy`, with any options. |
| `XILINX_VIVADO` | Vivado's folder. With a supported one, `hwflow run` builds the bitstream too. |
"""

_CLI = """
# Command line

The commands that take a CONFIG run what is missing before them and reuse what is current. They
change the output folder only once they have succeeded. Each command is also a
[Python function](python.md).

| Exit status | Meaning |
|---|---|
| 0 | Done |
| 1 | A tool, a download or a check failed |
| 2 | Bad input or config |
| 130 | Interrupted; the same command resumes |
"""


def config_page() -> str:
    lines = [_GENERATED + _CONFIG]
    for table, fields in groupby(keys(), key=lambda entry: entry[0]):
        spec = spec_of(Config.model_fields[table]) if table else None
        lines += [f"## `[{table}]`\n\n{spec.__doc__}\n" if spec else "## Top level\n"]
        lines += ["| Key | Default | Meaning |", "|---|---|---|"]
        for _, key, field in fields:
            default = f"`{text}`" if (text := default_text(field)) else "unset"
            lines.append(f"| `{key}` | {default} | {' '.join((field.description or '').split())} |")
        lines.append("")
    return "\n".join(lines)


def cli_page() -> str:
    lines = [_GENERATED + _CLI]
    for name, command in main.commands.items():
        context = click.Context(
            command, info_name=f"hwflow {name}", terminal_width=96, help_option_names=[]
        )
        lines.append(f"## {name}\n\n```text\n{command.get_help(context)}\n```\n")
    return "\n".join(lines)


PAGES = {"config.md": config_page, "cli.md": cli_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        Path(__file__).with_name(name).write_text(page(), encoding="utf-8")
