import hwflow
from hwflow.network.integer import IntegerNetwork

CONFIG = {
    "model": {"hidden": [8, 8, 8], "input_bits": 3},
    "train": {"epochs": 6},
    "search": {
        "method": "pareto",
        "seeds": 2,
        "candidates": 4,
        "finalists": 4,
        "objectives": ["neurons", "robustness", "lut"],
        "weight_bits": [3, 5],
    },
}


def test_another_point_of_the_front_goes_on_to_exact_rtl_without_a_new_search(tmp_path):
    first = hwflow.search(CONFIG, tmp_path, quiet=True).results
    results = hwflow.compile(CONFIG, tmp_path, overrides={"search.point": 1}, quiet=True).results
    point = first["search"]["pareto"]["networks"][1]
    layer = IntegerNetwork.load(tmp_path / "network.npz").shape.layers[0]
    assert results["seconds"]["search"] == first["seconds"]["search"]
    assert results["network"]["hidden"] == point["hidden"] != first["search"]["selected"]
    assert (layer.input_bits, layer.weight_bits) == (3, point["bits"]["weight_bits"])
    assert results["estimate"]["lut"] == point["lut"]
    assert results["simulation"]["mismatches"] == 0
