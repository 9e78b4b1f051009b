"""TokenGT's defining properties, and its agreement with a plain Transformer."""

import pytest
import torch
from torch import nn
from torch_geometric.data import Batch, Data
from torch_geometric.utils import to_undirected

from graphgps_dgtat.encodings.laplacian import AddLaplacianVectors
from graphgps_dgtat.models.tokengt import TokenGT
from graphgps_dgtat.nn.prenorm import PreNormBlock, TransformerShape
from graphgps_dgtat.nn.tokens import NodeIdentifiers, identifier_pairs
from graphgps_dgtat.ops.attention.padding import Padding
from graphgps_dgtat.ops.attention.performer import random_projection

WIDTH, DIM = 8, 16
SHAPE = TransformerShape(layers=2, dim=DIM, heads=2, dim_feed_forward=24)
kinds = pytest.mark.parametrize("kind", ["laplacian", "orf"])
attentions = pytest.mark.parametrize("attention", ["softmax", "performer"])
levels = pytest.mark.parametrize("level", ["node", "graph"])


def graph(n, edges):
    index = to_undirected(torch.as_tensor(edges, dtype=torch.long).view(-1, 2).T, num_nodes=n)
    data = Data(x=torch.randn(n, 3), edge_index=index, edge_attr=torch.randn(index.size(1), 2))
    return AddLaplacianVectors(WIDTH)(data)


def random_graph(n):
    return graph(n, torch.randint(n, (n + 2, 2)))


def build(kind="laplacian", level="graph", **options):
    model = TokenGT(
        nn.Linear(3, DIM),
        2,
        SHAPE,
        level=level,
        identifiers=kind and NodeIdentifiers(kind, WIDTH),
        edge_encoder=nn.Linear(2, DIM),
        **options,
    )
    for weight in model.parameters():  # the published start is too small to show a mistake
        nn.init.normal_(weight, std=0.4)
    return model.eval()


def identifiers(kind, data, training):
    module = NodeIdentifiers(kind, WIDTH).train(training)
    return module(data.lap_vectors, torch.zeros(data.num_nodes, dtype=torch.long), 1)


def same(a, b):
    torch.testing.assert_close(a, b, atol=1e-4, rtol=1e-4)


@kinds
@pytest.mark.parametrize("training", [False, True])
def test_identifiers_are_orthonormal_while_they_fit(kind, training):
    apart = graph(7, [(0, 1), (1, 2), (3, 4)])  # two components and two lone nodes
    for data in (apart, *(random_graph(n) for n in range(1, WIDTH + 1))):
        p = identifiers(kind, data, training)
        same(p @ p.T, torch.eye(data.num_nodes))
    p = identifiers(kind, random_graph(20), training)
    assert (p @ p.T - torch.eye(20)).abs().max() > 0.1
    assert torch.allclose(p.norm(dim=1), torch.ones(20)) == (kind == "orf")


@kinds
def test_dot_products_of_pairs_tell_incidence(kind):
    data = graph(6, [(0, 1), (1, 2), (2, 0), (3, 4)])
    pairs = identifier_pairs(identifiers(kind, data, training=True), data.edge_index)
    incidence = torch.eye(6)[data.edge_index].sum(0)
    same(pairs @ pairs[:6].T, torch.cat([2 * torch.eye(6), incidence]))


@kinds
@attentions
@levels
def test_a_graph_does_not_depend_on_its_batch(kind, attention, level):
    model, small = build(kind, level, attention=attention, null_token=True), random_graph(5)
    alone = model(small)
    for size in (7, 30):
        batch = Batch.from_data_list([random_graph(size), small])
        batch.x.requires_grad_()
        beside = model(batch)[-len(alone) :]
        same(beside, alone)
        beside.sum().backward()
        assert not batch.x.grad[:size].any()
        assert batch.x.grad[size:].any()


@attentions
@levels
def test_the_order_of_edges_and_nodes_does_not_matter(attention, level):
    model, data = build(level=level, attention=attention), random_graph(7)
    nodes, edges = torch.randperm(7), torch.randperm(data.num_edges)
    moved = Data(
        x=data.x[nodes],
        lap_vectors=data.lap_vectors[nodes],
        edge_index=nodes.argsort()[data.edge_index[:, edges]],
        edge_attr=data.edge_attr[edges],
    )
    same(model(moved), model(data)[nodes] if level == "node" else model(data))


@pytest.mark.parametrize("kind", ["laplacian", "orf", None])
def test_only_identifiers_tell_a_hexagon_from_two_triangles(kind):
    hexagon = graph(6, [(i, (i + 1) % 6) for i in range(6)])
    triangles = graph(6, [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3)])
    for data in (hexagon, triangles):
        data.x, data.edge_attr = torch.ones(6, 3), torch.ones(12, 2)
    model = build(kind)
    assert torch.allclose(model(hexagon), model(triangles), atol=1e-5) == (kind is None)


