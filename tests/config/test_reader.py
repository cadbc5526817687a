from pathlib import Path

import pytest

from hwflow.config.reader import parse_override, read_config
from hwflow.config.schema import Config
from hwflow.config.starter import init
from hwflow_board.errors import InputError

EXAMPLES = sorted(Path(__file__).parents[2].glob("examples/*.toml"))


def read(tmp_path, text, *settings):
    (tmp_path / "c.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_config(tmp_path / "c.toml", dict(map(parse_override, settings)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[modle]", "modle is not a known key. Did you mean model?"),
        ("epochs = 3", "epochs is not a known key. Did you mean train.epochs"),
        ("[model]\nweigth_bits = 2", "Did you mean model.weight_bits?"),
        ("[model]\nhidden = 64", "model.hidden: 64 should be a list"),
        ("[model]\nhidden = [64, 0]", "model.hidden: 0 should be greater than or equal to 1"),
        ("[model]\ninput_bits = true", "model.input_bits: True should be a valid integer"),
        ("[data]\nnoise = nan", "data.noise: nan should be a finite number"),
        ("[data]\nnoise = true", "data.noise: True should be a valid number"),
        ("[target]\nboard = 'Arty'", "target.board: the board must be one of Pynq-Z1"),
        ("model = 3", "model must be a table"),
        ("[model]\nqonnx = 'm.onnx'\n[search]", "remove [search] or model.qonnx"),
        ("[data]\nname = mnist", "not valid TOML: Invalid value (at line 2, column 8)"),
        ("seed = 1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InputError) as raised:
        read(tmp_path, text)
    assert message in raised.value.cause


@pytest.mark.parametrize(
    ("source", "remedy"), [("rows.CSV", "data.path"), ("m.onnx", "model.qonnx"), ((1, 2), "data=")]
)
def test_data_or_a_model_in_place_of_the_config_is_shown_its_place(source, remedy):
    with pytest.raises(InputError, match=remedy):
        read_config(source)


def test_a_file_from_notepad_reads_the_same(tmp_path):
    assert read(tmp_path, "\ufeffseed = 3\r\n[train]\r\nepochs = 2\r\n") == read(
        tmp_path, "seed = 3\n[train]\nepochs = 2"
    )


def test_paths_start_where_they_were_written(tmp_path):
    text = "[data]\npath = 'a.csv'\ntest_path = 'b.csv'"
    data = read(tmp_path, text, "data.test_path=2024").data
    assert (data.path, data.test_path) == (tmp_path / "a.csv", Path.cwd() / "2024")


def test_a_tilde_is_the_home_folder_or_else_part_of_a_name(tmp_path):
    data = read(tmp_path, "[data]\npath = '~copy.csv'", "data.test_path=~/b.csv").data
    assert (data.path, data.test_path) == (tmp_path / "~copy.csv", Path.home() / "b.csv")


def test_overrides_are_toml_or_plain_text(tmp_path):
    settings = ["model.hidden=[8, 4]", "target.fps=max", "seed = 7", "search.steps=2"]
    config = read(tmp_path, "[model]\nhidden = 'wrong'", *settings)
    assert (config.model.hidden, config.target.fps) == ((8, 4), "max")
    assert (config.seed, config.search.steps) == (7, 2)


def test_the_starter_config_is_the_default_with_or_without_its_comment_marks(tmp_path):
    path = init(tmp_path / "new.toml")
    assert read_config(path) == Config()
    lines = path.read_text().splitlines()
    keys = [line[2:] for line in lines if line.startswith("# [") or " = " in line[:30]]
    uncommented = [line.removeprefix("# ") for line in lines if line[2:] in keys or line[:1] == "["]
    config = read(tmp_path, "\n".join(uncommented))
    assert config.search == type(config.search)()
    assert (config.model, config.target) == (Config().model, Config().target)
    with pytest.raises(InputError, match="exists already"):
        init(path)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_each_example_is_valid(example):
    assert read_config(example) != Config()
