import json
import logging
import platform
import sys
from contextlib import nullcontext
from dataclasses import replace
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch
from torch import nn

from graphgps_dgtat.data.generated import demo
from graphgps_dgtat.data.preprocess import normalize_features
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.results.records import read_records
from graphgps_dgtat.runner import pipeline, training
from graphgps_dgtat.runner.config import check_training, read_config
from graphgps_dgtat.training.checkpoints import load_weights
from graphgps_dgtat.training.evaluation import evaluate

DATA = demo()
SPLIT = DATA.splits[0]


class Linear(nn.Linear):
    def __init__(self):
        super().__init__(16, 4)

    def forward(self, data):
        return super().forward(data.x)


def config(*overrides):
    return read_config(
        None,
        ["optim.max_epoch", 3, "optim.scheduler", "none", "model.type", "dgtat_gcn", *overrides],
    )


def train(out_dir, *overrides, repeat=1, build=Linear, split=SPLIT, data=DATA):
    cfg, data = config("out_dir", out_dir, *overrides), replace(data, splits=[split, split])

    def new_model(cfg, dataset, run, device):
        torch.manual_seed(run.seed)
        return build()

    with mock.patch.object(pipeline, "new_model", new_model):
        return pipeline.train(cfg, data, name="x", repeat=repeat)


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def results(folder):
    return [record["scores"]["test"]["loss"] for record in read_records(folder)]


def builds(count):
    """Makes so many models, and then is interrupted."""
    left = [Linear] * count

    def build():
        if not left:
            raise KeyboardInterrupt
        return left.pop()()

    return build


def test_a_folder_holds_records_means_and_a_model_that_scores_as_recorded(tmp_path, caplog):
    caplog.set_level(logging.INFO, "graphgps_dgtat")
    folder = train(tmp_path, repeat=2)
    records = read_records(folder)
    for split in "train", "val", "test":
        scores = [record["scores"][split]["accuracy"] for record in records]
        (best,) = lines(folder / "agg" / split / "best.json")
        assert best["accuracy"] == pytest.approx(np.mean(scores)) and best["runs"] == 2
        assert best["accuracy_std"] == pytest.approx(np.std(scores)) != 0
        assert [row["epoch"] for row in lines(folder / "agg" / split / "stats.json")] == [0, 1, 2]
    assert "2 runs" in caplog.text and "Run 1: accuracy" in (folder / "1/logging.log").read_text()
    assert records[1]["split"]["sizes"] == {"train": 300, "val": 150, "test": 150}
    assert (records[1]["seed"], records[1]["parameters"], records[1]["format"]) == (1, 68, 1)
    text = (folder / "1/record.json").read_text()
    assert str(tmp_path) not in text and f'"{platform.node()}"' not in text

    model, cfg = Linear(), read_config(folder / "config.yaml")
    load_weights(model, folder / "1/ckpt/best.ckpt")
    sources = training.make_sources(cfg, DATA, SPLIT, 1)
    scores = evaluate(model, sources, training.loop_settings(cfg, DATA).objective)
    assert round(scores["test"]["loss"], 8) == records[1]["scores"]["test"]["loss"]


def test_an_unfinished_folder_resumes_without_its_finished_seeds(tmp_path):
    whole = train(tmp_path / "whole", repeat=2)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, repeat=2, build=builds(1))
    folder = train(tmp_path, "num_threads", 3, repeat=2, build=builds(1))
    assert folder.name == "x" and results(folder) == results(whole)


def test_other_settings_data_or_splits_are_never_mixed_in(tmp_path):
    resume = ("train.auto_resume", True)
    train(tmp_path)
    folders = [
        train(tmp_path, *resume, "optim.base_lr", 0.5),
        train(tmp_path, *resume, data=normalize_features(DATA)),
        train(tmp_path, *resume, split=replace(SPLIT, val=SPLIT.test, test=SPLIT.val)),
        train(tmp_path, *resume, "run_multiple_splits", [0, 1]),
        train(tmp_path, *resume, build=builds(0)),
    ]
    assert [folder.name for folder in folders] == ["x-2", "x-3", "x-4", "x-5", "x"]


