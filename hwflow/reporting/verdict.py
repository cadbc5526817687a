"""A run's results in a few lines, for the terminal and the top of the report."""

from collections.abc import Reversible
from dataclasses import dataclass
from typing import Any

from hwflow.basics.topology import spell

Results = dict[str, Any]

RESOURCES = {"lut": "LUT", "ff": "FF", "bram18": "BRAM18", "dsp": "DSP"}
# Each from the least to the most trustworthy.
RESOURCE_SOURCES = {"estimate": "estimate", "synthesis": "Yosys", "implementation": "Vivado"}
METRIC_SOURCES = {
    "test": "integer network",
    "simulation": "simulated RTL",
    "virtual_board": "virtual board",
    "board": "board",
}


@dataclass(frozen=True)
class Finding:
    topic: str
    headline: str
    detail: str
    passed: bool | None = None  # None where there is nothing to pass


@dataclass(frozen=True)
class Gap:
    stage: str
    unknown: str
    command: str


_GAPS = {
    "simulation": Gap("Verilator", "whether the RTL is exact", "hwflow compile"),
    "synthesis": Gap("Yosys", "resource counts beyond the estimate", "hwflow synth"),
    "implementation": Gap("Vivado", "timing, power and placed resources", "hwflow bitstream"),
    "board": Gap("a real board", "answers and throughput on a device", "hwflow deploy"),
}


def findings(results: Results) -> list[Finding]:
    parts = (_network, _quality, _exactness, _speed, _fit, _upsets)
    found = (part(results) for part in (parts if "network" in results else (_selected, _validated)))
    return [finding for finding in found if finding]


def unchecked(results: Results) -> list[Gap]:
    return [gap for section, gap in _GAPS.items() if section not in results]


def best_source(results: Results, sources: Reversible[str]) -> str | None:
    return next((section for section in reversed(sources) if section in results), None)


def whole_test_sources(results: Results) -> list[str]:
    """A capped simulation has only a part of the rows."""
    samples = results.get("test", {}).get("samples")
    return [s for s in METRIC_SOURCES if s in results and results[s]["samples"] == samples]


def _selected(results: Results) -> Finding | None:
    if not (search := results.get("search")):
        return None
    hidden, evidence = search["selected"], search["evidence"]
    return Finding(
        "Selected",
        spell([evidence["features"], *hidden, evidence["outputs"]]),
        f"hidden = {hidden}, {sum(hidden):,} neurons ({search['method']} search)",
    )


def _validated(results: Results) -> Finding | None:
    if not (comparison := results.get("search", {}).get("comparison")):
        return None
    mean, evidence = comparison["selected"]["mean"], results["search"]["evidence"]
    source = (
        f"the mean of {len(comparison['seeds'])} fresh seeds, on the "
        f"{evidence['validation_samples']:,} validation samples that selected it (software)"
    )
    if "mae" in mean:
        return Finding("Error", f"MAE {mean['mae']:.4g}", source)
    return Finding("Accuracy", f"Acc {mean['accuracy']:.2f}%", source)


def _network(results: Results) -> Finding:
    network = results["network"]
    layers = network["layers"]
    bits = [
        f"{'/'.join(str(n) for n in dict.fromkeys(widths))}-bit {name}"
        for name, widths in (
            ("input", [layers[0]["input_bits"]]),
            ("weights", [layer["weight_bits"] for layer in layers]),
            ("activations", [x["activation_bits"] for x in layers if x["activation_bits"]]),
        )
        if widths
    ]
    budget = results["budget"].get("neurons")
    neurons = f"{network['neurons']:,}{f' of {budget:,}' if budget else ''} neurons"
    return Finding(
        "Network",
        spell([layers[0]["inputs"], *(layer["outputs"] for layer in layers)]),
        f"{neurons}, {network['weights']:,} weights; {', '.join(bits)}",
    )


def _quality(results: Results) -> Finding | None:
    if "test" not in results:
        return None
    section = best_source(results, whole_test_sources(results)) or "test"
    metrics = results[section]
    source = f"on {metrics['samples']:,} test samples ({METRIC_SOURCES[section]})"
    if "mae" in metrics:
        return Finding("Error", f"MAE {metrics['mae']:.4g}", f"in target units, {source}")
    return Finding(
        "Accuracy",
        f"Acc {metrics['accuracy']:.2f}%",
        f"mean over classes; plain {metrics['plain_accuracy']:.2f}%, "
        f"Rob {metrics['robustness']:.3f}, {source}",
    )


def _exactness(results: Results) -> Finding | None:
    section = best_source(results, METRIC_SOURCES)
    if section is None or section == "test":
        return None
    run, agreement = results[section], results["agreement"]
    total = results["test" if "test" in results else section]["samples"]
    samples = "test samples" if "test" in results else "generated inputs"
    share = f"{run['samples']:,} of {total:,}" if run["samples"] < total else f"{total:,}"
    return Finding(
        "Exact",
        f"{run['mismatches']:,} mismatches",
        f"in {share} {samples} ({METRIC_SOURCES[section]}) against the integer network, "
        f"which agrees with {agreement['reference']} on {agreement['agreement_percent']:.2f}%",
        passed=not run["mismatches"],
    )


def _speed(results: Results) -> Finding | None:
    if "estimate" not in results:
        return None
    if board := results.get("board"):
        return Finding(
            "Speed",
            f"{board['accelerator_fps']:,.0f} samples/s",
            f"at {board['clock_mhz']:.5g} MHz; {board['end_to_end_fps']:,.0f} end to end, "
            f"latency {board['latency_us']:,.1f} us (board)",
        )
    source = "simulation" if "simulation" in results else "estimate"
    timing, clock_mhz = results[source], results["target"]["clock_mhz"]
    cycles = max(timing["cycles_per_sample"], *results["estimate"]["bus_cycles"].values())
    bus = f" and {cycles:,.0f} on the bus" if cycles > timing["cycles_per_sample"] else ""
    return Finding(
        "Speed",
        f"{clock_mhz * 1e6 / cycles:,.0f} samples/s",
        f"at {clock_mhz:g} MHz; {timing['cycles_per_sample']:,.0f} cycles a sample{bus}, "
        f"latency {timing['latency_cycles']:,} cycles ({source})",
    )


def _fit(results: Results) -> Finding | None:
    if (section := best_source(results, RESOURCE_SOURCES)) is None:
        return None
    used, target = results[section], results["target"]
    # Vivado counts the DMA shell too.
    limits = target["capacity" if section == "implementation" else "limits"]
    fits = all(used[name] <= limits[name] for name in RESOURCES)
    counts = ", ".join(f"{used[name]:,} {title}" for name, title in RESOURCES.items())
    return Finding(
        "Size",
        f"{'Fits' if fits else 'Too large for'} the {target['board']}",
        f"{counts} ({RESOURCE_SOURCES[section]})",
        passed=fits,
    )


def _upsets(results: Results) -> Finding | None:
    if not (faults := results.get("faults")):
        return None
    return Finding(
        "Upsets",
        f"{faults['critical_bits']:,} critical bits",
        f"of {faults['bits']:,} stored; total flip rate {faults['total_flip_rate']:.3g}, "
        f"on {faults['samples']:,} samples (software)",
    )
