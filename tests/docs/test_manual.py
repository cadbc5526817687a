"""The manual's references match the code, its links lead somewhere, and its examples run."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

import hwflow
from docs.reference import PAGES
from hwflow.cli.main import main
from hwflow.config.reader import parse_override, read_config
from hwflow.config.schema import keys

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("name", PAGES)
def test_a_generated_page_is_current(name):
    assert (ROOT / "docs" / name).read_text() == PAGES[name](), "run docs/reference.py"


def test_each_command_is_a_documented_function():
    page = (ROOT / "docs/python.md").read_text()
    for name in main.commands:
        assert callable(getattr(hwflow, name))
        assert f"`{name}(" in page


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_a_page_names_only_what_exists(page):
    text = page.read_text()
    assert page.name == "README.md" or f"docs/{page.name}" in MANUAL[0].read_text()
    for link in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / link).exists()
    for script in re.findall(r"\b(?:benchmarks|examples|notebooks)/[\w-]+\.\w+", text):
        assert (ROOT / script).exists()
    for config in blocks(page, "toml"):
        read_config(tomllib.loads(config))
    known = {f"{table}.{key}".lstrip(".") for table, key, _ in keys()}
    for command in re.findall(r"^hwflow (.*)", "".join(blocks(page, "sh")), re.MULTILINE):
        assert command.split()[0] in main.commands
        for setting in re.findall(r"--set '?(\S+)", command):
            assert parse_override(setting)[0] in known


@pytest.mark.parametrize(
    ("page", "language", "count"),
    [("tutorial.md", "sh", None), ("python.md", "python", None), ("data.md", "sh", 1)],
)
def test_a_pages_examples_run(tmp_path, page, language, count):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = "\n".join(blocks(ROOT / "docs" / page, language)[:count])
    interpreter = ["bash", "-ec"] if language == "sh" else [sys.executable, "-c"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(
        [*interpreter, script], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True
    )
    assert list(tmp_path.glob("runs/*/scores.npy"))


def test_the_calculator_prints_what_its_page_shows():
    command, *shown = blocks(ROOT / "docs/search.md", "console")[0].splitlines()
    assert CliRunner().invoke(main, command.split()[2:]).output.splitlines() == shown
