"""A measured section in a few lines, and its verdict."""

from __future__ import annotations

from typing import Any

from hwflow_board.errors import CheckError


def summary(section: dict[str, Any]) -> list[str]:
    exactness = f"{section['mismatches']:,} mismatches in {section['samples']:,} samples"
    if "accuracy" in section:
        exactness += f"; Acc {section['accuracy']:.2f}, Rob {section['robustness']:.4f}"
    elif "mae" in section:
        exactness += f"; mean absolute error {section['mae']:.4g}"
    speed = (
        f"{section['accelerator_fps']:,.0f} samples/s at {section['clock_mhz']:.5g} MHz "
        f"with a latency of {section['latency_us']:,.1f} us"
    )
    # On the virtual board, the end-to-end rate is only the host's and the simulator's.
    if section["simulated_time"]:
        speed += ", in simulated time"
    else:
        speed += f"; {section['end_to_end_fps']:,.0f} samples/s from raw rows to scores"
    lines = [exactness, speed]
    if power := section["power_w"]:
        lines += [
            f"{rail}: {watts:.2f} W busy, {power['idle'][rail]:.2f} W idle"
            for rail, watts in power["busy"].items()
        ]
    resources = section["resources"]
    limits = resources["capacity"] | resources["budget"]
    counts = [
        f"{key} {used:,}" + (f" of {limits[key]:,}" if key in limits else "")
        for key, used in resources["used"].items()
    ]
    if resources["source"]:
        lines.append(f"{', '.join(counts)} (from {resources['source']})")
    return lines


def require_exact(section: dict[str, Any]) -> None:
    if section["mismatches"]:
        raise CheckError(
            f"{section['mismatches']:,} of {section['samples']:,} samples have scores that differ "
            f"from the integer network's. The first is sample {section['first_mismatch']}.",
            "Build the bundle again. If they still differ on a board, lower target.clock_mhz.",
        )
