import json

import numpy as np
import pandas as pd
import pytest

from hwflow_board.columns import CategoryColumn, NumberColumn
from hwflow_board.errors import InputError
from hwflow_board.features import FeatureEncoder

IMAGES = FeatureEncoder(6, peak=255)
TABLE = FeatureEncoder(
    6,
    columns=(
        NumberColumn("volts", (0.0, 10.0, 1000.0), (0.0, 0.5, 1.0), fill=4.0, flags_missing=True),
        CategoryColumn("mode", ("", "3", "on")),
        NumberColumn("amps", (1.0, 3.0), (0.0, 1.0)),
    ),
    layout=("id", "volts", "fault", "mode", "amps"),
    labels=("fault",),
)
ROWS = pd.DataFrame(
    {"volts": [5, None, 505, -7], "mode": [" ON", 3.0, None, "new"], "amps": [2, 1, 3, 99]}
)
BY_HAND = np.float32(
    [[0.25, 0, 0, 0, 1, 0.5], [0.2, 1, 0, 1, 0, 0], [0.75, 0, 1, 0, 0, 1], [0, 0, 0, 0, 0, 1]]
)


@pytest.mark.parametrize(
    "raw",
    [
        ROWS,
        ROWS[["amps", "mode", "volts"]].assign(extra=1),
        ROWS.rename(columns=str.upper),
        ROWS.convert_dtypes(),
        ROWS.to_dict("list"),
        ROWS.to_records(index=False),
        ROWS.to_numpy().tolist(),
        ROWS.assign(id=0, fault=1)[list(TABLE.layout)].to_numpy(),
        ROWS.assign(id=0)[["id", *ROWS]].set_axis(range(4), axis=1),
        TABLE.storable(ROWS),
    ],
)
def test_rows_in_any_form_give_the_features_worked_out_by_hand(raw):
    stored = FeatureEncoder.from_json(json.loads(json.dumps(TABLE.to_json())))
    assert stored == TABLE
    np.testing.assert_array_equal(stored.encode(raw), BY_HAND)


@pytest.mark.parametrize(
    "row",
    [[5, "on", 2], {"volts": 5, "mode": "on", "amps": 2}, ROWS.iloc[0], TABLE.storable(ROWS)[0]],
)
def test_one_row(row):
    np.testing.assert_array_equal(TABLE.encode(row), BY_HAND[:1])


def test_no_rows():
    assert TABLE.encode(TABLE.storable(ROWS)[:0]).shape == (0, 6)
    assert IMAGES.encode(np.empty((0, 2, 3))).shape == (0, 6)


def test_pixels_pass_as_they_are():
    images = np.arange(24, dtype=np.uint8).reshape(4, 2, 3)
    assert np.shares_memory(IMAGES.encode(images), images)
    for form in (images.astype(float), images.tolist(), np.asfortranarray(images), images[:, None]):
        assert IMAGES.encode(form).tolist() == images.reshape(4, 6).tolist()
    assert IMAGES.encode(images[1]).tolist() == [[6, 7, 8, 9, 10, 11]]


@pytest.mark.parametrize(
    ("encoder", "raw", "message"),
    [
        (IMAGES, np.linspace(0, 1, 6), r"x \* 255"),
        (IMAGES, np.eye(6), r"x \* 255"),
        (IMAGES, np.full(6, 256), "from 0 to 255"),
        (IMAGES, np.full(6, np.nan), "nan"),
        (IMAGES, np.zeros((3, 4)), r"shape \(3, 4\)"),
        (IMAGES, [[0] * 6, [0]], "differ in length"),
        (FeatureEncoder(6, peak=16), np.full(6, 200, np.uint8), "from 0 to 16"),
        (FeatureEncoder.plain(2), [[0, 1], [2, np.inf]], "Row 2 has inf"),
        (FeatureEncoder.plain(2), [["a", "b"]], "takes numbers"),
        (TABLE, ROWS.drop(columns="amps"), "no column 'amps'"),
        (TABLE, ROWS.assign(amps=[1, 2, None, 4]), "Row 3 has no number in column 'amps'"),
        (TABLE, [["on", 5, 2]], "'on' in column 'volts'"),
        (TABLE, [[5, "on"]], "2 values each"),
        (TABLE, {"volts": [1, 2], "mode": ["on"], "amps": [1, 2]}, "differ in length"),
    ],
)
def test_wrong_input_is_refused(encoder, raw, message):
    with pytest.raises(InputError, match=message):
        encoder.encode(raw)