@kinds
@attentions
def test_evaluation_repeats_and_training_draws_anew(kind, attention):
    model, data = build(kind, attention=attention, redraw_every=1), random_graph(7)
    assert model(data).equal(model(data))
    model.train()
    assert not model(data).equal(model(data))


def test_performer_nears_softmax_with_more_features():
    exact, fast, data = (
        build(level="node"),
        build(level="node", attention="performer"),
        random_graph(8),
    )
    fast.load_state_dict(exact.state_dict(), strict=False)

    def error(features):
        for block in fast.blocks:
            block.performer.projection_matrix = random_projection(DIM // 2, features)
        return (fast(data) - exact(data)).abs().mean().item()

    few, many = (sum(error(features) for _ in range(5)) for features in (8, 4096))
    assert many < few / 4


@kinds
@attentions
@levels
def test_degenerate_graphs_stay_finite(kind, attention, level):
    graphs = [graph(1, []), graph(3, []), graph(1, [(0, 0)]), graph(2, [(0, 0), (0, 1)])]
    model = build(kind, level, attention=attention, stochastic_depth=0.5).train()
    for data in (*graphs, Batch.from_data_list(graphs)):
        model(data).sum().backward()
    assert all(weight.grad.isfinite().all() for weight in model.parameters())


@levels
def test_it_is_a_plain_transformer_over_its_tokens(level):
    model, data = build(level=level), graph(4, [(0, 1), (1, 2), (2, 2)])  # with a self-loop
    p, tokenizer = data.lap_vectors, model.tokenizer
    tokens = [tokenizer.special[0]]
    for v, x in enumerate(model.encoder(data.x)):
        tokens.append(x + tokenizer.pairs(torch.cat([p[v], p[v]])) + tokenizer.types[0])
    for (u, v), e in zip(data.edge_index.T, model.edge_encoder(data.edge_attr), strict=True):
        tokens.append(e + tokenizer.pairs(torch.cat([p[u], p[v]])) + tokenizer.types[1])
    x = model.norm(torch.stack(tokens))
    for block in model.blocks:
        layer = nn.TransformerEncoderLayer(DIM, 2, 24, 0.0, "gelu", norm_first=True)
        layer.norm1, layer.norm2 = block.attention_norm, block.feed_forward_norm
        layer.linear1, layer.linear2 = block.expand, block.contract
        layer.self_attn.in_proj_weight = block.qkv.weight
        layer.self_attn.in_proj_bias = block.qkv.bias
        layer.self_attn.out_proj = block.merge
        x = layer(x)
    same(model(data), model.head(x[:1] if level == "graph" else x[1:5]))


def test_signs_flip_once_per_graph_after_single_entries_drop():
    owner = torch.arange(50).repeat_interleave(40)
    p = NodeIdentifiers("laplacian", 4, dropout=0.2)(torch.ones(2000, 4), owner, 50).view(50, 40, 4)
    assert (p == 0).float().mean() == pytest.approx(0.2, abs=0.02)
    same(p[p != 0].abs(), torch.tensor(1.25).expand(int(p.count_nonzero())))
    signs = p.sum(1, keepdim=True).sign()
    assert (p * signs >= 0).all()
    assert signs.mean(0).abs().max() < 0.5


def test_stochastic_depth_skips_whole_graphs_and_rises_with_depth():
    assert [block.drop_path for block in build(stochastic_depth=0.1).blocks] == [0.05, 0.1]
    x, owner = torch.randn(1200, DIM), torch.arange(400).repeat_interleave(3)
    out = PreNormBlock(SHAPE, drop_path=0.5)(x, owner, Padding.of(owner, 1200))
    untouched = (out == x).all(1).view(400, 3)
    assert untouched.all(1).equal(untouched.any(1))
    assert untouched.float().mean() == pytest.approx(0.25, abs=0.07)


def test_a_matched_start_attends_to_the_tokens_that_share_a_node():
    shape = TransformerShape(layers=1, dim=32, heads=4, dim_feed_forward=8)
    ends = NodeIdentifiers("laplacian", WIDTH)
    model = TokenGT(nn.Linear(3, 32), 1, shape, level="graph", identifiers=ends).eval()
    model.start_matched()
    data, seen = graph(6, [(i, (i + 1) % 6) for i in range(6)]), []
    model.blocks[0].qkv.register_forward_hook(lambda module, inputs, out: seen.append(out))
    model(data)
    q, k, _ = seen[0][1:].view(-1, 3, 4, 8).unbind(1)
    pairs = torch.cat([torch.arange(6).expand(2, -1), data.edge_index], dim=1)
    for h in range(4):
        weights = (q[:, h] @ k[:, h].T / 8**0.5).softmax(1)
        shared = pairs[h // 2, :, None] == pairs[h % 2]
        assert (weights * shared).sum(1).min() > 0.9
