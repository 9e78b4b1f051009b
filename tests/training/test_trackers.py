import sys
from contextlib import nullcontext
from types import SimpleNamespace
from unittest import mock

from graphgps_dgtat.training.loop import fit
from graphgps_dgtat.training.objective import Objective
from graphgps_dgtat.training.settings import Settings
from graphgps_dgtat.training.trackers import wandb_tracker


def test_wandb_gets_every_row_and_the_best_in_one_run(tmp_path, monkeypatch, make_model, sources):
    sent, asked = [], []
    run = mock.Mock(id="abc", log=sent.append, summary={})  # this log takes no step

    def init(**settings):
        asked.append((settings["id"], settings["resume"]))
        return nullcontext(run)

    monkeypatch.setitem(sys.modules, "wandb", SimpleNamespace(init=init))
    for epochs in 2, 30:
        settings = Settings(Objective("multiclass"), epochs=epochs, test_once=True)
        with wandb_tracker(tmp_path, entity="", project="p", name="n", config={}) as listener:
            outcome = fit(make_model(), sources, settings, folder=tmp_path, listeners=[listener])

    assert asked == [(None, "allow"), ("abc", "allow")]
    assert [row["epoch"] for row in sent if "val/loss" in row] == list(range(30))
    test, best = sent[-2:]
    assert test["epoch"] == best["best/epoch"] == outcome.best_epoch < 29
    assert test["test/accuracy"] == run.summary["best_test_perf"]
    for split, row in outcome.best.items():
        assert best[f"best/{split}_loss"] == row["loss"]
        assert best[f"best/{split}_accuracy"] == row["accuracy"]
