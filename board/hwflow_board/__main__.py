"""Loads a bundle into this board's FPGA, measures it, and writes the results as JSON."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from hwflow_board.errors import HwflowError, InputError
from hwflow_board.measure import measure
from hwflow_board.summary import require_exact, summary


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m hwflow_board", description=__doc__)
    parser.add_argument("bundle", nargs="?", default=".", help="the bundle (default: this folder)")
    parser.add_argument("-o", "--output", type=Path, default="measured.json", help="the JSON file")
    parser.add_argument("--json", action="store_true", help="only print the results, or the error")
    options = parser.parse_args()
    try:
        results = measure(options.bundle)
    except HwflowError as error:
        failure = {"kind": type(error).__name__, "cause": error.cause, "remedy": error.remedy}
        return _fail(error, json.dumps({"error": failure}) if options.json else None)
    ((name, section),) = results.items()
    try:
        if options.json:
            print(json.dumps(results))
        else:
            print(f"{name}: {section['board']}", *summary(section), sep="\n  ")
            _write(options.output, json.dumps(results, indent=2))
        require_exact(section)
    except HwflowError as error:
        return _fail(error)
    return 0


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text + "\n")
    except OSError as error:
        raise InputError(
            f"Could not write {path}: {error.strerror}.", "Name another file with --output."
        ) from error
    print(f"Wrote {path}")


def _fail(error: HwflowError, as_json: str | None = None) -> int:
    print(as_json or f"error: {error}", file=sys.stdout if as_json else sys.stderr)
    return error.exit_status


if __name__ == "__main__":
    sys.exit(main())
