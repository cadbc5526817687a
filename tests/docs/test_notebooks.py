from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

# The on-board notebook runs on the virtual board, in the deployment tests.
NOTEBOOKS = sorted(Path(__file__).parents[2].glob("notebooks/[0-9]*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_shows_a_report(tmp_path, path):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("hwflow report" in output.get("data", {}).get("text/html", "") for output in outputs)
