"""The commands that run a config."""

from pathlib import Path
from typing import Any

import click

import hwflow


def _stage_command(name: str, summary: str, *extra: click.Parameter) -> click.Command:
    def invoke(
        config: Path | None, output: Path | None, settings: tuple[str, ...], **flags: Any
    ) -> None:
        from hwflow.config.reader import parse_override

        overrides = dict(map(parse_override, settings))
        run = getattr(hwflow, name)(config, output, overrides=overrides, **flags)
        click.echo(f"\n{run}")

    path = click.Path(path_type=Path)
    parameters = [
        click.Argument(["config"], type=path, required=name != "run"),
        click.Option(
            ["-o", "--output"], type=path, metavar="DIR", help="Default: runs/<the config's name>."
        ),
        click.Option(
            ["--set", "settings"],
            multiple=True,
            metavar="TABLE.KEY=VALUE",
            help="Override a key of the config. May be repeated.",
        ),
        click.Option(["-q", "--quiet"], is_flag=True, help="Show no progress."),
    ]
    return click.Command(name, callback=invoke, params=[*parameters, *extra], help=summary)


_DOCKER = click.Option(["--docker"], is_flag=True, help="Run Vivado in hwflow's Docker image.")

COMMANDS = [
    _stage_command("run", "Run every stage that CONFIG asks for. No CONFIG: digits.", _DOCKER),
    _stage_command("search", "Select a topology."),
    _stage_command("train", "Train the network and export QONNX."),
    _stage_command("compile", "Train, run FINN, and prove the RTL in simulation."),
    _stage_command("synth", "Compile, then count resources with Yosys."),
    _stage_command(
        "bitstream", "Compile, then run Vivado. CONFIG may be an output folder.", _DOCKER
    ),
    _stage_command("faults", "Compile, then measure every upset."),
]
