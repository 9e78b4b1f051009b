import csv
import signal
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from filelock import FileLock

from graphgps_dgtat.cli import workers
from graphgps_dgtat.cli.main import main
from graphgps_dgtat.experiments import study
from graphgps_dgtat.experiments.space import read_search
from graphgps_dgtat.graphgym.loaders import datasets
from graphgps_dgtat.runner import trials as runner_trials
from graphgps_dgtat.runner.config import load_config
from graphgps_dgtat.runner.machine import choose_device
from graphgps_dgtat.training.interrupts import Interrupted

pytest.importorskip("optuna")

CONFIG = """
dataset: {format: Generated, name: demo}
model: {type: dgtat_mlp}
gt: {layers: 1, dim_hidden: 8}
optim: {max_epoch: 3}
num_threads: 1
"""
SPACE = "trials: 4\ngroups: {all: {choose: {optim.base_lr: {low: 1e-3, high: 1, log: true}}}}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mlp.yaml").write_text(CONFIG)
    Path("space.yaml").write_text(SPACE)


@pytest.fixture
def tried(monkeypatch):
    """The learning rates of the trials, which here train nothing and score their own rate."""
    rates = []

    def validate(cfg, runs, folder):
        rates.append(cfg.optim.base_lr)
        return cfg.optim.base_lr, 1.0

    monkeypatch.setattr(study, "validate", validate)
    return rates


def tune(*words, out="best.yaml"):
    return main(["tune", "mlp.yaml", "--space", "space.yaml", "--out", out, *words])


def trials(root="results"):
    [path] = Path(root).glob("tune/*/trials.csv")
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_best_of_a_grid_becomes_a_short_config_and_failures_are_counted():
    grid = "trials: 9\ngroups: {all: {choose: {optim.base_lr: [0, 1e30, 0.05]}}}"
    Path("space.yaml").write_text(grid)
    assert tune("out_dir", "elsewhere") == 0
    still, diverged, learning = trials("elsewhere")
    assert "NaN or infinite" in diverged["problem"]
    assert float(learning["val_accuracy"]) > float(still["val_accuracy"])
    assert load_config("best.yaml").optim.base_lr == 0.05
    text = Path("best.yaml").read_text()
    assert "3 trials of 1 run(s) each, of which 1 failed" in text
    assert "elsewhere" not in text and "num_threads" not in text and text.count("\n") < 16


def test_the_test_part_never_reaches_a_trial(monkeypatch):
    cfg, load, fit, parts = load_config("mlp.yaml"), datasets.load_dataset, runner_trials.fit, []

    def spy(model, sources, settings, **options):
        parts.append(set(sources))
        return fit(model, sources, settings, **options)

    def score_with_wrong_labels_in(part):
        dataset = load(cfg)
        y, rows = dataset.graphs[0].y, getattr(dataset.splits[0], part)
        y[rows] = (y[rows] + 1) % 4
        monkeypatch.setattr(datasets, "load_dataset", lambda cfg: dataset)
        return study.validate(cfg, 1, Path(part))

    monkeypatch.setattr(runner_trials, "fit", spy)
    plain = study.validate(cfg, 1, Path("plain"))
    assert score_with_wrong_labels_in("test") == plain != score_with_wrong_labels_in("val")
    assert parts == [{"train", "val"}] * 3


def test_an_interrupted_search_ends_as_an_unbroken_one(tried, monkeypatch, capsys):
    assert tune("out_dir", "unbroken", out="unbroken.yaml") == 0
    unbroken, validate = tried.copy(), study.validate

    def stop_in_the_third(cfg, runs, folder):
        if len(tried) == 6:
            raise Interrupted("Stopped.", signal.SIGINT)
        return validate(cfg, runs, folder)

    with monkeypatch.context() as patch:
        patch.setattr(study, "validate", stop_in_the_third)
        assert tune() == 130
    assert "Finished trials are kept" in capsys.readouterr().err
    assert tune() == 0
    assert tried == unbroken * 2
    assert Path("best.yaml").read_text() == Path("unbroken.yaml").read_text()
    assert load_config("best.yaml").optim.base_lr == max(unbroken)


def test_a_slot_that_another_process_holds_is_left_to_it(tried):
    search = read_search("space.yaml", Path("mlp.yaml"), {})
    shared = study.Study(search, Path("results/tune"))
    with FileLock(shared.folder / "locks" / "1"):
        shared.work()
    assert len(tried) == 3
    study.Study(replace(search, trials=5), Path("results/tune")).finish()
    assert len(tried) == 5
    assert [row["trial"] for row in trials()] == list("01234")


def test_a_file_is_replaced_only_when_asked(tried, capsys):
    Path("best.yaml").write_text("mine")
    assert tune() == 1
    assert "--overwrite" in capsys.readouterr().err
    assert (Path("best.yaml").read_text(), tried) == ("mine", [])
    assert tune("--overwrite") == 0
    assert load_config("best.yaml").model.type == "dgtat_mlp"


class Killed(BaseException):
    """Like the system's kill, it leaves no trace in the study."""


@pytest.mark.parametrize(
    ("error", "restarts", "problem"),
    [
        (MemoryError(), 0, "ran out of memory"),
        (RuntimeError("CUDA out of memory."), 0, "ran out of memory"),
        (Killed(), 2, "kept dying"),
        (Interrupted("Stopped.", signal.SIGINT), 4, None),
    ],
)
def test_a_trial_that_lacks_memory_fails_and_the_search_goes_on(
    monkeypatch, error, restarts, problem
):
    def validate(cfg, runs, folder):
        if cfg.gt.layers == 2:
            raise error
        return 0.5, 1.0

    monkeypatch.setattr(study, "validate", validate)
    Path("space.yaml").write_text("trials: 3\ngroups: {all: {choose: {gt.layers: [1, 2, 3]}}}")
    search = study.Study(read_search("space.yaml", Path("mlp.yaml"), {}), Path("results/tune"))
    for _ in range(restarts):
        with pytest.raises(type(error)):
            search.finish()
    if problem:  # a stop is no failure, however often it comes
        assert "of which 1 failed" in search.finish()[1]
        assert [problem in row["problem"] for row in trials()] == [False, True, False]


def test_workers_take_the_gpus_in_turn_unless_one_is_named(monkeypatch):
    current, used = [0], []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", current.append)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: current[-1])
    configs = [load_config("mlp.yaml", ["accelerator", name]) for name in ("auto", "cuda:0")]
    for number in (1, 2, 3):
        workers._serve(lambda: used.append([choose_device(c).index for c in configs]), [], number)
    assert used == [[1, 0], [0, 0], [1, 0]]
