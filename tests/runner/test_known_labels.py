"""Structural profiles and training labels as input: they reach every model, and nothing leaks."""

from copy import copy
from dataclasses import replace

import pytest
import torch
from torch_geometric.data import Data

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.encodings.concatenated import AddStructureProfile
from graphgps_dgtat.runner import pipeline
from graphgps_dgtat.runner.config import load_config
from graphgps_dgtat.runner.explain import explain
from graphgps_dgtat.runner.predict import predict
from graphgps_dgtat.runner.saved import open_run
from graphgps_dgtat.runner.training import make_sources

N = 90
SPLIT = Split(*torch.arange(N).split([60, 15, 15]))
BATCHES = "train.sampler neighbor train.batch_size 30"
MODELS = ["", BATCHES, "model.type GPSModel gt.layer_type GCN+DGTAT gnn.layers_pre_mp 1"]


def cliques():
    """Featureless cliques of six, each of one class: only a neighbour's label tells which."""
    clique = torch.arange(N) % 15
    edges = (clique[:, None] == clique).fill_diagonal_(False).nonzero().T
    graph = Data(torch.ones(N, 1), edges, y=clique % 3)
    return Dataset("cliques", [graph], "node", "multiclass", 3, [SPLIT])


def relabelled(dataset, rows):
    graph = copy(dataset.graphs[0])
    graph.y = graph.y.index_put((rows,), (graph.y[rows] + 1) % 3)
    return replace(dataset, graphs=[graph])


def config(tmp_path, more="", epochs=1):
    settings = "dgtat.stack.labels true dgtat.stack.profile true dgtat.eigenvectors 0 gt.dropout 0"
    words = [*settings.split(), *more.split(), "optim.max_epoch", epochs, "out_dir", tmp_path]
    return load_config("configs/dgtat/demo.yaml", words)


def trained(tmp_path, dataset, more="", epochs=1):
    return open_run(pipeline.train(config(tmp_path, more, epochs), dataset, name="run"))


@pytest.mark.parametrize("model", MODELS)
def test_validation_and_test_labels_change_no_bit_of_any_prediction(tmp_path, model):
    """One epoch, as validation labels do choose among several."""
    data, other = cliques(), relabelled(cliques(), torch.cat([SPLIT.val, SPLIT.test]))
    first, second = (trained(tmp_path, dataset, model) for dataset in (data, other))
    wanted = predict(first, data).output
    assert first.folder != second.folder and wanted.isfinite().all()
    assert torch.equal(predict(second, other).output, wanted)
    assert not torch.equal(predict(first, relabelled(data, SPLIT.train)).output, wanted)


def test_new_data_shows_only_its_training_part_and_no_node_its_own_label(tmp_path):
    data = cliques()
    run = trained(tmp_path, data)
    wanted = predict(run, data).output
    assert torch.equal(predict(run, relabelled(data, SPLIT.test)).output, wanted)
    for dataset in data, replace(relabelled(data, SPLIT.test), splits=()):
        changed = relabelled(dataset, torch.tensor([7]))
        before, after = (predict(run, one).output for one in (dataset, changed))
        assert torch.equal(before[7], after[7]) and not torch.equal(before, after)
        pages = [explain(run, "7", dataset=one).prediction for one in (dataset, changed)]
        assert pages[0]["p_0"] == pages[1]["p_0"] and pages[0]["label"] != pages[1]["label"]


@pytest.mark.parametrize("more", ["", BATCHES, f"{BATCHES} model.type dgtat_gcn"])
def test_known_labels_are_learned_from(tmp_path, more):
    run = trained(tmp_path, cliques(), f"optim.base_lr 0.03 {more}", epochs=15)
    assert predict(run, cliques()).scores("test")["accuracy"] == 1


@pytest.mark.parametrize("more", ["", BATCHES])
def test_a_training_step_learns_from_hidden_labels_alone(tmp_path, more):
    cfg = config(tmp_path, f"dgtat.stack.hidden_labels 0.25 {more}")
    source, shown = make_sources(cfg, cliques(), SPLIT, 0)["train"], set()
    for batch in (batch for epoch in range(3) for batch in source(epoch)):
        known = batch.data.known_labels
        nodes = batch.data.node_batch.nodes[batch.rows] if more else batch.rows
        assert (known >= 0).sum() == 45 and (known[60:] < 0).all()
        assert len(nodes) and (known[nodes] < 0).all() and (nodes < 60).all()
        shown.add(tuple(known.tolist()))
    assert len(shown) >= 3


def test_another_task_trains_without_labels_and_its_config_says_so(tmp_path):
    graph = copy(cliques().graphs[0]).update({"y": torch.randn(N, 1)})
    run = trained(tmp_path, Dataset("sizes", [graph], "node", "regression", 1, [SPLIT]))
    assert not run.cfg.dgtat.stack.labels


def test_the_profile_is_the_dense_formula():
    edges = torch.randint(19, (2, 40))  # the last node is alone
    adjacency = torch.zeros(20, 20).index_put_(tuple(edges), torch.tensor(1.0))
    adjacency = adjacency.maximum(adjacency.T).fill_diagonal_(0)
    degree = adjacency.sum(1)
    step = adjacency / degree.clamp(min=1)[:, None]
    returns = [step.matrix_power(t).diagonal() + 1e-4 for t in (2, 3)]
    wanted = torch.stack([1 + degree, 1 + step @ degree, *returns], dim=1).log()
    found = AddStructureProfile()(Data(edge_index=edges, num_nodes=20)).structure_profile
    torch.testing.assert_close(found, wanted)
