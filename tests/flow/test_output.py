from hwflow.flow.output import OutputFolder


def test_a_ledger_from_elsewhere_cannot_reach_outside_its_folder(tmp_path):
    (tmp_path / "run/.hwflow").mkdir(parents=True)
    (tmp_path / "mine.txt").write_text("mine")
    (tmp_path / "run/old.txt").write_text("stale")
    ledger = f"../mine.txt\n{tmp_path / 'mine.txt'}\nold.txt\n"
    (tmp_path / "run/.hwflow/files.txt").write_text(ledger)
    with OutputFolder(tmp_path / "run").update(keep=lambda name: False):
        pass
    assert (tmp_path / "mine.txt").exists()
    assert not (tmp_path / "run/old.txt").exists()
