"""What ``dgtat reproduce e.yaml`` of release 0.2.0 recorded is shown, and is not trained again."""

import csv
import shutil
from pathlib import Path

import pytest

from graphgps_dgtat.cli import reproduce
from graphgps_dgtat.cli.main import main
from graphgps_dgtat.runner import pipeline


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("reproduce"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(reproduce, "_PLOTS", ())


def lines(*words):
    assert main(["reproduce", "e.yaml", "out_dir", ".", *words]) == 0
    table = csv.DictReader(Path("experiments/tables/e.csv").read_text().splitlines())
    return [(round(float(line["mean"]), 2), line["status"]) for line in table]


def test_runs_are_found_by_their_config_and_a_changed_default_is_named(monkeypatch):
    shutil.rmtree("experiments/places")  # which release 0.1.0 did not write
    monkeypatch.setattr(pipeline, "train", lambda *_, **__: pytest.fail("trained again"))
    mlp, (score, note) = lines("--row", "MLP")
    assert (mlp, score) == ((30.67, ""), 27.33) and "dgtat.ties id (now auto)" in note
    shutil.rmtree(next(Path("experiments/records").glob("demo-dgtat-*")))
    former = "dgtat.ties", "id", "dgtat.rare_first", "false", "dgtat.search_period", "1"
    assert lines(*former) == [(30.67, ""), (27.33, "")]
    assert "version 0.2.0, no commit recorded" in Path("experiments/tables/e.md").read_text()


def test_runs_of_a_config_that_was_edited_since_are_found_by_their_row():
    assert lines("--report", "gt.layers", "2")[0] == (30.67, "Run with gt.layers 1 (now 2).")
