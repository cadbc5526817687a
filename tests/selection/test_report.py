from hwflow.reporting.figures.search import draw
from tests.reporting.pages import report_of
from tests.selection.searches import prices, search


def test_the_walk_is_drawn_with_its_bands_and_equilibrium(tmp_path):
    section = search(tmp_path, direction="published", steps=4, budget={"weights": 261})
    rows = section["thermal"]["steps"]
    figures = draw({"search": section})
    panels = {axes.get_ylabel(): axes for figure in figures.values() for axes in figure.axes}
    assert list(panels["Rob"].lines[0].get_ydata()) == [row["mean"]["robustness"] for row in rows]
    assert list(panels["β"].lines[1].get_ydata()) == [row["mean"]["beta"][1] for row in rows]
    assert len(panels["β"].collections) == 2
    shaded = [patch.get_center()[0] for patch in panels["Acc (%)"].patches]
    assert shaded == [row["step"] for row in rows if row["equilibrium"]]

    page = report_of(search=section)
    assert page.count("<img") == 2
    assert all(sentence in page for sentence in section["summary"])
    assert "budget.weights is 261" in page


def test_a_validator_sees_every_candidate_and_what_it_takes_to_repeat_them(tmp_path):
    keys = {"widths": (1, 16, 32), "depths": (1, 3), "max_bias": 40, "max_variance": 40}
    section = search(tmp_path, prices(), method="equal-weights", epochs=40, **keys)
    page = report_of(search=section)
    cells = section["grid"]["cells"]
    assert {cell["verdict"] for cell in cells} == {"selected", "passed", "dropped", "not trained"}
    for cell in cells:
        assert cell["reason"] in page
        assert not cell["hidden"] or f"<td>{cell['degrees_of_freedom']}</td>" in page
    for fact in (prices().digest, *section["evidence"]["versions"].values(), "Signature"):
        assert fact in page
    assert f"MAE {section['comparison']['selected']['mean']['mae']:.4g}</strong>" in page
    drawn = [
        list(line.get_ydata())
        for figure in draw({"search": section}).values()
        for axes in figure.axes
        for line in axes.lines
    ]
    for record in section["candidates"]:
        assert record["bias_curve"] in drawn
        assert record["variance_curve"] in drawn
