import json

import pytest
from click.testing import CliRunner

from hwflow.cli.main import main

SMALL = """
[model]
hidden = [16]
[train]
epochs = 4
[budget]
neurons = 16
"""


class Workshop:
    """A user's folder with a small config, and the command line."""

    def __init__(self, folder):
        self.config = folder / "small.toml"
        self.config.write_text(SMALL)
        self.output = folder / 'it\'s my "run" $HOME'

    def call(self, *words, status=0):
        result = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    def stage(self, command, *settings, status=0):
        flags = [word for setting in settings for word in ("--set", setting)]
        return self.call(command, self.config, "-o", self.output, *flags, status=status)

    @property
    def results(self):
        return json.loads((self.output / "results.json").read_text())

    def files(self):
        return {path: path.read_bytes() for path in self.output.rglob("*") if path.is_file()}


@pytest.fixture
def workshop(tmp_path):
    return Workshop(tmp_path)
