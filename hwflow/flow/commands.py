"""The commands that run a config. Each runs what is missing before it and reuses the rest."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, Unpack

from hwflow.basics.spec import user_path
from hwflow.config.reader import ConfigSource, read_config
from hwflow.data.load import fingerprint
from hwflow.flow.device import check_vivado, implement
from hwflow.flow.job import Job
from hwflow.flow.output import FILES, OutputFolder
from hwflow.flow.publish import publish
from hwflow.flow.result import Run
from hwflow.flow.stages import StageRunner
from hwflow.flow.terminal import observer_for
from hwflow_board.errors import InputError

Folder = str | PathLike[str] | None


class Options(TypedDict, total=False):
    overrides: Mapping[str, Any]  # such as {"model.hidden": [32, 32]}
    data: Any  # a DataFrame, two of them, (x, y), or (x_train, y_train, x_test, y_test)
    model: Any  # a trained Brevitas module
    quiet: bool


def run(
    config: ConfigSource = None,
    output: Folder = None,
    *,
    docker: bool = False,
    **options: Unpack[Options],
) -> Run:
    """Run every stage that the config asks for. Without a config, build the digits example."""
    job, folder = _prepare(config, output, options)
    if to_bitstream := docker or job.config.vivado.configured:
        check_vivado(job.config.vivado, docker)
    job.synth()
    if job.config.faults:
        job.faults()
    results = publish(job, folder)
    if to_bitstream:
        results = implement(job.runner, folder, job.config.vivado, docker)
    return Run(folder.path, results)


def search(config: ConfigSource, output: Folder = None, **options: Unpack[Options]) -> Run:
    """Select a topology."""
    return _execute(Job.search, config, output, options)


def train(config: ConfigSource, output: Folder = None, **options: Unpack[Options]) -> Run:
    """Train the network with Brevitas, export it as QONNX, and check its integer form."""
    return _execute(Job.train, config, output, options)


def compile(config: ConfigSource, output: Folder = None, **options: Unpack[Options]) -> Run:
    """Train, compile to RTL with FINN, and prove the RTL in simulation."""
    return _execute(Job.compile, config, output, options)


def synth(config: ConfigSource, output: Folder = None, **options: Unpack[Options]) -> Run:
    """Compile, then count the resources with Yosys."""
    return _execute(Job.synth, config, output, options)


def faults(config: ConfigSource, output: Folder = None, **options: Unpack[Options]) -> Run:
    """Compile, then measure what upsets and input noise do to the answers."""
    return _execute(Job.faults, config, output, options)


def bitstream(
    config: ConfigSource, output: Folder = None, *, docker: bool = False, **options: Unpack[Options]
) -> Run:
    """Compile, then build the bitstream with Vivado. `config` may also be an output folder."""
    is_folder = False
    if isinstance(config, str | PathLike) and (is_folder := user_path(config).is_dir()):
        keys = options.get("overrides", {})
        if output or not all(key.startswith("vivado.") for key in keys):
            raise InputError(
                f"{Path(config)} is an output folder, which is built where and as it is.",
                "Give no -o, and set only vivado keys; or name a config instead.",
            )
        config, output = None, config
    job, folder = _prepare(config, output, options)
    check_vivado(job.config.vivado, docker)
    if not is_folder and not _proven_elsewhere(job, folder):
        job.compile()
        publish(job, folder)
    return Run(folder.path, implement(job.runner, folder, job.config.vivado, docker))


def _execute(
    stages: Callable[[Job], None], config: ConfigSource, output: Folder, options: Options
) -> Run:
    job, folder = _prepare(config, output, options)
    stages(job)
    return Run(folder.path, publish(job, folder))


def _prepare(source: ConfigSource, output: Folder, options: Options) -> tuple[Job, OutputFolder]:
    """Everything that can be refused before any work is done."""
    if unknown := set(options) - set(Options.__annotations__):
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    config = read_config(source, options.get("overrides"))
    name = source if isinstance(source, str | PathLike) else config.model.qonnx or config.data.title
    folder = OutputFolder.at(output or Path("runs", Path(name).stem))
    folder.check_free(FILES)
    folder.earlier_results()
    runner = StageRunner(observer_for(options.get("quiet", False)))
    return Job(config, runner, options.get("data"), options.get("model")), folder


def _proven_elsewhere(job: Job, folder: OutputFolder) -> bool:
    """Whether the folder holds this config's proven RTL, which then needs no data or training.

    The config's files need not be on this machine, but those that are must be the same.
    """
    results, config = folder.earlier_results(), job.config
    if "simulation" not in results or job.arrays is not None or job.module is not None:
        return False
    then, now = (
        {table: keys for table, keys in tables.items() if table not in ("vivado", "faults")}
        for tables in (results["config"], config.portable())
    )
    if then != now:
        return False
    has_data = config.data.path and config.data.path.exists()
    if has_data and fingerprint(config.data) != results["data"].get("source_sha256"):
        return False
    if config.model.qonnx and config.model.qonnx.exists():
        from hwflow.network.qonnx.source import model_digest

        return bool(model_digest(config.model.qonnx) == results["network"]["source_sha256"])
    return True
