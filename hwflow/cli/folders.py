"""The commands that work on the output folder of an earlier run."""

import sys
from pathlib import Path

import click

import hwflow
from hwflow_board.errors import InputError

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("folder", metavar="DIR", type=_PATH)
@click.argument("board", metavar="[USER@HOST]", required=False)
@click.option("--virtual", is_flag=True, help="Use the virtual board: pynq on the simulated RTL.")
def deploy(folder: Path, board: str | None, virtual: bool) -> None:
    """Measure the bundle on a board, and add that to the results."""
    click.echo(f"\n{hwflow.deploy(folder, board, virtual=virtual)}")


@click.command()
@click.argument("folder", metavar="DIR", type=_PATH)
@click.argument("file", type=_PATH)
@click.option("-o", "--output", type=_PATH, metavar="CSV", help="Default: standard output.")
@click.option("--force", is_flag=True, help="Replace CSV if it exists.")
@click.option("--rtl", is_flag=True, help="Use the simulated RTL instead of the integer network.")
@click.option(
    "--set", "settings", multiple=True, metavar="data.KEY=VALUE", help="Settle FILE's layout."
)
def predict(
    folder: Path, file: Path, output: Path | None, force: bool, rtl: bool, settings: tuple[str, ...]
) -> None:
    """Write predictions for the rows in FILE, as CSV."""
    from hwflow.config.reader import parse_override
    from hwflow.data.rows import write_csv

    if output and output.exists() and not force:
        raise InputError(f"{output} exists already.", "Choose another name, or add --force.")
    try:
        found = hwflow.predict(folder, file, rtl=rtl, overrides=dict(map(parse_override, settings)))
    except InputError as error:
        if "data." not in error.remedy:
            raise
        hint = "predict reads no config: give a key as --set data.KEY=VALUE."
        raise InputError(error.cause, f"{error.remedy}\n{hint}") from error
    for note in found.notes:
        click.echo(note, err=True)
    if output is None:
        write_csv(sys.stdout, found.columns)
        return
    output.parent.mkdir(parents=True, exist_ok=True)
    with output.open("w", encoding="utf-8", newline="") as table:
        write_csv(table, found.columns)
    click.echo(f"Wrote {len(found.values):,} predictions to {output}")


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=_PATH)
@click.option(
    "-o",
    "--output",
    type=_PATH,
    metavar="HTML",
    help="Default: DIR/report.html, or comparison.html for several runs.",
)
def report(folders: tuple[Path, ...], output: Path | None) -> None:
    """Redraw a run's report, or compare several runs."""
    click.echo(f"Wrote {hwflow.report(*folders, output=output)}")
