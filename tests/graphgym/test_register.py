"""The package as a plugin of another GraphGym project, through GraphGym's own functions."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.graphgym import (
    cfg,
    compute_loss,
    create_loader,
    create_model,
    register,
    set_cfg,
)

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.loaders import datasets

IMPORT = """
import json, random, sys, numpy, torch
sys.modules.update(lightning=None, pytorch_lightning=None)
from torch_geometric.graphgym import register, set_cfg
from yacs.config import CfgNode

def state():
    set_cfg(cfg := CfgNode())
    names = {n for table, d in vars(register).items() if table.endswith("_dict") for n in d}
    draws = random.getstate(), numpy.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    return cfg, names, (draws, torch.get_num_threads())

cfg, names, draws = state()
import graphgps_dgtat
new_cfg, new_names, new_draws = state()
del new_cfg["dgtat"]
print(json.dumps([new_cfg == cfg, new_draws == draws, sorted(new_names - names)]))
"""


@pytest.fixture(autouse=True)
def stock_cfg():
    cfg.clear()
    set_cfg(cfg)
    cfg.merge_from_list(["model.type", "dgtat", "accelerator", "cpu"])
    cfg.merge_from_list(["dataset.format", "Generated", "dataset.name", "demo"])
    yield
    cfg.clear()
    set_cfg(cfg)


def test_the_import_adds_only_prefixed_names_and_one_section():
    root = Path(__file__).parents[2]
    output = subprocess.check_output([sys.executable, "-c", IMPORT], cwd=root)
    same_cfg, same_random_state, names = json.loads(output)
    assert same_cfg
    assert same_random_state
    assert {"dgtat", "dgtat_gcnii"} <= set(names)
    assert [name for name in names if not name.lower().startswith("dgtat")] == []


def test_a_training_step_with_graphgyms_loader_model_and_loss():
    cfg.merge_from_list(["dgtat.k", 4, "gnn.dim_inner", 24])
    loaders, model = create_loader(), create_model()
    [batch] = loaders[0]
    batch.split = "val"
    predictions, targets = model(batch)
    compute_loss(predictions, targets)[0].backward()
    assert (len(loaders), batch.dgtat_lap.size(1)) == (3, 4)
    assert len(predictions) == len(targets) == batch.val_mask.sum()
    assert any(24 in weight.shape for weight in model.parameters())
    assert all(weight.grad is not None for weight in model.parameters())


def test_a_collection_of_graphs(monkeypatch):
    edges = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
    graphs = [
        Data(x=torch.rand(n, 2), edge_index=edges, y=torch.tensor([[n / 1]]), num_nodes=n)
        for n in range(3, 9)
    ]
    data = Dataset("six", graphs, "graph", "regression", 1, [Split(*torch.arange(6).chunk(3))])
    monkeypatch.setattr(datasets, "read_builtin", lambda cfg: data)
    cfg.merge_from_list(["dataset.task", "graph", "dataset.task_type", "regression"])
    [batch] = create_loader()[2]
    predictions, targets = create_model()(batch)
    assert (predictions.shape, targets.tolist()) == ((2, 1), [[7], [8]])


@pytest.mark.parametrize(("head", "rows"), [("node", 300), ("dgtat", 300)])
def test_our_encoders_layer_and_head_inside_graphgyms_own_model(head, rows):
    cfg.merge_from_list(["model.type", "gnn", "gnn.layer_type", "dgtat", "gnn.head", head])
    cfg.gnn.layers_post_mp, cfg.dataset.node_encoder, cfg.dataset.edge_encoder = 1, True, True
    cfg.dataset.node_encoder_name = cfg.dataset.edge_encoder_name = "dgtat"
    cfg.dataset.node_encoder_bn = cfg.dataset.edge_encoder_bn = False
    [batch], model = create_loader()[0], create_model()
    batch.split = "train"
    predictions, _ = model(batch)
    predictions.square().sum().backward()
    assert predictions.shape == (rows, 4)
    assert sum(hasattr(module, "affinity") for module in model.modules()) == cfg.gnn.layers_mp
    assert all(weight.grad.isfinite().all() for weight in model.parameters())


@pytest.mark.parametrize("standalone", [False, True])
def test_layers_pass_their_state_on_unless_they_stand_alone(standalone):
    cfg.merge_from_list(["model.type", "gnn", "gnn.layer_type", "dgtat", "gnn.head", "node"])
    cfg.gnn.layers_post_mp, cfg.gnn.layers_mp, cfg.dgtat.standalone_layers = 1, 3, standalone
    [batch], model = create_loader()[0], create_model()
    batch.split = "train"
    model(batch)
    found = [(part.depth, part.last) for part in model.modules() if hasattr(part, "affinity")]
    assert found == ([(1, True)] * 3 if standalone else [(1, False), (2, False), (3, True)])
    assert ("dgtat_state" in batch) != standalone


def test_a_network_without_our_loader():
    network = register.network_dict["dgtat_gcnii"](dim_in=5, dim_out=3)
    data = Data(x=torch.rand(4, 5), edge_index=torch.tensor([[0, 1], [1, 0]]), y=torch.zeros(4))
    assert network(data)[0].shape == (4, 3)


@pytest.mark.parametrize("model_type", ["dgtat_gcn", "gnn"])
def test_the_registered_loop_trains(tmp_path, model_type):
    cfg.merge_from_list(["model.type", model_type, "optim.max_epoch", 10, "gnn.layers_post_mp", 1])
    cfg.gnn.head, cfg.run_dir = "node", str(tmp_path)
    register.train_dict["dgtat"]([], create_loader(), create_model(), None, None)
    lines = (tmp_path / "train" / "stats.json").read_text().splitlines()
    assert len(lines) == 10
    assert json.loads(lines[-1])["loss"] < json.loads(lines[0])["loss"]


def test_the_loader_goes_first_and_leaves_other_models_alone(monkeypatch):
    monkeypatch.setattr(register, "loader_dict", {"theirs": None, **register.loader_dict})
    set_cfg(cfg)
    assert list(register.loader_dict)[-1] == "theirs"
    assert register.loader_dict["dgtat"]("PyG", "Cora", "datasets") is None


def test_values_from_the_other_project_are_checked():
    cfg.dgtat.k = -1
    with pytest.raises(InputError, match=r"dgtat\.k must be at least"):
        create_loader()
