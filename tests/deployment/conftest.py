import pytest

from tests.deployment.runs import board_variables, image_run, loadable_copy


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """An output folder for the Pynq-Z2. Tests change only their copies of it."""
    board_variables("Pynq-Z2")
    return image_run(tmp_path_factory.mktemp("compiled"))


@pytest.fixture
def run(compiled, tmp_path):
    """A copy that the virtual board can load, in a folder with an awkward name."""
    return loadable_copy(compiled, tmp_path / 'it\'s a "run" $HOME')