def test_auto_resume_adds_epochs_and_runs(tmp_path):
    train(tmp_path, "optim.max_epoch", 2)
    folder = train(tmp_path, "train.auto_resume", True, repeat=2)
    assert folder.name == "x" and results(folder) == results(train(tmp_path / "whole", repeat=2))
    assert [row["epoch"] for row in lines(folder / "0/val/stats.json")] == [0, 1, 2]


def test_without_a_test_part_two_parts_are_reported(tmp_path):
    folder = train(tmp_path, split=replace(SPLIT, test=SPLIT.test[:0]))
    assert {path.name for path in (folder / "agg").iterdir()} == {"train", "val"}


def test_models_are_told_which_rows_are_read():
    def rows(part, *overrides):
        (batch,) = training.make_sources(config(*overrides), DATA, SPLIT, 0)[part](0)
        return batch.data.get("dgtat_rows")

    assert rows("train").equal(SPLIT.train)
    assert rows("test").equal(torch.cat([SPLIT.val, SPLIT.test]))
    assert rows("train", "dgtat.train.consistency", 1) is None
    assert "dgtat_rows" not in DATA.graphs[0]


def test_loss_and_metric_follow_the_task():
    molecules = replace(DATA, task="regression", metric="rmse")
    objective = training.loop_settings(config(), molecules).objective
    assert (objective.loss, objective.metric) == ("mse", "rmse")
    for key, value in ("metric_best", "mae"), ("model.loss_fun", "l1"):
        with pytest.raises(InputError, match=f"{key} {value} does not fit .* multiclass"):
            training.check_task(config(key, value), DATA)


def test_what_several_processes_cannot_share_is_refused(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(InputError, match="without torchrun"):
        training.check_task(config(), DATA)
    with pytest.raises(InputError, match="batch_size 1 cannot be shared"):
        check_training(config("train.batch_size", 1))


def test_an_unknown_accelerator_is_refused():
    with pytest.raises(InputError, match="not tpu"):
        check_training(config("accelerator", "tpu"))


def test_missing_trackers_warn_once(tmp_path, monkeypatch, caplog):
    for package in "wandb", "tensorboard":
        monkeypatch.setitem(sys.modules, package, None)
    train(tmp_path, "wandb.use", True, "tensorboard_each_run", True, repeat=2)
    warnings = [record.message for record in caplog.records if record.levelname == "WARNING"]
    assert [message.split()[0] for message in warnings] == ["wandb", "tensorboard"]


def test_installed_trackers_get_every_row(tmp_path, monkeypatch):
    sent, scalars = [], []
    run = mock.Mock(id="abc", log=lambda values: sent.append((values["epoch"], values)))

    def writer(folder, purge_step):
        owner = Path(folder).parent.name
        return SimpleNamespace(add_scalar=lambda *row: scalars.append((owner, *row)), close=list)

    for name, content in {
        "wandb": {"init": lambda **settings: nullcontext(run)},
        "tensorboard": {},
        "torch.utils.tensorboard": {"SummaryWriter": writer},
    }.items():
        module = SimpleNamespace(__spec__=ModuleSpec(name, None), **content)
        monkeypatch.setitem(sys.modules, name, module)
    folder = train(
        tmp_path, "wandb.use", True, "tensorboard_each_run", True, "tensorboard_agg", True
    )
    curve = [(row["epoch"], row["accuracy"]) for row in lines(folder / "0/val/stats.json")]
    assert [(step, row["val/accuracy"]) for step, row in sent if "val/loss" in row] == curve
    for owner in "0", "agg":
        assert [(row[3], row[2]) for row in scalars if row[:2] == (owner, "val/accuracy")] == curve
