"""A user's table, with awkward text in an awkward folder, through the RTL and back."""

import csv
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import hwflow
from hwflow.cli.main import main
from tests.data.samples import frame

LABELS = np.array(["<script>alert(1)</script>", "=1+1", "[/bold] $(touch x) $\\frac{$"])
COLUMN = '<img src="x">'


def test_users_text_stays_text_from_the_file_to_the_predictions(tmp_path):
    folder = tmp_path / 'Zoë\'s "data" $HOME'
    folder.mkdir()
    table = frame(300).assign(kind=lambda t: LABELS[np.digitize(t.length, [3.5, 6.5])])
    table = table.rename(columns={"mass": COLUMN})
    table.to_csv(folder / "a table.csv", index=False, sep=";", decimal=",")
    (folder / "run.toml").write_text(
        "data = { path = 'a table.csv', label = 'kind' }\nmodel.hidden = [8]\n"
    )
    output, new, written = folder / "out put", folder / "new.csv", folder / "answers.csv"
    table[["site", COLUMN, "length"]].to_csv(new, index=False)
    for command in (
        ["compile", folder / "run.toml", "-o", output],
        ["predict", output, new, "--rtl", "-o", written],
    ):
        result = CliRunner().invoke(main, list(map(str, command)), catch_exceptions=False)
        assert result.exit_code == 0, result.output

    report = (output / "report.html").read_text()
    assert "&lt;script&gt;alert" in report
    assert "<script>alert" not in report
    assert COLUMN not in report
    predicted = hwflow.predict(output, table).values
    assert (predicted == table.kind).mean() > 0.9
    with written.open(newline="") as file:
        rows = [row["prediction"] for row in csv.DictReader(file)]
    assert rows == ["'=1+1" if label == "=1+1" else label for label in predicted]


def test_the_black_scholes_example_gives_the_textbook_prices():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "black_scholes.py"))
    option = {"spot": 42, "strike": 40, "years": 0.5, "rate": 0.1, "volatility": 0.2}
    prices = example["priced"](pd.DataFrame([option]))
    assert [prices.call[0], prices.put[0]] == pytest.approx([4.76, 0.81], abs=0.005)
