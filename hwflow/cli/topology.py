"""`hwflow topology`: the weight and width calculator."""

import json
import re
from dataclasses import asdict

import click

from hwflow.basics import topology as calculator

_COUNT = click.IntRange(min=1)
_KINDS: dict[str, tuple[calculator.Kind, ...]] = {
    **{kind: (kind,) for kind in calculator.KINDS},
    "lstm": ("lstm-keras", "lstm-pytorch"),
}


def _counts(context: click.Context, option: click.Parameter, text: str | None) -> list[int] | None:
    if text is None:
        return None
    if not re.fullmatch(r"\[?\s*(\d{1,18}((\s*[,-]\s*|\s+)\d{1,18})*)?\s*\]?", text):
        raise click.BadParameter(f"{text!r} is not a list of whole numbers, such as 2,3,4.")
    return [int(number) for number in re.findall(r"\d+", text)]


@click.command()
@click.option("--inputs", type=_COUNT, required=True, help="Input features.")
@click.option("--outputs", type=_COUNT, required=True, help="Outputs of the last, dense layer.")
@click.option("--hidden", callback=_counts, metavar="N,N,...", help="Hidden widths; '' for none.")
@click.option("--weights", type=_COUNT, help="The most weights: find the widths that fit.")
@click.option(
    "--depth",
    callback=_counts,
    metavar="N,N,...",
    help="Numbers of hidden layers to find widths for. The output layer does not count.",
)
@click.option(
    "--kind",
    type=click.Choice(sorted(_KINDS)),
    default="mlp",
    show_default=True,
    help="mlp counts biases; mlp-no-bias counts as budget.weights does; lstm gives both counts.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
def topology(
    inputs: int,
    outputs: int,
    hidden: list[int] | None,
    weights: int | None,
    depth: list[int] | None,
    kind: str,
    as_json: bool,
) -> None:
    """Count weights from widths, or find widths from a weight budget.

    \b
    hwflow topology --inputs 784 --outputs 10 --hidden 64,64,64
    hwflow topology --inputs 784 --outputs 10 --weights 60000 --depth 1,2,3
    hwflow topology --inputs 2 --outputs 1 --hidden 64 --depth 2,3 --kind lstm
    """
    rows = [
        row
        for each in _KINDS[kind]
        for row in calculator.topology(
            inputs, outputs, hidden=hidden, weights=weights, depths=depth or (), kind=each
        )
    ]
    if as_json:
        click.echo(json.dumps([asdict(row) for row in rows]))
        return
    click.echo(f"{'kind':<12} {'depth':>5} {'neurons':>8} {'weights':>12}  hidden widths")
    for row in rows:
        click.echo(
            f"{row.kind:<12} {len(row.hidden):>5} {sum(row.hidden):>8} {row.weights:>12}  "
            f"{calculator.spell(row.hidden) or 'none'}"
        )
