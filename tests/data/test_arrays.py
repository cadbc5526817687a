import zipfile

import numpy as np
import pandas as pd
import pytest

from hwflow.data.arrays import dataset_from_arrays
from hwflow.data.load import load_dataset
from hwflow.data.spec import DataSpec
from hwflow_board.errors import InputError
from tests.data.samples import assert_same, frame, load

X = np.random.default_rng(0).normal(size=(60, 3))
Y = np.resize([1, 3, 7], 60)


def adopt(data, **keys):
    return dataset_from_arrays(data, DataSpec(**keys), 0)


def npz(folder, **arrays):
    np.savez(folder / "data.npz", **arrays)
    return load_dataset(DataSpec(path=folder / "data.npz"), 0)


def test_a_dataframe_gives_what_its_file_gives(tmp_path):
    table, expected = frame(), load(tmp_path, frame())
    assert_same(adopt(table, label="kind"), expected)
    assert_same(adopt((table.drop(columns="kind"), table.kind)), expected)
    assert_same(adopt(table.to_dict("list"), label="kind"), expected)
    assert_same(adopt(table.convert_dtypes().set_axis([5] * 60), label="kind"), expected)
    assert_same(adopt(table.astype({"site": "category", "kind": "category"}), label=-1), expected)
    pd.testing.assert_frame_equal(table, frame())


def test_an_npz_file_gives_what_its_arrays_give(tmp_path):
    dataset = npz(tmp_path, X_train=X, y_train=Y, X_test=X[:9] + 1, y_test=Y[:9])
    assert_same(dataset, adopt((X, Y, X[:9] + 1, Y[:9])))
    assert [dataset.classes[y] for y in dataset.test.y] == Y[:9].tolist()
    np.testing.assert_array_equal(dataset.raw_test, X[:9] + 1)
    assert_same(npz(tmp_path, x=X, y=Y[:, None]), adopt((X.tolist(), Y.tolist())))


def test_labels_of_any_kind():
    assert adopt((X, Y > 1)).classes == (False, True)
    assert adopt((X, Y.astype("S1"))).classes == (1, 3, 7)
    assert_same(adopt((X, np.eye(3)[np.arange(60) % 3])), adopt((X, np.arange(60) % 3)))
    assert adopt((X, X[:, :2] * 2), task="regression").targets == ("y0", "y1")


def test_bytes_in_a_grid_are_images():
    images = np.random.default_rng(0).integers(256, size=(60, 1, 4, 5))
    dataset = adopt((images, Y, images[:7], Y[:7]))
    assert (dataset.training.image_shape, dataset.training.peak) == ((4, 5), 255)
    np.testing.assert_array_equal(dataset.test.x, images[:7].reshape(7, 20))
    assert adopt((images / 255, Y)).training.image_shape is None


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (X, "1 parts"),
        ((X, Y[:-1]), "x has 60 rows but y has 59"),
        ((X, X), "not one-hot"),
        ((X, Y, X[:, :2], Y), "no column '2'"),
        (([[1, 2], [3]], [0, 1]), "differ in length"),
        ((frame(), frame().kind), "x holds 'kind', which is also y"),
        ((X, np.ones(60)), "only one class"),
        ((X[:0], Y[:0]), "No row"),
    ],
)
def test_arrays_that_do_not_fit_together_are_refused(data, message):
    with pytest.raises(InputError, match=message):
        adopt(data)


def test_an_npz_file_is_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with pytest.raises(InputError, match="pickle"):
        npz(tmp_path, x_train=np.array([Trap()] * 60), y_train=Y)
    assert not (tmp_path / "ran").exists()


def test_a_faulty_npz_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="no array named y_test"):
        npz(tmp_path, x_train=X, y_train=Y, x_test=X)
    spec = DataSpec(path=tmp_path / "data.npz")
    spec.path.write_bytes(spec.path.read_bytes()[:-99])
    with pytest.raises(InputError, match="cut off"):
        load_dataset(spec, 0)
    with zipfile.ZipFile(spec.path, "w") as archive, archive.open("x_train.npy", "w") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**9, 50)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="more than 10,000,000 rows"):
        load_dataset(spec, 0)
