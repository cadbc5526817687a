"""Brings a job's results into the output folder, beside the earlier ones that still hold."""

import json
import shutil
from importlib.metadata import version
from pathlib import Path

from hwflow.basics.digest import source_digest
from hwflow.basics.store import Store
from hwflow.deployment.bundle import add_resources
from hwflow.flow.job import Job
from hwflow.flow.output import BUNDLE, FORMAT_VERSION, REPORT, RESULTS, OutputFolder, Results

_RESOURCE_SECTIONS = ("estimate", "synthesis", "implementation")
_LIBRARIES = ("hwflow", "numpy", "torch", "brevitas", "qonnx", "finn-plus")


def publish(job: Job, output: OutputFolder) -> Results:
    with output.lock:
        earlier = output.earlier_results()
        known = earlier.get("fingerprints", {})
        if any(known.get(name, value) != value for name, value in job.fingerprints.items()):
            earlier = {}
        results = {
            "format_version": FORMAT_VERSION,
            **earlier,
            **job.sections,
            "seconds": earlier.get("seconds", {}) | job.runner.seconds,
            "config": job.config.portable(),
            "versions": {name: version(name) for name in _LIBRARIES},
            "fingerprints": earlier.get("fingerprints", {}) | job.fingerprints,
        }
        with output.update(keep=lambda name: bool(earlier)) as folder:
            job.write_files(folder)
            if (folder / BUNDLE).exists():
                for source in set(_RESOURCE_SECTIONS) & set(results):
                    add_resources(folder / BUNDLE, source, results[source])
            return write_results(results, folder)


def write_results(results: Results, folder: Path) -> Results:
    """Write results.json and its report, and return the results as they were stored."""
    text = json.dumps(results, indent=1)
    (folder / RESULTS).write_text(text + "\n")
    stored: Results = json.loads(text)

    def draw(entry: Path) -> None:
        from hwflow.reporting.page import render_report

        (entry / REPORT).write_text(render_report(stored), encoding="utf-8")

    drawn = Store().obtain("report", [stored, source_digest("hwflow.reporting")], draw)
    shutil.copyfile(drawn / REPORT, folder / REPORT)
    return stored
