from pathlib import Path

import pytest

from hwflow.flow.output import OutputFolder
from hwflow_board.errors import InputError


def write(folder, files, keep=False):
    with OutputFolder(folder).update(keep) as staging:
        for name, text in files.items():
            (staging / name).write_text(text)


def texts(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def test_a_ledger_from_elsewhere_cannot_reach_outside_its_folder(tmp_path):
    write(tmp_path / "run", {"mine.txt": "mine"})
    (tmp_path / "mine.txt").write_text("mine")
    ledger = tmp_path / "run/.hwflow/files.txt"
    line = ledger.read_text()
    ledger.write_text(f"../{line}{tmp_path}/{line}{line}")
    write(tmp_path / "run", {})
    assert texts(tmp_path) == {"mine.txt": "mine"}
    assert texts(tmp_path / "run") == {}


@pytest.mark.parametrize("later", [{"notebook": "new"}, {}])
def test_a_file_that_the_user_has_edited_is_set_aside(tmp_path, later):
    write(tmp_path, {"notebook": "old", "model": "old"})
    (tmp_path / "notebook").write_text("mine")
    write(tmp_path, later)
    (aside,) = tmp_path.glob("notebook.edited-*")
    assert texts(tmp_path) == later | {aside.name: "mine"}


def test_an_edited_file_that_is_kept_stays_but_is_not_trusted(tmp_path):
    write(tmp_path, {"network": "old"})
    assert OutputFolder(tmp_path).file("network") == tmp_path / "network"
    (tmp_path / "network").write_text("mine")
    write(tmp_path, {"report": "new"}, keep=True)
    assert texts(tmp_path) == {"network": "mine", "report": "new"}
    with pytest.raises(InputError, match="not the file that hwflow wrote"):
        OutputFolder(tmp_path).file("network")


def test_an_update_that_is_cut_off_leaves_no_results_of_another_design(tmp_path, monkeypatch):
    write(tmp_path, {"results.json": "old", "network": "old"})
    replace = Path.replace

    def stop_at_the_results(source, target):
        if source.name == "results.json":
            raise KeyboardInterrupt
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", stop_at_the_results)
        with pytest.raises(KeyboardInterrupt):
            write(tmp_path, {"results.json": "new", "network": "new"})
    assert texts(tmp_path) == {"network": "new"}
    write(tmp_path, {"results.json": "newer", "network": "newer"})
    assert texts(tmp_path) == {"results.json": "newer", "network": "newer"}
