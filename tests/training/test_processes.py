"""Two processes against one. They meet through a file and talk over loopback only.

The file runs once as a script, for all tests, and forks the two after the slow imports.
"""

import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.testing import assert_close
from torch_geometric.data import Data
from torch_geometric.nn import global_mean_pool

from graphgps_dgtat.training.batches import Batch, graph_batches, whole_graph
from graphgps_dgtat.training.interrupts import Interrupted
from graphgps_dgtat.training.loop import fit
from graphgps_dgtat.training.objective import Objective
from graphgps_dgtat.training.optimizers import OptimSettings
from graphgps_dgtat.training.processes import ALONE, joined
from graphgps_dgtat.training.settings import CheckpointSettings, Settings
from graphgps_dgtat.training.views import ViewSettings

SGD = OptimSettings(name="sgd", lr=0.1, weight_decay=0.01, accumulation=2)
SETTINGS = Settings(Objective("multiclass", "weighted_cross_entropy"), epochs=3, optim=SGD)


class Model(nn.Module):
    def __init__(self, norm=nn.Identity):
        super().__init__()
        torch.manual_seed(0)
        self.net = nn.Sequential(nn.Linear(4, 8), norm(8), nn.Tanh(), nn.Linear(8, 3))
        self.unused = nn.Linear(1, 1)

    def forward(self, data):
        output = self.net(data.x)
        return output if data.batch is None else global_mean_pool(output, data.batch)


def collection(processes):
    """Batches of 5, 5 and 1 graphs, a few unlabelled, and a test part of one graph."""
    torch.manual_seed(0)
    graphs = [Data(x=torch.randn(1 + i % 4, 4), y=torch.tensor([i % 4 - 1])) for i in range(20)]
    parts = zip(("train", "val", "test"), torch.arange(20).split([11, 8, 1]), strict=True)
    return {name: graph_batches(graphs, ids, 5, seed=0, processes=processes) for name, ids in parts}


def one_graph(processes):
    """Rank 0 has two batches and rank 1 has one, of other sizes."""
    torch.manual_seed(0)
    graph, rows = Data(x=torch.randn(40, 4), y=torch.randint(3, (40,))), torch.arange(40)
    shares = [[rows[:3], rows[20:30]], [rows[3:20]]]
    mine = shares[processes.rank] if processes.size > 1 else [rows[:20], rows[20:30]]
    return {
        "train": lambda epoch: [Batch(graph, part) for part in mine],
        "val": whole_graph(graph, rows[30:][processes.rank :: processes.size]),
    }


def trained(sources, settings, processes):
    model, gradients = Model(), []

    def note(optimizer, args, kwargs):
        gradients.append([parameter.grad.clone() for parameter in model.net.parameters()])

    with register_optimizer_step_pre_hook(note):
        outcome = fit(model, sources, settings, processes=processes)
    losses = {split: [row["loss"] or 0 for row in rows] for split, rows in outcome.history.items()}
    return {"gradients": gradients, "weights": model.state_dict(), "losses": losses}


def cases(processes):
    consistent = replace(SETTINGS, views=ViewSettings(count=2, consistency=1.0))
    return {
        "collection": trained(collection(processes), SETTINGS, processes),
        "consistency": trained(collection(processes), consistent, processes),
        "one graph": trained(one_graph(processes), SETTINGS, processes),
    }


def resumed(processes, folder):
    """With BatchNorm and dropped nodes: whole, then stopped by a signal to rank 1 alone."""
    sources, found = collection(processes), {}
    settings = replace(SETTINGS, select_by="loss", views=ViewSettings(node_dropout=0.3))
    # Clocks may disagree on when a checkpoint is due.
    settings = replace(settings, checkpoints=CheckpointSettings(seconds=1e9 * (1 - processes.rank)))

    def stop(split, row):
        if processes.rank == 1 and row["epoch"] == 1:
            signal.raise_signal(signal.SIGTERM)

    for name, listeners in ("whole", []), ("cut", [stop]), ("cut", []):
        model = Model(nn.BatchNorm1d)
        own = folder / f"rank-{processes.rank}" / name
        try:
            fit(model, sources, settings, folder=own, listeners=listeners, processes=processes)
            found[name] = model.state_dict()
        except Interrupted as error:
            found["message"] = str(error)
    return found


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    folder = tmp_path_factory.mktemp("processes")
    shared = {"WORLD_SIZE": "2", "OMP_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    shared["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    subprocess.run([sys.executable, __file__, folder], env=os.environ | shared, check=True)
    return folder, [torch.load(folder / f"{rank}.pt", weights_only=True) for rank in "01"]


def test_two_processes_give_the_gradients_weights_and_losses_of_one(two):
    alone = cases(ALONE)
    assert [len(case["gradients"]) > 0 for case in alone.values()] == [True] * 3
    for found in two[1]:
        assert_close(found["cases"], alone, atol=1e-6, rtol=1e-5)


def test_a_signal_to_one_stops_both_and_they_resume_exactly(two):
    first, second = (found["resumed"] for found in two[1])
    for found in first, second:
        assert found["message"].startswith("Stopped after 2 epochs")
        assert_close(found["cut"], first["whole"], atol=0, rtol=0)


def test_only_the_first_process_writes(two):
    assert (two[0] / "rank-0/cut/ckpt/best.ckpt").exists() and not (two[0] / "rank-1").exists()


def work(rank, folder):
    signal.alarm(300)  # a deadlock ends as a failure
    os.environ["RANK"] = str(rank)
    with joined(torch.device("cpu"), (folder / "store").as_uri()) as group:
        torch.save(
            {"cases": cases(group), "resumed": resumed(group, folder)}, folder / f"{rank}.pt"
        )


if __name__ == "__main__":
    torch.multiprocessing.start_processes(work, (Path(sys.argv[1]),), 2, start_method="fork")
