"""Draws thermal.py's walks beside the published ones, and prints the tables of the study's page."""

import argparse
import json
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from hwflow.basics.statistics import paired_difference
from hwflow.basics.topology import spell
from hwflow.selection.thermodynamics import in_equilibrium, spectral_radius

PANELS = {"Acc (%)": ["acc"], "Rob": ["rob"], "beta 1 (solid), 2 (dashed)": ["beta1", "beta2"]}
PANELS["rho"] = ["rho"]
COLOURS = {"published": "tab:gray", "hwflow": "tab:blue"}


def read_published(path: Path) -> pd.DataFrame:
    runs = pd.read_csv(path)
    # The saved rho of the two control schemes was computed with the hot-to-cold widths.
    runs["rho"] = [
        spectral_radius((row.n1, row.n2, row.n3), (row.beta1, row.beta2))
        for row in runs.itertuples()
    ]
    return runs.assign(source="published")


def read_ours(sections: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "source": "hwflow",
            "study": name,
            "run": record["seed"],
            "k": record["step"],
            "acc": record["accuracy"],
            "rob": record["robustness"],
            "beta1": record["beta"][0],
            "beta2": record["beta"][1],
            "rho": record["rho"],
        }
        for name, section in sections.items()
        for record in section["candidates"]
    )


def draw(sections: dict[str, Any], runs: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(11, 2.1 * len(sections)), layout="constrained")
    rows = figure.subplots(len(sections), len(PANELS), sharex=True)
    for row, (name, section) in zip(rows, sections.items(), strict=True):
        row[0].set_ylabel(section["title"])
        for source, walk in runs[runs.study == name].groupby("source"):
            for axes, columns in zip(row, PANELS.values(), strict=True):
                for column, dashes in zip(columns, ("-", "--"), strict=False):
                    steps, colour = walk.groupby("k")[column], COLOURS[source]
                    mean, spread = steps.mean(), steps.std(ddof=0)
                    axes.plot(mean, color=colour, ls=dashes, label=source)
                    band = mean.index, mean - spread, mean + spread
                    axes.fill_between(*band, color=colour, alpha=0.25, lw=0)
    for top, bottom, title in zip(rows[0], rows[-1], PANELS, strict=True):
        top.set_title(title)
        bottom.set_xlabel("Step")
    rows[0][0].legend(frameon=False)
    return figure


def print_walks(sections: dict[str, Any], runs: pd.DataFrame) -> None:
    print("| Walk | Source | Runs | Acc, step 0 | Best Acc (step) | Rob, step 0 | Best Rob (step) "
          "| Betas, step 0 | Steps in equilibrium |\n" + "|---" * 9 + "|")  # fmt: skip
    for name, section in sections.items():
        for source, walk in runs[runs.study == name].groupby("source", sort=False):
            mean = walk.groupby("k").mean(numeric_only=True)
            balanced = [k for k, at in walk.groupby("k") if in_equilibrium(at[["beta1", "beta2"]])]
            print(
                f"| {section['title']} | {source} | {walk.run.nunique()} | {mean.acc[0]:.2f} "
                f"| {mean.acc.max():.2f} ({mean.acc.idxmax()}) | {mean.rob[0]:.3f} "
                f"| {mean.rob.max():.3f} ({mean.rob.idxmax()}) "
                f"| {mean.beta1[0]:.2f}, {mean.beta2[0]:.2f} | {balanced} |"
            )


def print_tests(sections: dict[str, Any], runs: pd.DataFrame) -> None:
    print("| Data | Step | Seeds | Against | Rob | Acc |\n" + "|---" * 6 + "|")
    tests = [(name, test) for name in sections for test in sections[name]["tests"]]
    for name, test in tests:
        pick = f"{sections[name]['title']} | {test['step']}: {spell(test['selected']['hidden'])}"
        walk = runs[(runs.study == name) & (runs.source == "published")].set_index("k")
        after, before = (walk.loc[k].sort_values("run") for k in (test["step"], 0))
        rob, acc = (vars(paired_difference(after[key], before[key])) for key in ("rob", "acc"))
        print(f"| {pick} | {len(after)}, published | 64-64-64 | {gains(rob, acc)} |")
        for baseline in (test["start"], test["uniform"]):
            print(
                f"| {pick} | {len(test['seeds'])} | {spell(baseline['hidden'])} "
                f"| {gains(baseline['gain']['robustness'], baseline['gain']['accuracy'])} |"
            )


def gains(rob: dict[str, float], acc: dict[str, float]) -> str:
    return " | ".join(
        f"{gain['mean']:{form}} ({gain['low']:{form}} to {gain['high']:{form}})"
        for gain, form in ((rob, "+.3f"), (acc, "+.2f"))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path, help="the output folder of thermal.py")
    parser.add_argument(
        "published",
        type=Path,
        help="the authors' runs, as CSV: study, run, k, n1, n2, n3, acc, rob, beta1, beta2",
    )
    options = parser.parse_args()
    sections = json.loads((options.study / "study.json").read_bytes())
    runs = pd.concat([read_published(options.published), read_ours(sections)])
    draw(sections, runs[runs.k <= runs[runs.source == "hwflow"].k.max()]).savefig(
        options.study / "curves.png", dpi=90
    )
    print_walks(sections, runs)
    print_tests(sections, runs)


if __name__ == "__main__":
    main()
