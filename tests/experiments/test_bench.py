import os
import signal
import sys

import pytest
import torch
from torch_geometric.data import Data

from graphgps_dgtat.config.tree import flatten
from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.experiments.bench import setups, trial
from graphgps_dgtat.experiments.bench.costs import bench_epoch
from graphgps_dgtat.experiments.bench.recall import recall
from graphgps_dgtat.experiments.bench.trainer import Trainer
from graphgps_dgtat.experiments.settings import resolve
from graphgps_dgtat.graphgym.loaders import datasets
from graphgps_dgtat.ops.attention.affinity import Affinity, Structure
from graphgps_dgtat.results.bench import MODEL_NAMES
from graphgps_dgtat.runner import pipeline
from graphgps_dgtat.training.loop import fit

ONE_THREAD = ["num_threads", 1]
forked = pytest.mark.skipif(sys.platform != "linux", reason="patches reach only forked workers")


@pytest.mark.parametrize("model", MODEL_NAMES)
def test_models_get_equal_settings_and_overrides_reach_them_all(model):
    values = flatten(setups.configure("cora", model, ["gt.layers", "3"]))
    equal = flatten(resolve(setups.EQUAL | {"gt.layers": 3}))
    assert all(values[key] == equal[key] for key in setups.EQUAL) and values["gt.dim_hidden"] == 64
    parts = "structure", "position", "sampling", "virtual_nodes", "learnable"
    assert all(values[f"dgtat.{part}"] for part in parts)


def test_a_timed_epoch_makes_the_update_that_the_training_loop_makes():
    exact = ["gt.dropout", 0, "optim.max_epoch", 1, "optim.scheduler", "none"]
    cfg = setups.configure("hubs-500", "dgtat", exact)
    dataset = datasets.load_dataset(cfg)
    split = pipeline.plan_run(cfg, dataset, 0).split
    timed, trained = Trainer(cfg, dataset, split), Trainer(cfg, dataset, split)
    before = timed.model.head.weight.clone()
    timed.epoch()
    fit(trained.model, trained.sources, trained.settings)
    torch.testing.assert_close(timed.model.state_dict(), trained.model.state_dict())
    assert not torch.equal(before, timed.model.head.weight)


@pytest.mark.parametrize(
    ("sampled", "best", "share"),
    [
        ([4, 3], [4, 3], 1.0),
        ([4, 2], [4, 3], 1.0),  # another node with an equal score
        ([4, 1], [4, 3], 0.5),
        ([4, -1], [4, 3], 0.5),  # though node 0, which fills the gap, scores highest
        ([4, -1], [4, -1], 1.0),
        ([1, -1], [4, -1], 0.0),
    ],
)
def test_recall_counts_scores_and_not_ids(sampled, best, share):
    scores, one = torch.tensor([[9.0], [1.0], [2.0], [2.0], [3.0]]), torch.ones(())
    affinity = Affinity(Structure(torch.zeros(5, 1), scores, torch.ones(1), 0.2), None, one, one)
    assert (
        recall(affinity, torch.tensor([0]), torch.tensor([sampled]), torch.tensor([best])) == share
    )


@forked
def test_peak_memory_is_each_trials_own(monkeypatch):
    """Not the parent's, the dry run's, or that of a trial that ran before."""
    epoch = Trainer.epoch

    def wasteful(trainer):
        dry_run = next(iter(trainer.sources["train"](0))).data.num_nodes != 500
        if dry_run or type(trainer.model).__name__ == "DGTAT":
            torch.ones(100_000_000, dtype=torch.uint8)
        return epoch(trainer)

    monkeypatch.setattr(Trainer, "epoch", wasteful)
    runs = bench_epoch(["hubs-500"], ["dgtat", "gatv2"], ONE_THREAD, seconds=1e-9, batches=1)
    first, second = (cell["peak_memory"] - cell["bare_memory"] for cell in runs)
    assert second < 80e6 < first


@forked
def test_a_killed_trial_is_not_run_and_bad_input_is_raised(monkeypatch):
    def refuse(*arguments):
        raise InputError("a damaged file")

    arguments = ["hubs-500"], ["dgtat"], ONE_THREAD
    monkeypatch.setattr(trial, "Trial", lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    assert "SIGKILL" in bench_epoch(*arguments, seconds=1, batches=1)[0]["not_run"]
    monkeypatch.setattr(trial, "Trial", refuse)
    with pytest.raises(InputError, match="a damaged file"):
        bench_epoch(*arguments, seconds=1, batches=1)


@forked
def test_a_collection_is_timed_on_some_batches(monkeypatch):
    edges, ids = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]]), torch.arange(30)
    molecule = Data(ids[:3, None], edges, ids[:4], torch.ones(1, 1), num_nodes=3)
    split = Split(ids[:24], ids[24:27], ids[27:])
    molecules = Dataset("ZINC", [molecule] * 30, "graph", "regression", 1, [split])
    monkeypatch.setattr(datasets, "load_dataset", lambda cfg: molecules)
    overrides = [*ONE_THREAD, "train.batch_size", 3, "gt.layers", 1]
    runs = bench_epoch(["zinc"], ["gps", "gatv2"], overrides, seconds=1e-9, batches=2)
    gps, gatv2 = runs
    assert (gps["graphs"], gps["epoch_factor"], gps["encoding_factor"]) == (6, 4, 5)
    assert "No config" in gatv2["not_run"]


@pytest.mark.parametrize(("data", "size"), [("zinc", 32), ("zinc-deep", 128)])
def test_all_models_take_the_same_batches_of_molecules(data, size):
    sizes = {setups.configure(data, model, []).train.batch_size for model in ("dgtat", "gps")}
    assert sizes == {size}
