"""Brings results into the output folder, beside the earlier ones that still hold."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from hwflow.basics.digest import file_digest, source_digest
from hwflow.basics.store import Store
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
        earlier = output.earlier_results()
        known = earlier.get("fingerprints", {})
        if any(known.get(name, value) != value for name, value in job.fingerprints.items()):
            earlier = {}
        if "implementation" in earlier and not _bitstream_is_whole(output.path / VIVADO, earlier):
            del earlier["implementation"]
        results = {
            "format_version": FORMAT_VERSION,
            **earlier,
            **job.sections,
            "seconds": earlier.get("seconds", {}) | job.runner.seconds,
            "config": _config(job, earlier),
            "versions": {name: version(name) for name in _LIBRARIES},
            "fingerprints": earlier.get("fingerprints", {}) | job.fingerprints,
        }
        with output.update(keep=bool(earlier)) as folder:
            job.write_files(folder)
            if (folder / BUNDLE).exists():
                complete_bundle(folder / BUNDLE, results, output.path / VIVADO)
            write_results(results, folder)
        return output.results()


def _config(job: Job, earlier: Results) -> Results:
    """The keys that the results were made with: a section that is kept keeps its own."""
    kept, then = earlier.keys() - job.sections.keys(), earlier.get("config", {})
    if "network" in kept:  # a search alone has repeated only the first part of that run
        return dict(then)
    tables = kept & then.keys() & {"simulation", "faults"}
    return job.config.portable() | {table: then[table] for table in tables}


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
