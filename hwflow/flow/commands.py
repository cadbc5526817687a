"""The commands that run a config. Each runs what is missing before it and reuses the rest."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypedDict, Unpack

from hwflow.config.reader import ConfigSource, read_config
from hwflow.config.schema import Config
from hwflow.flow.job import Job
from hwflow.flow.observer import Observer
from hwflow.flow.output import FILES, OutputFolder
from hwflow.flow.publish import publish
from hwflow.flow.result import Run
from hwflow.flow.stages import StageRunner
from hwflow.flow.terminal import Terminal
from hwflow_board.errors import InputError

Folder = str | Path | None


class Options(TypedDict, total=False):
    overrides: Mapping[str, Any]  # such as {"model.hidden": [32, 32]}
    data: Any  # a DataFrame, (x, y), or (x_train, y_train, x_test, y_test)
    model: Any  # a trained Brevitas module
    quiet: bool


def run(config: ConfigSource = None, output: Folder = None, **options: Unpack[Options]) -> Run:
    """Run every stage that the config asks for. Without a config, build the digits example."""
    return _execute(Job.synth, config, output, options)


def search(config: ConfigSource, output: Folder = None, **options: Unpack[Options]) -> Run:
    """Select a topology."""

    def select(job: Job) -> None:
        if job.config.search is None or job.imports_model:
            raise InputError(
                "Nothing to search: the config has no [search] table, or a model is given.",
                'Add [search] with method = "thermal" or "equal-weights".',
            )
        job.search()

    return _execute(select, config, output, options)


def train(config: ConfigSource, output: Folder = None, **options: Unpack[Options]) -> Run:
    """Train the network with Brevitas, export it as QONNX, and check its integer form."""
    return _execute(Job.train, config, output, options)


def compile(config: ConfigSource, output: Folder = None, **options: Unpack[Options]) -> Run:
    """Train, compile to RTL with FINN, and prove the RTL in simulation."""
    return _execute(Job.compile, config, output, options)


def synth(config: ConfigSource, output: Folder = None, **options: Unpack[Options]) -> Run:
    """Compile, then count the resources with Yosys."""
    return _execute(Job.synth, config, output, options)


def _execute(
    stages: Callable[[Job], None], source: ConfigSource, folder: Folder, options: Options
) -> Run:
    if unknown := set(options) - set(Options.__annotations__):
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    config = read_config(source, options.get("overrides"))
    output = OutputFolder(Path(folder or _default_folder(source, config)).expanduser())
    output.check_free(FILES)
    output.earlier_results()  # refuses a newer format before any work is done
    observer = Observer() if options.get("quiet") else Terminal()
    job = Job(config, StageRunner(observer), options.get("data"), options.get("model"))
    stages(job)
    return Run(output.path, publish(job, output))


def _default_folder(source: ConfigSource, config: Config) -> Path:
    named = source if isinstance(source, str | Path) else config.model.qonnx or config.data.title
    return Path("runs", Path(named).stem)
