"""The commands that get a user started."""

import shlex
from pathlib import Path

import click

import hwflow


@click.command()
@click.argument("config", type=click.Path(path_type=Path), default="hwflow.toml")
def init(config: Path) -> None:
    """Write a commented config. Default: hwflow.toml."""
    hwflow.init(config)
    click.echo(f"Wrote {config}. Edit it, then: hwflow run {shlex.quote(str(config))}")


@click.command()
def doctor() -> None:
    """Check the tools, installing Verilator and Yosys if need be."""
    checks = hwflow.doctor(announce=click.echo)
    for check in checks:
        state, colour = ("ok", "green") if check.ok else ("MISSING", "red")
        detail = check.detail
        if check.needed_for and not check.ok:
            state, colour, detail = "absent", "yellow", f"Only for {check.needed_for}. {detail}"
        click.echo(f"{click.style(f'{state:<8}', fg=colour)}{check.name:<11}{detail}")
    if any(not check.ok and not check.needed_for for check in checks):
        raise SystemExit(1)


@click.command()
@click.argument("stages", metavar="[STAGE]...", nargs=-1)
@click.option("--clean", is_flag=True, help="Remove the entries. Output folders are not touched.")
def cache(stages: tuple[str, ...], clean: bool) -> None:
    """List or clean the cached stages."""
    from hwflow.basics.store import stage_folder

    usage = hwflow.cache(*stages, clean=clean)
    for row in usage:
        click.echo(f"{row.stage:<20}{row.entries:>7,} entries{row.megabytes:>11,.1f} MB")
    total = sum(row.megabytes for row in usage)
    click.echo(f"{total:,.1f} MB {'removed from' if clean else 'in'} {stage_folder()}")
