"""GraphSAGE, SGFormer, Polynormer and Exphormer against PyG's modules or their dense formulas."""

import pytest
import torch
import torch_geometric.nn as pyg
from torch import nn
from torch.testing import assert_close
from torch_geometric.data import Data
from torch_geometric.utils import add_self_loops, to_dense_adj

from graphgps_dgtat.models.exphormer import Exphormer, expander_edges
from graphgps_dgtat.models.gcn import GraphSAGE
from graphgps_dgtat.models.message_passing import NetworkShape
from graphgps_dgtat.models.polynormer import Polynormer
from graphgps_dgtat.models.sgformer import SGFormer
from graphgps_dgtat.nn.block import BlockOptions

N, DIM, HEADS = 9, 8, 2
SIZES = {"dim": DIM, "layers": 2, "heads": HEADS, "dropout": 0.0}


@pytest.fixture
def data():
    """Directed; the last node is alone."""
    links = (torch.rand(N - 1, N - 1) < 0.3).fill_diagonal_(False)
    return Data(x=torch.randn(N, 5), edge_index=links.nonzero().T)


def test_graphsage_is_pygs_layer_whatever_the_block_says(data):
    block = BlockOptions(residual="none", scaling="symmetric", self_loops=True, root_weight=False)
    model = GraphSAGE(nn.Linear(5, DIM), NetworkShape(layers=1, dim=DIM, dim_out=3, block=block))
    nn.init.zeros_(model.messages[0].values.bias)
    conv = pyg.SAGEConv(DIM, DIM, bias=False)
    conv.lin_l.weight = model.messages[0].values.weight
    conv.lin_r.weight = model.blocks[0].root.weight
    expected = model.head(conv(model.encoder(data.x).relu(), data.edge_index).relu())
    assert_close(model(data), expected)


def test_sgformer_is_pygs_before_the_softmax(data):
    model = SGFormer(5, 3, **SIZES, global_layers=1, graph_weight=0.8)
    expected = model.parts(data.x, data.edge_index, torch.zeros(N, dtype=torch.long))
    assert_close(model(data).log_softmax(1), expected)
    assert SGFormer(5, 1, **SIZES, global_layers=1, graph_weight=0.8)(data).std() > 0


def polynormer(**options):
    return Polynormer(5, 3, **SIZES, global_layers=1, input_dropout=0.0, beta=0.3, **options)


def test_polynormer_follows_its_formula(data):
    model, total = polynormer(), 0
    x, edges = model.encoder(data.x), add_self_loops(data.edge_index, num_nodes=N)[0]
    for layer in model.local_layers:
        conv = pyg.GATConv(DIM, DIM // HEADS, HEADS, add_self_loops=False, bias=False)
        conv.lin.weight = layer.attention.values.weight
        conv.att_src.data[0], conv.att_dst.data[0] = layer.attention.source, layer.attention.target
        h = (conv(x, edges) + layer.root(x)).relu()
        x = 0.7 * layer.norm(layer.gate(x).relu() * h) + 0.3 * h
        total = total + x
    x, [layer] = model.norm(total), model.global_layers
    keys, values = layer.k(x).sigmoid().view(N, -1, HEADS), layer.v(x).view(N, -1, HEADS)
    weights = torch.einsum("idh,jdh->ijh", keys, keys)
    mixed = torch.einsum("ijh,jdh->idh", weights / weights.sum(1, keepdim=True), values)
    x = layer.lin_out(layer.lns(mixed.flatten(1)) * (layer.h_lins(x) + 0.3)).relu()
    assert_close(model(data), model.head(x))


def test_polynormer_starts_locally_and_its_weights_know_their_stage(data):
    model = polynormer(local_steps=2)
    for step in (1, 2, 3):
        model.train().zero_grad()
        out = model(data)
        out.sum().backward()
        assert (model.head.weight.grad is not None) == (step == 3)
        reloaded = polynormer(local_steps=2).eval()
        reloaded.load_state_dict(model.state_dict())
        assert_close(reloaded(data), out)


def test_the_expander_is_regular_undirected_fixed_and_expands():
    edges = expander_edges(200, 3)
    a = to_dense_adj(edges)[0]
    assert a.equal(a.T) and (a.sum(1) == 6).all() and edges.equal(expander_edges(200, 3))
    assert torch.linalg.eigvalsh(a)[-2] < 2 * 5**0.5 + 0.1  # Friedman's bound


def test_exphormer_follows_its_formula(data):
    model = Exphormer(5, 3, **SIZES, cycles=1)
    near = to_dense_adj(data.edge_index, max_num_nodes=N)[0].T + torch.eye(N)
    counts = torch.stack([near, to_dense_adj(expander_edges(N, 1))[0].T])
    root, x = near.sum(1).sqrt(), model.encoder(data.x)
    for layer in model.layers:
        parts = layer.queries(x), layer.keys(x), layer.values(x), layer.edge_map(model.kinds)
        q, k, v, e = (part.unflatten(1, (HEADS, -1)) for part in parts)
        scores = torch.einsum("ihd,jhd,thd->tijh", q, k, e) / (DIM / HEADS) ** 0.5
        mass = (counts[..., None] * scores.clamp(-5, 5).exp()).sum(0)
        mixed = torch.einsum("ijh,jhd->ihd", mass / mass.sum(1, keepdim=True), v).flatten(1)
        h = layer.local_norm(x + near / root / root[:, None] @ layer.convolution(x))
        h = h + layer.global_norm(x + mixed)
        x = layer.norm(h + layer.feed_forward(h))
    assert_close(model(data), model.head(x), atol=1e-4, rtol=1e-4)
