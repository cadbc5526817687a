"""Predictions for new rows, from an output folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from hwflow.basics.spec import user_path
from hwflow.config.reader import read_config
from hwflow.data.rows import given_rows, read_rows
from hwflow.flow.evidence import load_encoder
from hwflow.flow.hardware import load_proven
from hwflow.flow.output import BUNDLE, ENCODER, NETWORK, OutputFolder
from hwflow.network.integer import IntegerNetwork
from hwflow.simulation.verilator import obtain_simulator
from hwflow_board.accelerator import Accelerator
from hwflow_board.errors import InputError
from hwflow_board.metrics import predictions


@dataclass(frozen=True, eq=False)
class Predictions:
    values: np.ndarray  # each row's label, or its regression targets
    scores: np.ndarray  # (rows, outputs), in the model's output units
    columns: dict[str, np.ndarray]  # both, named, for a CSV file or a DataFrame
    notes: tuple[str, ...]

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        return f"{notes}{pd.DataFrame(self.columns).to_html(max_rows=20)}"


def predict(
    folder: str | PathLike[str],
    rows: Any,
    *,
    rtl: bool = False,
    overrides: Mapping[str, Any] | None = None,
) -> Predictions:
    """Predict with a run's integer network, or with its simulated RTL.

    `rows` is a file, an array, a DataFrame, a dictionary of columns, or a list of rows as lists or
    dictionaries. `overrides` such as {"data.decimal": ","} settle a text table's layout.
    """
    output = OutputFolder.at(folder)
    if others := [key for key in overrides or {} if not key.startswith("data.")]:
        raise InputError(
            f"{others[0]} cannot change a finished run.",
            "Set only data keys, for the rows' layout.",
        )
    spec = read_config(None, overrides).data
    with output.reading():
        results = output.results("simulation" if rtl else "network")
        encoder = load_encoder(output.file(ENCODER))
        if isinstance(rows, str | PathLike):
            read = read_rows(user_path(rows), encoder, spec)
        else:
            read = given_rows(rows, encoder, spec)
        if rtl:
            simulator = obtain_simulator(load_proven(output)[1])
            scores = Accelerator(output.path / BUNDLE, simulator).scores(read.raw)
        else:
            scores = IntegerNetwork.load(output.file(NETWORK)).scores(encoder.encode(read.raw))
    data, notes = results.get("data") or results["network"], read.notes
    if targets := data.get("targets"):
        return Predictions(scores, scores, dict(zip(targets, scores.T, strict=True)), notes)
    classes = data.get("classes") or list(range(max(scores.shape[1], 2)))
    labels = np.array(classes)[predictions(scores)]
    # A single output speaks for the second class.
    names = [f"score_{label}" for label in classes[-scores.shape[1] :]]
    columns = {"prediction": labels, **dict(zip(names, scores.T, strict=True))}
    return Predictions(labels, scores, columns, notes)
