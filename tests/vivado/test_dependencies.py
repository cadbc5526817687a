"""Downloads, from a server on loopback."""

import hashlib
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from importlib.metadata import distribution

import pytest

from hwflow.vivado import dependencies
from hwflow.vivado.dependencies import BOARD_FILES, HLSLIB, find_dependencies
from hwflow_board.errors import ToolError


def write_zip(path, names):
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            archive.writestr(name, name)


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The folder that stands in for the publishers' sites."""
    site, board = tmp_path / "site", BOARD_FILES["KV260"]
    site.mkdir()
    write_zip(site / "hlslib.zip", [f"{HLSLIB.inside}/dma.h"])
    write_zip(site / "board.zip", [f"{board.inside}/1.3/board.xml", f"{board.inside}2/board.xml"])
    monkeypatch.setenv("HWFLOW_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(dependencies, "HLSLIB", replace(HLSLIB, url=f"{address}/hlslib.zip"))
        monkeypatch.setitem(BOARD_FILES, "KV260", replace(board, url=f"{address}/board.zip"))
        yield site
        server.shutdown()


def files(board):
    return {
        f"{place}/{path.relative_to(folder)}"
        for place, folder in find_dependencies(board, None).items()
        for path in folder.rglob("*")
        if path.is_file()
    }


def test_only_what_the_board_needs_is_fetched_and_only_once(served):
    first = files("KV260")
    assert first == {"finn-hlslib/dma.h", "board_files/kv260_som/1.3/board.xml"}
    for path in served.iterdir():
        path.unlink()
    assert files("KV260") == first
    assert files("ZCU104") == {"finn-hlslib/dma.h"}


def test_a_file_with_another_checksum_is_refused(served, monkeypatch):
    published = (served / "board.zip").read_bytes()
    board = replace(BOARD_FILES["KV260"], sha256=hashlib.sha256(published).hexdigest())
    monkeypatch.setitem(BOARD_FILES, "KV260", board)
    write_zip(served / "board.zip", [f"{board.inside}/1.4/board.xml"])
    with pytest.raises(ToolError, match="not the published file"):
        files("KV260")
    (served / "board.zip").write_bytes(published)
    assert "board_files/kv260_som/1.3/board.xml" in files("KV260")


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(path.read_bytes()[:60]),
        lambda path: write_zip(path, ["something/else.txt"]),
    ],
    ids=["absent", "cut off", "another file"],
)
def test_a_failed_download_names_the_local_way_and_is_not_kept(served, damage):
    good = (served / "board.zip").read_bytes()
    damage(served / "board.zip")
    with pytest.raises(ToolError, match=r"(?s)board\.zip.*vivado\.dependencies"):
        files("KV260")
    (served / "board.zip").write_bytes(good)
    assert "board_files/kv260_som/1.3/board.xml" in files("KV260")


@pytest.mark.parametrize("dependency", [HLSLIB, *BOARD_FILES.values()], ids=lambda d: d.place)
def test_the_pins_are_finns_own(dependency):
    listed = distribution("finn-plus").locate_file("finn/interface/external_dependencies.yaml")
    repository, _, archive = dependency.url.partition("/archive/")
    commit = archive.removesuffix(".zip")
    pin = f'"{repository}.git" commit: "{commit}"' if commit else f'"{dependency.url}"'
    assert pin in " ".join(listed.read_text().split())
