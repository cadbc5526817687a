"""The report in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

import hwflow
from hwflow.reporting.page import render_comparison

LABELS = ["<script>document.title='run'</script>", "=1+1", r"$\frac{$ & <b>bold</b>"]

# Shows the report at a given width, and writes what the browser made of it into its own page.
PROBE = """<iframe id="f" width="{width}" height="800" frameborder="0" srcdoc="{page}"></iframe>
<pre id="found"></pre>
<script>
f.onload = () => {{
  const page = f.contentDocument;
  found.textContent = JSON.stringify({{
    title: page.title,
    width: page.documentElement.scrollWidth,
    pictures: [...page.images].map(picture => picture.naturalWidth),
    injected: page.querySelectorAll("script, li b:not(.pipeline b)").length,
    requests: f.contentWindow.performance.getEntriesByType("resource").length,
    text: page.body.innerText,
  }});
}};
</script>"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("runs")
    labels = rng.integers(3, size=300)
    data = (rng.normal(labels[:, None], 0.3, (300, 4)), np.array(LABELS)[labels])
    return [
        hwflow.train(
            {"model": {"hidden": [width]}, "train": {"epochs": 2}},
            folder / f"<i>{width}",
            data=data,
            quiet=True,
        )
        for width in (8, 16)
    ]


def browse(tmp_path, page, *flags):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", *quiet, *flags]
    flags += [f"--user-data-dir={tmp_path / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
    return subprocess.check_output([browser, *flags, page.as_uri()], text=True, timeout=120)


def look(tmp_path, report, width):
    probe = tmp_path / "probe.html"
    page = html.escape(report.read_text())
    probe.write_text("<meta charset=utf-8>" + PROBE.format(width=width, page=page))
    dom = browse(tmp_path, probe, "--dump-dom")
    return json.loads(html.unescape(re.search(r'<pre id="found">(.*?)</pre>', dom, re.DOTALL)[1]))


@pytest.mark.parametrize("width", [360, 1280])
def test_the_report_fits_needs_no_network_and_keeps_labels_as_text(tmp_path, runs, width):
    seen = look(tmp_path, runs[0].folder / "report.html", width)
    assert seen["width"] <= width
    assert len(seen["pictures"]) == 2
    assert all(seen["pictures"])
    assert (seen["title"], seen["injected"], seen["requests"]) == ("data: hwflow report", 0, 0)
    assert "=1+1" in seen["text"]
    assert seen["text"].index("Not run on Vivado") < seen["text"].index("Answers on the test set")


def test_the_report_prints_on_a_few_pages(tmp_path, runs):
    browse(tmp_path, runs[0].folder / "report.html", f"--print-to-pdf={tmp_path / 'report.pdf'}")
    assert 1 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "report.pdf").read_bytes())) <= 4


def test_a_comparison_shows_each_run_and_what_differs(tmp_path, runs):
    seen = look(tmp_path, hwflow.report(*runs, output=tmp_path / "both.html"), 360)
    assert seen["width"] <= 360
    for run in runs:
        assert f"Acc {run.results['test']['accuracy']:.2f}%" in seen["text"]
        assert run.folder.name in seen["text"]
    assert "model.hidden" in seen["text"]
    assert "train.epochs" not in seen["text"]


def test_a_table_that_one_run_lacks_is_one_difference(runs):
    plain = runs[0].results
    searched = plain | {"config": plain["config"] | {"search": {"seeds": 5, "stride": 1}}}
    page = render_comparison({"plain": plain, "searched": searched})
    assert re.findall("<td><code>(.*?)</code>", page) == ["[search]"]


def test_jupyter_shows_a_comparison_and_predictions_with_labels_as_text(tmp_path, runs):
    assert "2 runs compared" in hwflow.report(*runs, output=tmp_path / "both.html")._repr_html_()
    table = hwflow.predict(runs[0], np.zeros((2, 4)))._repr_html_()
    assert "score_&lt;script&gt;" in table
    assert "<script>" not in table


def test_a_comparison_replaces_only_an_earlier_report(tmp_path, runs):
    hwflow.report(*runs, output=hwflow.report(*runs, output=tmp_path / "both.html"))
    (tmp_path / "both.html").write_text("mine")
    with pytest.raises(hwflow.InputError, match="in the way"):
        hwflow.report(*runs, output=tmp_path / "both.html")
