import pytest

from tests.selection.searches import classes, findings, search, stored

WALK = {"seeds": 4, "steps": 4, "workers": 1}


@pytest.mark.parametrize("graft", [False, True])
def test_an_interrupted_sweep_trains_only_the_rest_and_finds_the_same(tmp_path, graft):
    def interrupt(done, total, note):
        if len(stored(tmp_path / "cut")) >= 10:
            raise KeyboardInterrupt

    whole = search(tmp_path / "whole", graft=graft, **WALK)
    with pytest.raises(KeyboardInterrupt):
        search(tmp_path / "cut", graft=graft, progress=interrupt, **WALK)
    kept = len(stored(tmp_path / "cut"))
    resumed = search(tmp_path / "cut", graft=graft, **WALK | {"workers": 2})
    assert 10 <= kept < 20
    assert resumed["trained"] == whole["trained"] - kept
    assert findings(resumed) == findings(whole)


def test_a_damaged_candidate_is_trained_again(tmp_path):
    first = search(tmp_path, steps=1)
    stored(tmp_path)[0].write_text("{")
    again = search(tmp_path, steps=1)
    assert again["trained"] == 1
    assert findings(again) == findings(first)


@pytest.mark.parametrize("change", [{"data": classes(seed=1)}, {"epochs": 2}, {"recipe": "paper"}])
def test_other_data_or_training_reuses_nothing(tmp_path, change):
    first = search(tmp_path, steps=0)
    assert search(tmp_path, steps=0)["trained"] == 0
    assert search(tmp_path, steps=0, **change)["trained"] == first["trained"] == 5
