"""Brings results into the output folder, beside the earlier ones that still hold."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from hwflow.basics.digest import file_digest, source_digest
from hwflow.basics.store import Store
from hwflow.config.schema import Config
from hwflow.deployment.bundle import add_bitstream, add_resources
from hwflow.flow.job import Job
from hwflow.flow.output import (
    BUNDLE,
    FORMAT_VERSION,
    REPORT,
    RESULTS,
    VIVADO,
    OutputFolder,
    Results,
)
from hwflow.reporting.verdict import RESOURCE_SOURCES
from hwflow.vivado.implementation import Implementation
from hwflow_board.errors import CheckError

_LIBRARIES = ("hwflow", "numpy", "torch", "brevitas", "qonnx", "finn-plus")


def publish(job: Job, output: OutputFolder) -> Results:
    with output.lock:
        earlier, config = output.earlier_results(), job.config.portable()
        if earlier and not _still_hold(earlier, job):
            earlier = {}
        if "implementation" in earlier and not _bitstream_is_whole(output.path / VIVADO, earlier):
            del earlier["implementation"]
        # A section that is kept keeps the table that it was made with.
        kept = {"simulation", "faults"} & (earlier.keys() - job.sections.keys())
        config |= {table: earlier["config"][table] for table in kept if table in earlier["config"]}
        results = {
            "format_version": FORMAT_VERSION,
            **earlier,
            **job.sections,
            "seconds": earlier.get("seconds", {}) | job.runner.seconds,
            "config": config,
            "versions": {name: version(name) for name in _LIBRARIES},
            "fingerprints": earlier.get("fingerprints", {}) | job.fingerprints,
        }
        with output.update(keep=bool(earlier)) as folder:
            job.write_files(folder)
            if (folder / BUNDLE).exists():
                complete_bundle(folder / BUNDLE, results, output.path / VIVADO)
            write_results(results, folder)
        return output.results()


def _still_hold(earlier: Results, job: Job) -> bool:
    known = earlier["fingerprints"]
    if any(known.get(name, value) != value for name, value in job.fingerprints.items()):
        return False
    # A search alone makes no network or design to compare, so the configs must show it.
    return "network" in job.fingerprints or same_design(earlier, job.config)


def same_design(results: Results, config: Config) -> bool:
    """Whether this config has the keys that gave the results' network and RTL."""
    then, now = (
        {table: keys for table, keys in tables.items() if table not in ("vivado", "faults")}
        for tables in (results["config"], config.portable())
    )
    return then == now


@contextmanager
def amend(output: OutputFolder, read: Results) -> Iterator[tuple[Results, Path]]:
    """Yield the folder's results to add to, and a folder for new files. `read` is what was used."""
    with output.update(keep=True) as folder:
        results = output.results()
        if results["fingerprints"] != read["fingerprints"]:
            raise CheckError(
                f"Another run has replaced the design in {output.path} meanwhile.",
                "Give each run its own output folder, and repeat this command.",
            )
        yield results, folder
        write_results(results, folder)


def complete_bundle(bundle: Path, results: Results, vivado: Path) -> None:
    for source in RESOURCE_SOURCES:
        if source in results:
            add_resources(bundle, source, results[source])
    if "implementation" in results:
        made = Implementation(vivado, results["implementation"])
        add_bitstream(bundle, made.bitstream, made.handoff)


def write_results(results: Results, folder: Path) -> None:
    """Write results.json, and the report that is drawn from it alone."""
    text = json.dumps(results, indent=1)
    (folder / RESULTS).write_text(text + "\n")

    def draw(entry: Path) -> None:
        from hwflow.reporting.page import render_report

        (entry / REPORT).write_text(render_report(json.loads(text)), encoding="utf-8")

    code = [source_digest(package) for package in ("hwflow.reporting", "hwflow_board")]
    drawn = Store().obtain("report", [text, code], draw)
    shutil.copyfile(drawn / REPORT, folder / REPORT)


def _bitstream_is_whole(vivado: Path, results: Results) -> bool:
    made = Implementation(vivado, results["implementation"])
    files = {"bitstream_sha256": made.bitstream, "handoff_sha256": made.handoff}
    return all(path.exists() and file_digest(path) == made.section[k] for k, path in files.items())
