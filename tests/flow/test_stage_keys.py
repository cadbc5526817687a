import re
from pathlib import Path

import pytest

import hwflow
from hwflow.flow import device, hardware, imported, software
from hwflow.flow.stages import Stage

STAGES = [
    stage
    for module in (software, imported, hardware, device)
    for stage in vars(module).values()
    if isinstance(stage, Stage)
]


@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: stage.name)
def test_a_stage_is_keyed_on_all_the_code_that_its_packages_import(stage):
    root = Path(hwflow.__file__).parents[1]
    files = [f for name in stage.packages for f in root.joinpath(*name.split(".")).rglob("*.py")]
    used = {name for f in files for name in re.findall(r"from (hwflow\.\w+)", f.read_text())}
    assert used - {"hwflow.basics"} <= set(stage.packages)
