"""Mini-batches from config to saved run. The file also runs as each of two processes."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.testing import assert_close
from torch_geometric.data import Data

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.generated_large import SIZES, by_name
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.models.minibatch.dgtat import MiniBatchDGTAT
from graphgps_dgtat.runner import machine, pipeline, training
from graphgps_dgtat.runner.config import load_config
from graphgps_dgtat.runner.memory import TooLarge, check_memory
from graphgps_dgtat.runner.predict import predict
from graphgps_dgtat.runner.saved import open_run
from graphgps_dgtat.training.batches import Batch
from graphgps_dgtat.training.loop import fit
from graphgps_dgtat.training.objective import Objective
from graphgps_dgtat.training.optimizers import OptimSettings
from graphgps_dgtat.training.processes import ALONE, joined
from graphgps_dgtat.training.steps import Stepper
from graphgps_dgtat.training.views import ViewSettings

SMALL = {"dataset.format": "Generated", "dataset.name": "hubs-500", "num_threads": 1}
SMALL |= {"gt.dim_hidden": 16, "train.batch_size": 33, "optim.max_epoch": 3, "dgtat.k": 3}
FAMILIES = ["dgtat", "mlp", "nagphormer", "grandplus", "graphsaint"]


def config(family="dgtat", data="aminer-cs", base=SMALL, **changes):
    pairs = (base | changes).items()
    return load_config(f"configs/{family}/{data}.yaml", [item for pair in pairs for item in pair])


def train(folder, family="dgtat", **changes):
    cfg = config(family, out_dir=str(folder), **changes)
    return pipeline.train(cfg, by_name("hubs-500"), name="run")


@pytest.mark.parametrize("family", FAMILIES)
def test_a_config_learns_and_predict_reproduces_its_scores(family, tmp_path):
    quick = {"optim.scheduler": "none", "optim.base_lr": 0.02, "train.iter_per_epoch": 4}
    quick |= {"dgtat.minibatch.coverage": 5, "dgtat.nagphormer.hops": 2, "optim.max_epoch": 9}
    if family == "nagphormer":
        quick |= {"optim.base_lr": 0.005, "optim.max_epoch": 15, "gt.layers": 1}
    run = open_run(train(tmp_path, family, **quick))
    scores, predictions = run.record()["scores"], predict(run)
    assert scores["test"]["accuracy"] > 0.5  # five classes
    assert predictions.output.isfinite().all()
    for part in "val", "test":
        for metric in "accuracy", "auc":
            assert round(predictions.scores(part)[metric], 5) == scores[part][metric]


def test_the_whole_graph_is_passed_over_once_with_the_best_weights(tmp_path, monkeypatch):
    passes, whole = [], MiniBatchDGTAT.all_nodes
    monkeypatch.setattr(MiniBatchDGTAT, "all_nodes", lambda *a: passes.append(a) or whole(*a))
    run = open_run(train(tmp_path))
    assert len(passes) == 1
    row = json.loads((run.folder / "test" / "stats.json").read_text())
    assert row["epoch"] == run.record()["best_epoch"]
    predict(run)
    assert len(passes) == 2


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    options = {"train.auto_resume": True, "dgtat.minibatch.index_period": 3}
    options |= {"dgtat.train.node_dropout": 0.3}
    train(tmp_path / "cut", **options, **{"optim.max_epoch": 1})
    cut, whole = (train(tmp_path / name, **options) / "0" for name in ("cut", "whole"))
    weights = [torch.load(run / "ckpt" / "last.ckpt")["model_state"] for run in (cut, whole)]
    assert_close(*weights, atol=0, rtol=0)
    losses = [json.loads((run / "test" / "stats.json").read_text())["loss"] for run in (cut, whole)]
    assert losses[0] == losses[1]


def train_source(cfg):
    dataset = by_name("hubs-500")
    split = dataset.splits[0]
    return training.make_sources(cfg, dataset, split, 0)["train"], split


def test_an_epoch_counts_each_training_label_once_and_no_other():
    source, split = train_source(config("grandplus"))
    counted = [batch.pick(batch.data.node_batch.nodes) for batch in source(0)]
    assert torch.equal(torch.cat(counted).sort().values, split.train.sort().values)
    first = next(iter(source(1)))
    assert len(first.data.node_batch.nodes.unique()) == 33 + 100
    assert not torch.equal(first.pick(first.data.node_batch.nodes), counted[0])
    assert not first.data.node_batch.features(split.test).any(1).all()  # nodes are hidden


def test_graphsaint_weighs_every_training_label_alike_in_the_long_run():
    source, split = train_source(config("graphsaint", **{"train.iter_per_epoch": 1000}))
    total = torch.zeros(500).double()
    for batch in source(0):
        total[batch.pick(batch.data.node_batch.nodes)] += batch.weights / len(batch.rows) / 1000
    assert (total[split.train] * len(split.train) - 1).abs().max() < 0.1
    assert total.count_nonzero() == len(split.train)


class Logits(torch.nn.Module):
    def __init__(self, values):
        super().__init__()
        self.values = torch.nn.Parameter(values.clone())

    def forward(self, data):
        return self.values


def test_row_weights_and_grand_plus_s_loss_give_their_formulas_gradients():
    logits = torch.tensor([[3.0, 0, 0], [0, 1, 0], [0, 2, 0], [0, 0.1, 0]], requires_grad=True)
    batch = Batch(Data(y=torch.tensor([1, 2, 0, 0])), torch.arange(2), torch.tensor([3.0, 0.5]))
    log_p = logits.log_softmax(1)
    sharp = (logits[2].detach() / 0.5).softmax(0)  # the one confident, unlabelled row
    loss = -(3 * log_p[0, 1] + 0.5 * log_p[1, 2]) / 2 - 2 * sharp @ log_p[2]
    views = ViewSettings(consistency=2.0, distance="kl", confidence=0.5)
    optim = OptimSettings(name="sgd", weight_decay=0.0)
    model = Logits(logits.detach())
    Stepper(model, Objective("multiclass"), optim, views).epoch([batch], 0, lr=1.0)
    assert_close(logits - model.values, torch.autograd.grad(loss, logits)[0])
    unsure = Stepper(model, Objective("multiclass"), optim, replace(views, confidence=1.0))
    assert unsure.epoch([batch], 0, lr=1.0)[1]["consistency"] is None
    assert model.values.isfinite().all()


@pytest.mark.parametrize(
    ("family", "changes", "message"),
    [
        ("dgtat", {"model.type": "dgtat_gat"}, "serves dgtat, "),
        ("dgtat", {"train.sampler": "saint_rw"}, "serves dgtat_gcn"),
        ("dgtat", {"gt.layers": 3}, "a size for each layer"),
        ("dgtat", {"dgtat.position_update": "full"}, "set it to shared"),
        ("dgtat", {"dgtat.coupling": "se_pe_ae"}, "set it to se_pe"),
        ("dgtat", {"dgtat.stack.encodings": ["rrwp"]}, "needs train.sampler full_batch"),
        ("nagphormer", {"dgtat.stack.labels": True}, "from the features alone"),
        ("nagphormer", {"dgtat.train.node_dropout": 0.5}, "node_dropout 0"),
        ("grandplus", {"train.sampler": "full_batch"}, "set train.sampler neighbor"),
    ],
)
def test_what_cannot_work_is_refused_by_the_config(family, changes, message):
    with pytest.raises(InputError, match=message):
        config(family, **changes)


def test_data_that_does_not_fit_the_settings_is_refused():
    dataset = by_name("hubs-500")
    collection = replace(dataset, graphs=[dataset.graphs[0]] * 2)
    with pytest.raises(InputError, match="sampler full_batch"):
        training.check_task(config(), collection)
    with pytest.raises(InputError, match="is a collection"):
        training.check_task(config("grandplus"), collection)
    with pytest.raises(InputError, match="is a regression"):
        training.check_task(config("grandplus"), replace(dataset, task="regression"))


def test_memory_at_amazon2m_s_size(monkeypatch):
    nodes, edges, features, classes = SIZES["amazon2m"]
    x, ids = torch.zeros(()).expand(nodes, features), torch.tensor(0).expand(2, 2 * edges)
    dataset = Dataset("outline", [Data(x, ids)], "node", "multiclass", classes)
    monkeypatch.setattr(machine, "memory", lambda device: 12.5e9)  # of 16, once the data is loaded
    for family in FAMILIES:
        check_memory(config(family, "amazon2m", {}), dataset)
    with pytest.raises(TooLarge, match=r"GB.*fit with train\.sampler neighbor"):
        check_memory(config("dgtat", "amazon2m", {"train.sampler": "full_batch"}), dataset)
    with pytest.raises(TooLarge, match=r"fit with.* dgtat\.k \d"):
        check_memory(config("dgtat", "amazon2m", {"dgtat.k": 40}), dataset)


def steps(processes):
    """Every update's gradients and the scores. The last batch of an epoch has one label."""
    options = {"gt.dropout": 0, "optim.optimizer": "sgd", "optim.max_epoch": 2}
    cfg = config(**options, **{"train.neighbor_sizes": [3, 2], "dgtat.train.consistency": 1.0})
    dataset, gradients = by_name("hubs-500"), []
    torch.manual_seed(0)
    model, encoded = pipeline.build_model(cfg, dataset), pipeline.model_inputs(cfg, dataset)
    sources = training.make_sources(cfg, encoded, dataset.splits[0], 0, processes=processes)

    def note(optimizer, args, kwargs):
        gradients.append([weight.grad.clone() for weight in model.parameters()])

    with register_optimizer_step_pre_hook(note):
        best = fit(model, sources, training.loop_settings(cfg, dataset), processes=processes).best
    return {"gradients": gradients, "losses": [row["loss"] for row in best.values()]}


def test_two_processes_give_the_gradients_of_one(tmp_path):
    wanted = steps(ALONE)
    shared = {"WORLD_SIZE": "2", "OMP_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    shared["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    command = [sys.executable, __file__, tmp_path]
    jobs = [subprocess.Popen(command, env=os.environ | shared | {"RANK": rank}) for rank in "01"]
    try:
        assert [job.wait(timeout=300) for job in jobs] == [0, 0]
    finally:
        for job in jobs:
            job.kill()
    assert len(wanted["gradients"]) == 8
    for rank in "01":
        assert_close(torch.load(tmp_path / f"{rank}.pt"), wanted, atol=1e-5, rtol=1e-3)


if __name__ == "__main__":
    meeting = Path(sys.argv[1])
    with joined(torch.device("cpu"), (meeting / "store").as_uri()) as group:
        torch.save(steps(group), meeting / f"{group.rank}.pt")
