import csv
import io

import numpy as np
import pandas as pd
import pytest

from hwflow.data.arrays import dataset_from_arrays
from hwflow.data.load import load_dataset
from hwflow.data.rows import given_rows, read_rows, write_csv
from hwflow.data.spec import DataSpec
from hwflow_board.errors import InputError
from hwflow_board.features import FeatureEncoder
from tests.data.samples import frame, idx_bytes, load

NEW = frame(5, seed=1)
UNLABELLED = NEW.drop(columns="kind")


def features(folder, encoder, text):
    (folder / "new.csv").write_text(text)
    return encoder.encode(read_rows(folder / "new.csv", encoder).raw)


@pytest.mark.parametrize("rows", [1, 5])
@pytest.mark.parametrize(
    ("table", "options"),
    [
        (NEW, {}),
        (NEW[NEW.columns[::-1]], {"index": True}),
        (UNLABELLED, {"sep": ";", "decimal": ","}),
        (NEW.assign(kind=None), {}),
        (NEW, {"header": False}),
        (UNLABELLED, {"header": False}),
    ],
)
def test_new_rows_in_any_layout(tmp_path, table, options, rows):
    encoder = load(tmp_path, frame()).encoder
    found = features(tmp_path, encoder, table[:rows].to_csv(**{"index": False, **options}))
    np.testing.assert_array_equal(found, encoder.encode(NEW[:rows]))


def test_a_data_frame_is_read_as_it_was_in_training():
    table = frame().assign(mass=lambda rows: rows["mass"].astype(str) + "%")
    encoder = dataset_from_arrays(table, DataSpec(label="kind"), 0).encoder
    np.testing.assert_array_equal(
        encoder.encode(given_rows(table, encoder).raw),
        encoder.encode(frame().assign(mass=frame()["mass"] / 100)),
    )


@pytest.mark.parametrize(
    ("decimal", "masses"),
    [(".", ["$1,234.50", "$12", "($3)"]), (",", ["1.234,5", "12", "-3,000"])],
)
def test_text_is_the_same_number_in_training_in_predict_and_on_the_board(tmp_path, decimal, masses):
    table = frame(30).assign(mass=masses * 10)
    table.to_csv(tmp_path / "table.csv", index=False, decimal=decimal)
    spec = DataSpec(path=tmp_path / "table.csv", label="kind", decimal=decimal)
    for trained in (load_dataset(spec, 0), dataset_from_arrays(table, spec, 0)):
        encoder = FeatureEncoder.from_json(trained.encoder.to_json())
        numbers = table.assign(mass=[1234.5, 12, -3] * 10)
        expected = encoder.encode(numbers)
        assert len(np.unique(encoder.read(numbers)["mass"])) == 3
        for raw in (table, table.to_dict("records"), table.to_dict("list"), table.values.tolist()):
            np.testing.assert_array_equal(encoder.encode(raw), expected)
            np.testing.assert_array_equal(encoder.encode(given_rows(raw, encoder).raw), expected)
        assert encoder.read([numbers.assign(mass=1.234).values.tolist()[0]])["mass"] == [1.234]


def test_a_row_without_a_key_has_a_gap_there(tmp_path):
    encoder = load(tmp_path, frame().replace({"mass": {frame()["mass"][0]: None}})).encoder
    records = NEW.to_dict("records")
    del records[0]["mass"]
    rows = given_rows(records, encoder)
    np.testing.assert_array_equal(encoder.encode(rows.raw), encoder.encode(pd.DataFrame(records)))
    assert rows.notes == ("Missing numbers take the training median in: 'mass' (1).",)


def test_no_rows_give_no_features(tmp_path):
    encoder = load(tmp_path, frame()).encoder
    assert encoder.encode(given_rows(NEW[:0], encoder).raw).shape == (0, encoder.features)


def test_new_rows_may_spell_a_gap_in_their_own_way(tmp_path):
    encoder = load(tmp_path, frame().replace({"mass": {frame()["mass"][0]: None}})).encoder
    NEW.assign(mass="unknown").to_csv(tmp_path / "new.csv", index=False)
    rows = read_rows(tmp_path / "new.csv", encoder, DataSpec(missing="unknown"))
    np.testing.assert_array_equal(encoder.encode(rows.raw), encoder.encode(NEW.assign(mass=None)))


def test_a_model_of_unnamed_columns_takes_them_in_order(tmp_path):
    x = np.random.default_rng(0).random((30, 3)).round(2)
    encoder = dataset_from_arrays((x, np.arange(30) % 2), DataSpec(), 0).encoder
    for table in (pd.DataFrame(x), pd.DataFrame(x, columns=list("abc"))):
        np.testing.assert_array_equal(
            features(tmp_path, encoder, table.to_csv()), encoder.encode(x)
        )
    np.save(tmp_path / "one.npy", x[0])
    np.testing.assert_array_equal(read_rows(tmp_path / "one.npy", encoder).raw, x[:1])


def test_one_row_of_text_is_not_taken_for_a_header(tmp_path):
    text = frame()[["kind", "site", "site"]].to_csv(index=False, header=False)
    encoder = load(tmp_path, text, label=0).encoder
    assert features(tmp_path, encoder, "north,far south\n").tolist() == [[0, 1, 1, 0]]


def test_every_row_gets_features_and_stand_ins_are_reported(tmp_path):
    table = frame().assign(length=lambda t: t.length.mask(t.index == 3))
    encoder = load(tmp_path, table).encoder
    (tmp_path / "new.csv").write_text("length,mass,site\nNA,NA,NA\n,,\n2,900,moon\n")
    rows = read_rows(tmp_path / "new.csv", encoder)
    assert len(encoder.encode(rows.raw)) == 2
    assert all(part in " ".join(rows.notes) for part in ("'mass' (1)", "'moon'", "skipped: 1"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("length,site\n2.5,north\n", "no column 'mass'"),
        ("length,mass,site\n2.5,900,north\n\n2.5,,north\n", "line 4, column 'mass' has no value"),
        ("2.5,900\n", "2 values each"),
    ],
)
def test_rows_that_do_not_suit_the_model_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        features(tmp_path, load(tmp_path, frame()).encoder, text)


def test_images_from_any_file(tmp_path):
    images = np.random.default_rng(0).integers(256, size=(12, 2, 3), dtype=np.uint8)
    np.save(tmp_path / "a.npy", images)
    np.savez(tmp_path / "a.npz", x_test=images)
    (tmp_path / "a-idx3-ubyte").write_bytes(idx_bytes(images))
    pixels = pd.DataFrame(images.reshape(12, 6)).add_prefix("pixel")
    pixels.assign(label=1).to_csv(tmp_path / "a.csv")
    for path in tmp_path.iterdir():
        encoder = FeatureEncoder(6, peak=255)
        np.testing.assert_array_equal(encoder.encode(read_rows(path, encoder).raw), pixels)


def test_written_text_cannot_run_as_a_formula():
    labels = ["=1+1", "@SUM(A1)", "-2+3", "+", 'a,"b"\n', "<script>"]
    write_csv(file := io.StringIO(), {"=name": labels, "score": np.full(6, -1.5)})
    header, *rows = csv.reader(io.StringIO(file.getvalue()))
    assert header == ["'=name", "score"]
    assert [row[0] for row in rows] == ["'=1+1", "'@SUM(A1)", "'-2+3", *labels[3:]]
    assert {row[1] for row in rows} == {"-1.5"}
