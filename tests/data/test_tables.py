"""What becomes of a table's labels, columns and rows."""

import numpy as np
import pandas as pd
import pytest

from hwflow.data import limits
from hwflow.data.dataset import Dataset
from hwflow.data.load import load_dataset
from hwflow.data.spec import DataSpec
from hwflow_board.errors import InputError
from tests.data.samples import assert_same, frame, load, notes, splits


@pytest.mark.parametrize(
    ("written", "classes"),
    [
        ([7, 1, 3], (1, 3, 7)),
        (["10", "9.0", "-1"], (-1, 9, 10)),
        ([0.5, 1.5, 2], (0.5, 1.5, 2)),
        (["1.1", "1.10", "1.2"], ("1.1", "1.10", "1.2")),
        (["-inf", "0", "1"], ("-inf", "0", "1")),
        (["007", "07", "7"], ("007", "07", "7")),
        (["None", "NA", "EU"], ("EU", "NA", "None")),
        (["<script>", "=1+1", 'a "b", c'], ("<script>", "=1+1", 'a "b", c')),
        ([2**55 + 1, 2**55 + 2, 0], (0, 2**55 + 1, 2**55 + 2)),
    ],
)
def test_labels_stay_the_users_own(tmp_path, written, classes):
    table = frame().assign(
        kind=np.resize(np.array(written, object), 60), mass=np.arange(60) % 3 * 10
    )
    dataset = load(tmp_path, table)
    assert dataset.classes == classes
    sources = dataset.raw_test["hwflow_numbers"][:, 1].astype(int) // 10
    for source, y in zip(sources, dataset.test.y, strict=True):
        assert classes[y] == type(classes[y])(written[source] if written[source] != "9.0" else 9)


def test_rare_classes_are_trained_and_reported(tmp_path):
    table = frame(100)
    table.loc[[0, 1, 2], "kind"] = ["once", "twice", "twice"]
    for seed in range(5):
        dataset = load(tmp_path, table, seed=seed)
        assert np.bincount(dataset.training.train.y)[3:].tolist() == [1, 2]
        assert dataset.training.outputs == 5
    assert "no test row, which Acc leaves out: 'once', 'twice'" in notes(dataset)


def test_rows_without_a_label_are_counted_out(tmp_path):
    table = frame().astype({"kind": object})
    table.loc[[4, 9], ["kind", "length"]] = None
    dataset = load(tmp_path, table)
    assert len(dataset.encoder.encode(table)) == 60
    assert sum(map(len, splits(dataset))) == 58
    assert "2 of 60 rows, the first in table.csv, line 6" in notes(dataset)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"label": "length"}, 'data.task = "regression"'),
        ({"task": "regression"}, "holds text"),
        ({"label": []}, "data.label is not set"),
        ({"label": 4}, "a position from 0 to 3"),
        ({"ignore": "kind"}, "both have 'kind'"),
        ({"ignore": [0, 1, 2]}, "No column is left"),
        ({"noise": 0.1}, "has none"),
    ],
)
def test_keys_that_do_not_suit_the_table_are_refused(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, frame(), **keys)


def test_several_targets_keep_their_units(tmp_path):
    table = frame().assign(twice=lambda t: 2 * t.length, offset=lambda t: t.length + 1e6)
    dataset = load(tmp_path, table, label=["offset", "twice"], task="regression")
    length = dataset.raw_test["hwflow_numbers"][:, 0]
    assert (dataset.targets, dataset.classes) == (("offset", "twice"), ())
    np.testing.assert_allclose(dataset.test.y, np.column_stack([length + 1e6, 2 * length]), 1e-14)


def with_test(folder, train, test, **keys):
    test.to_csv(folder / "test.csv", index=False)
    return load(folder, train, test_path=folder / "test.csv", **keys)


def test_the_test_file_never_shapes_the_encoder_or_the_training_data(tmp_path):
    test = frame(20, seed=1)
    usual = with_test(tmp_path, frame(), test)
    wild = with_test(tmp_path, frame(), test.assign(mass=1e9, site="moon"))
    assert wild.encoder == usual.encoder
    assert wild.training.digest == usual.training.digest
    assert [usual.classes[y] for y in usual.test.y] == test.kind.tolist()
    assert wild.test.x[:, 1:].tolist() == [[1, 0, 0]] * 20
    assert "'moon'" in notes(wild)
    assert_same(with_test(tmp_path, frame(), test[test.columns[::-1]]), usual)


def test_a_test_file_that_does_not_match_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no column 'mass'"):
        with_test(tmp_path, frame(), frame(20).drop(columns="mass"))
    with pytest.raises(InputError, match=r"No test label \('a\.'"):
        with_test(tmp_path, frame(), frame(20).assign(kind=lambda t: t.kind + "."))


def test_test_rows_that_are_also_training_rows_are_reported(tmp_path):
    assert "also appear" not in notes(with_test(tmp_path, frame(), frame(20, seed=1)))
    test = pd.concat([frame(17, seed=1), frame()[:3]])
    thrice = pd.concat([frame()] * 3)
    assert "3 of the 20 test rows also appear" in notes(with_test(tmp_path, thrice, test))


def test_a_constant_column_is_harmless(tmp_path):
    dataset = load(tmp_path, frame().assign(length=5.0))
    assert not dataset.training.train.x[:, 0].any()
    assert "Constant or empty in the training rows: 'length'" in notes(dataset)


