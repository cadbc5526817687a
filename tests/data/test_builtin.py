import gzip
import hashlib
import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from hwflow.data import download
from hwflow.data.dataset import Dataset
from hwflow.data.idx import FILES
from hwflow.data.load import fingerprint, load_dataset
from hwflow.data.spec import DataSpec
from hwflow_board.errors import InputError, ToolError
from tests.data.samples import assert_same, idx_bytes, splits, write_idx_folder


def test_digits_are_split_once_each_and_by_the_seed():
    from sklearn.datasets import load_digits

    digits, dataset = load_digits(), load_dataset(DataSpec(), 0)
    rows = np.vstack([np.column_stack([split.x, split.y]) for split in splits(dataset)])
    assert sorted(rows.tolist()) == sorted(np.column_stack([digits.data, digits.target]).tolist())
    assert np.abs(np.bincount(dataset.test.y) - np.bincount(digits.target) / 5).max() <= 0.5
    assert_same(load_dataset(DataSpec(name="digits"), 0), dataset)
    assert load_dataset(DataSpec(), 1).training.digest != dataset.training.digest


def test_idx_keeps_its_test_set_and_takes_validation_from_training(tmp_path):
    images, _, test_images, test_labels = write_idx_folder(tmp_path)
    dataset = load_dataset(DataSpec(path=tmp_path), 0)
    train, validation, test = splits(dataset)
    assert (len(train), len(validation), dataset.training.image_shape) == (180, 20, (6, 5))
    assert {row.tobytes() for row in (*train.x, *validation.x)} == {i.tobytes() for i in images}
    np.testing.assert_array_equal(test.x, test_images.reshape(50, 30))
    parity = load_dataset(DataSpec(name="mnist-odd-even", path=tmp_path), 0)
    assert [parity.classes[y] for y in parity.test.y] == [
        ("even", "odd")[n % 2] for n in test_labels
    ]


def test_torchvisions_unpacked_folder_gives_the_same(tmp_path):
    arrays = write_idx_folder(tmp_path / "packed")
    (raw := tmp_path / "torch/MNIST/raw").mkdir(parents=True)
    for name, array in zip(FILES, arrays, strict=True):
        (raw / name.replace("-idx", ".idx")).write_bytes(idx_bytes(array))
    assert_same(*(load_dataset(DataSpec(path=tmp_path / name), 0) for name in ("torch", "packed")))
    write_idx_folder(tmp_path / "torch/FashionMNIST/raw")
    with pytest.raises(InputError, match="several data sets"):
        load_dataset(DataSpec(path=tmp_path / "torch"), 0)


def test_noise_inverts_held_out_pixels_and_leaves_training_clean(tmp_path):
    write_idx_folder(tmp_path)
    clean, noisy = (load_dataset(DataSpec(path=tmp_path, noise=noise), 0) for noise in (0, 0.25))
    np.testing.assert_array_equal(noisy.training.train.x, clean.training.train.x)
    inverted = noisy.test.x != clean.test.x
    assert inverted.mean() == pytest.approx(0.25, abs=0.04)
    np.testing.assert_array_equal(noisy.test.x[inverted], 255 - clean.test.x[inverted])
    np.testing.assert_array_equal(noisy.encoder.encode(noisy.raw_test), noisy.test.x)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.unlink(), "has no train-images"),
        (lambda path: path.write_bytes(path.read_bytes()[:900]), "cut off"),
        (
            lambda path: path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes())[:-7])),
            "promises 6,000 bytes",
        ),
        (lambda path: path.write_bytes(b"<html>Not found</html>"), "unreadable"),
        (lambda path: path.write_bytes(b""), "not an IDX file"),
        (
            lambda path: path.write_bytes(gzip.compress(idx_bytes(np.zeros((7, 6, 5), "u1")))),
            "does not match",
        ),
    ],
)
def test_a_damaged_idx_file_is_named(tmp_path, damage, cause):
    write_idx_folder(tmp_path)
    damage(tmp_path / f"{FILES[0]}.gz")
    with pytest.raises(InputError, match=cause) as raised:
        load_dataset(DataSpec(path=tmp_path), 0)
    assert FILES[0] in raised.value.cause


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        fingerprint(DataSpec(path=tmp_path / "absent.csv"))


def test_the_fingerprint_follows_content_and_keys_but_not_the_folder(tmp_path):
    paths = [tmp_path / place / "data" for place in "ab"]
    for path in paths:
        write_idx_folder(path)
        for file in path.iterdir():
            file.with_suffix("").write_bytes(gzip.decompress(file.read_bytes()))
    first = fingerprint(DataSpec(path=paths[0]))
    assert fingerprint(DataSpec(path=paths[1])) == first
    assert fingerprint(DataSpec(path=paths[0], noise=0.1)) != first
    (paths[0] / FILES[3]).write_bytes(idx_bytes(np.ones(50, np.uint8)))
    assert fingerprint(DataSpec(path=paths[0])) != first


def test_a_saved_data_set_loads_the_same(tmp_path):
    write_idx_folder(tmp_path)
    dataset = load_dataset(DataSpec(path=tmp_path, noise=0.1), 0)
    dataset.save(tmp_path)
    loaded = Dataset.load(tmp_path)
    assert_same(loaded, dataset)
    assert (loaded.training.digest, loaded.encoder) == (dataset.training.digest, dataset.encoder)


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Serves a folder on loopback, for an empty cache, and returns its address."""
    monkeypatch.setenv("HWFLOW_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start(folder):
        server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
        servers.append(server)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def mirror(tmp_path, serve, monkeypatch):
    """A small stand-in for MNIST, with its own checksums."""
    arrays = write_idx_folder(tmp_path / "site")
    hashes = tuple(hashlib.sha256(idx_bytes(array)).hexdigest() for array in arrays)
    address = serve(tmp_path / "site")
    monkeypatch.setitem(download.PUBLISHED, "mnist", download.Published(address, hashes))
    return DataSpec(name="mnist", mirror=address)


def test_a_download_happens_once(tmp_path, mirror):
    expected = load_dataset(DataSpec(path=tmp_path / "site"), 0)
    assert_same(load_dataset(mirror, 0), expected)
    (tmp_path / "site").rename(tmp_path / "gone")
    assert_same(load_dataset(mirror, 0), expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda whole: None, "404"),
        (lambda whole: whole[:20], "Could not download"),
        (lambda whole: b"<html>Sign in to this network</html>", "Could not download"),
        (lambda whole: gzip.compress(b"other"), "not the published file"),
    ],
)
def test_a_bad_download_is_refused_and_not_kept(tmp_path, mirror, content, cause):
    path = tmp_path / "site" / f"{FILES[3]}.gz"
    whole = path.read_bytes()
    path.unlink()
    if served := content(whole):
        path.write_bytes(served)
    with pytest.raises(ToolError, match=cause):
        load_dataset(mirror, 0)
    path.write_bytes(whole)
    assert len(load_dataset(mirror, 0).test) == 50


def test_no_network_names_the_remedies(serve):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        spec = DataSpec(name="fashion-mnist", mirror=f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(ToolError, match=r"(?s)refused.*data\.mirror.*data\.path"):
            load_dataset(spec, 0)


def test_real_mnist_passes_the_published_checksums(reference_data, serve):
    dataset = load_dataset(DataSpec(name="mnist", mirror=serve(reference_data / "mnist")), 0)
    assert np.bincount(dataset.test.y).tolist()[:3] == [980, 1135, 1032]
    assert [len(split) for split in splits(dataset)] == [54_000, 6_000, 10_000]