def test_ordinary_numbers_are_only_scaled(tmp_path):
    dataset = load(tmp_path, frame(4_000))
    encoded = dataset.encoder.encode({"length": [1, 3, 5, 9], "mass": [900] * 4, "site": [""] * 4})
    np.testing.assert_allclose(encoded[:, 0], [0, 0.25, 0.5, 1], atol=0.005)


@pytest.mark.parametrize("shape", ["outliers", "long tail"])
def test_wild_values_leave_most_levels_to_the_other_rows(tmp_path, shape):
    normal = np.random.default_rng(0).normal(size=2_000)
    wild = (
        np.exp(4 * normal) if shape == "long tail" else np.where(abs(normal) > 2.6, 1e9, 1) * normal
    )
    dataset = load(tmp_path, frame(2_000).assign(length=wild))
    codes = np.rint(255 * dataset.test.x[:, 0])
    assert np.unique(codes, return_counts=True)[1].max() < 0.08 * len(codes)
    order = np.argsort(dataset.raw_test["hwflow_numbers"][:, 0])
    assert (np.diff(codes[order]) >= 0).all()


@pytest.mark.parametrize(
    ("mark", "keys"), [("", {}), ("NA", {}), ("?", {}), (-999, {"missing": -999})]
)
def test_a_missing_number_takes_the_median_and_sets_a_flag(tmp_path, mark, keys):
    table = frame(400).astype({"length": object})
    table.loc[::5, "length"] = mark
    encoder = load(tmp_path, table, **keys).encoder
    gap, middle = encoder.encode([[mark, 900, "north"], [5, 900, "north"]])[:, :2]
    np.testing.assert_allclose([gap, middle], [[0.5, 1], [0.5, 0]], atol=0.1)


def test_identifiers_and_dates_are_left_out_aloud_unless_kept(tmp_path):
    table = frame().assign(
        name=[f"n{n}" for n in range(60)], day=pd.date_range("2024", periods=60), step=range(60)
    )
    dataset = load(tmp_path, table)
    assert_same(dataset, load(tmp_path, frame()))
    assert "'name', 'day'" in notes(dataset)
    assert "index, unless data.keep names it: 'step'" in notes(dataset)
    assert load(tmp_path, table, keep="step").training.features == dataset.training.features + 1


def test_numbers_can_be_categories(tmp_path):
    table = frame().assign(
        zone=np.resize(["01", "02", "30"], 60), doors=np.resize(["2"] * 9 + ["5+"], 60)
    )
    columns = load(tmp_path, table, categorical="zone").encoder.columns
    assert [column.categories for column in columns[3:]] == [("01", "02", "30"), ("2", "5+")]


def test_an_imported_model_gets_raw_numbers(tmp_path):
    frame().drop(columns="site").to_csv(tmp_path / "t.csv", index=False)
    dataset = load_dataset(DataSpec(path=tmp_path / "t.csv", label="kind"), 0, normalise=False)
    np.testing.assert_array_equal(dataset.test.x, dataset.raw_test.astype(np.float32))
    assert dataset.test.x.max() > 500


def test_a_wide_mixed_table_is_stored_without_pickle(tmp_path):
    wide = pd.DataFrame(np.random.default_rng(0).random((60, 600)).round(2)).add_prefix("channel ")
    load(tmp_path, wide.join(frame())).save(tmp_path)
    dataset = Dataset.load(tmp_path)
    np.testing.assert_array_equal(dataset.encoder.encode(dataset.raw_test), dataset.test.x)


def test_limits_are_enforced_before_parsing(tmp_path, monkeypatch):
    monkeypatch.setattr(pd, "read_csv", None)
    monkeypatch.setattr(pd, "read_parquet", None)
    with pytest.raises(InputError, match="20,001 columns, and the limit is 20,000"):
        load(tmp_path, ("1," * 20_000 + "1\n") * 2, label=-1)
    monkeypatch.setattr(limits, "MAX_ROWS", 50)
    for name, content in (("t.csv", frame()), ("t.parquet", frame().to_parquet())):
        with pytest.raises(InputError, match="more than 50 rows"):
            load(tmp_path, content, name)


def test_too_many_classes_are_refused(tmp_path):
    with pytest.raises(InputError, match="1,001 classes, and the limit is 1,000"):
        load(tmp_path, frame(4_004).assign(kind=np.arange(4_004) % 1_001))


@pytest.mark.parametrize(
    ("name", "label", "task", "rows", "features"),
    [
        ("winequality-red.csv", "quality", "classification", 1_599, 11),
        ("penguins.csv", "species", "classification", 344, 15),
        ("shuttle.tst", -1, "classification", 14_500, 9),
        ("abalone.csv", -1, "regression", 4_177, 10),
        ("Advertising.csv", "Sales", "regression", 200, 3),
    ],
)
def test_public_tables_keep_every_row(reference_data, name, label, task, rows, features):
    dataset = load_dataset(
        DataSpec(path=reference_data / "tables" / name, label=label, task=task), 0
    )
    assert (sum(map(len, splits(dataset))), dataset.training.features) == (rows, features)
    np.testing.assert_array_equal(dataset.encoder.encode(dataset.raw_test), dataset.test.x)
