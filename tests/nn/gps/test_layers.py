"""SAN, Graphormer, BigBird, SignNet, SAT and custom_gnn against their dense equations."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close
from torch_geometric.data import Batch, Data
from torch_geometric.utils import k_hop_subgraph, to_dense_adj

from graphgps_dgtat.encodings.paths import AddPathTypes, AddShortestPaths
from graphgps_dgtat.models.sat import SATLayer, SATOptions, StructureExtractor
from graphgps_dgtat.nn.gps import custom_gnn
from graphgps_dgtat.nn.gps.branches import LOCAL_MODELS, BranchOptions
from graphgps_dgtat.nn.gps.graphormer import BiasEncoder, DegreeEncoder, GraphormerLayer
from graphgps_dgtat.nn.gps.layout import Layout
from graphgps_dgtat.nn.gps.san import SANAttention, SANOptions
from graphgps_dgtat.nn.signnet import SignNetEncoder
from graphgps_dgtat.ops.attention.bigbird import block_sparse_attention, key_blocks
from graphgps_dgtat.ops.graph.subgraphs import k_hop_subgraphs

#: Directed, with a loop at 3; nothing leads to 3 from elsewhere, and 4 stands alone.
EDGES = torch.tensor([[0, 1, 2, 2, 3, 3], [1, 2, 0, 1, 3, 1]])
ALONE = Layout.of(EDGES, None, 5)
INTO = F.one_hot(EDGES[1], 5).T.float()


def batch_norm(x):
    return F.batch_norm(x, None, None, training=True)


@pytest.mark.parametrize("separate", [False, True])
def test_san_attention(separate):
    layer = SANAttention(SANOptions(6, 2, gamma=0.5, separate=separate), nn.Embedding(1, 6))
    x, e = 4 * torch.randn(5, 6), torch.randn(6, 6)
    edge = to_dense_adj(EDGES, max_num_nodes=5)[0].T[:, :, None]
    other = (1 - edge) * (1 - torch.eye(5))[:, :, None]
    features = to_dense_adj(EDGES, None, layer.E(e), 5)[0].transpose(0, 1)

    def weights(q, k, e, mask):
        scores = (q(x)[:, None] * k(x) * e).view(5, 5, 2, 3).sum(3).double() / 3**0.5
        if separate:
            return (scores.exp() * mask / (scores.exp() * mask).sum(1, True)).nan_to_num().float()
        return scores.clamp(-5, 5).exp().float() * mask

    absent = layer.E_2(layer.fake_edge_emb.weight)
    w = weights(layer.Q, layer.K, features, edge)
    w = (w + 0.5 * weights(layer.Q_2, layer.K_2, absent, other)) / 1.5
    w = w if separate else w / (w.sum(1, keepdim=True) + 1e-6)
    wanted = torch.einsum("ijh,jhc->ihc", w, layer.V(x).view(5, 2, 3)).flatten(1)
    assert_close(layer(x, e, ALONE), wanted)


def test_graphormer_bias():
    data = Data(edge_index=EDGES, edge_attr=torch.tensor([1, 2, 3, 1, 2, 3]), num_nodes=5)
    data = AddPathTypes(3)(AddShortestPaths(3)(data))
    encoder = BiasEncoder(heads=2, distances=3, edge_types=4, graph_token=True)
    for parameter in encoder.parameters():
        nn.init.normal_(parameter)
    bias = encoder(data)[0]
    maps = encoder.edge_dis_encoder.weight.view(3, 2, 2)
    # Itself, one edge, two, three (cut to two), and no path.
    paths = {(1, 1): [], (2, 1): [1], (0, 2): [1, 2], (3, 0): [3, 2], (0, 4): None}
    for (i, j), path in paths.items():
        hops, types = 3 if path is None else len(path), [*(path or []), 0, 0, 0]
        along = sum(encoder.edge_encoder.weight[types[n]] @ maps[n] for n in range(3))
        wanted = encoder.spatial_encoder.weight[hops] + along / max(1, hops)
        assert_close(bias[:, i + 1, j + 1], wanted)
    assert_close(bias[:, 0], encoder.graph_token[0].expand(2, 6))
    assert_close(bias[:, :, 0], bias[:, 0])


def test_edges_follow_their_nodes_past_the_graph_tokens():
    batch = Batch.from_data_list([Data(edge_index=EDGES, x=torch.randn(5, 4)) for _ in range(2)])
    encoder = DegreeEncoder(4, in_degrees=3, out_degrees=3, dropout=0.0, graph_token=True)
    x, layout = encoder(batch.x, batch), Layout.with_tokens(batch.edge_index, batch.batch)
    sent = encoder.out_degree_encoder.weight[[1, 1, 2, 2, 0] * 2]
    received = encoder.in_degree_encoder.weight[[1, 2, 1, 1, 0] * 2]  # 3 shares the last row
    assert_close(x[layout.edge_index], (batch.x + sent + received)[batch.edge_index])
    assert_close(x[[0, 6]], encoder.graph_token.expand(2, 4))
    assert layout.batch.tolist() == [0] * 6 + [1] * 6


@pytest.mark.parametrize("rate", [0.0, 1e-12], ids=["fused", "written out for dropout"])
def test_graphormer_layer(rate):
    layer = GraphormerLayer(8, 2, dropout=0.0, attention_dropout=rate, mlp_dropout=0.0)
    attention, x, bias = nn.MultiheadAttention(8, 2), torch.randn(5, 8), torch.randn(1, 2, 5, 5)
    attention.load_state_dict(layer.attention.state_dict())
    h = x + attention(*[F.layer_norm(x, [8])] * 3, attn_mask=bias[0])[0]
    wanted = h + layer.mlp[4](F.gelu(layer.mlp[1](F.layer_norm(h, [8]))))
    assert_close(layer(x, None, ALONE._replace(bias=bias))[0], wanted)


def test_block_sparse_attention_is_dense_attention_with_counted_blocks():
    sizes = torch.tensor([1, 5, 8, 17, 20, 29])
    q, k, v = torch.randn(3, len(sizes), 2, 29, 4)
    got = block_sparse_attention(q, k, v, sizes, block=2, random=3, seed=1)
    for graph, size in enumerate(sizes.tolist()):
        blocks, own = -(-size // 2), torch.arange(size) // 2
        table = torch.from_numpy(key_blocks(blocks, 2, 3, 1))
        counts = F.one_hot(table + 1, blocks + 1).sum(2)[..., 1:].transpose(0, 1)
        counts[:, [0, -1]] = 1
        rows = (part[graph, :, :size] for part in (q, k, v))
        wanted = F.scaled_dot_product_attention(*rows, counts[:, own][:, :, own].log())
        assert_close(got[graph, :, :size], wanted)


def test_a_block_reads_both_ends_its_window_and_a_few_more():
    table = key_blocks(40, 2, 3, 0)
    assert table[20, 1, :5].tolist() == [0, 39, 19, 20, 21]
    assert table[1, 0, :5].tolist() == [0, 39, -1, 1, 2]
    assert len(set(table[20, 0, 5:])) == 3
    assert (table[:, 0] != table[:, 1]).any()


@pytest.mark.parametrize("summed", [False, True])
def test_signnet_ignores_signs_and_nothing_else(summed):
    encoder = SignNetEncoder(3, 4, layers=3, post_layers=2, hidden=16, phi_out=5, summed=summed)
    vectors = torch.randn(5, 3)

    def encode(vectors, edges=EDGES):
        fields = {"gps_eigenvectors": vectors, "gps_frequencies": torch.tensor([[0, 1, -1]] * 5)}
        return encoder.eval().encode({**fields, "edge_index": edges})

    assert_close(encode(vectors * torch.tensor([-1, 1, -1])), encode(vectors))
    assert not torch.equal(encode(vectors.abs()), encode(vectors))
    assert not torch.equal(encode(vectors, EDGES.flip(0)), encode(vectors))
    assert torch.equal(encode(vectors * torch.tensor([1, 1, 9])), encode(vectors)) == summed


def test_distances_gate_the_messages():
    x, e, distances = torch.randn(5, 6), torch.randn(6, 6), torch.rand(6, 1)
    gine, gated = (
        LOCAL_MODELS[name](BranchOptions(6, equivstable=True))
        for name in ("GINE", "CustomGatedGCN")
    )
    messages = (x[EDGES[0]] + e).relu() * gine.mlp_r_ij(distances)
    assert_close(gine(x, EDGES, e, distances), gine.nn(x + INTO @ messages))
    t = gated.D(x)[EDGES[1]] + gated.E(x)[EDGES[0]] + gated.C(e)
    gate = t.sigmoid() * gated.mlp_r_ij(distances)
    mean = INTO @ (gate * gated.B(x)[EDGES[0]]) / (INTO @ gate + 1e-6)
    assert_close(gated(x, EDGES, e, distances)[0], x + batch_norm(gated.A(x) + mean).relu())


def test_gnn_plus_layer():
    options = custom_gnn.LayerOptions(6, "gelu", residual=True, ffn=True)
    layer, x, e = custom_gnn.GNN_PLUS_LAYERS["gcne"](options), torch.randn(5, 6), torch.randn(6, 6)
    h = batch_norm(x + F.gelu(batch_norm(INTO @ (layer.model.lin(x)[EDGES[0]] + e).relu())))
    wanted = batch_norm(h + layer.ff_linear2(F.gelu(layer.ff_linear1(h))))
    assert_close(layer(x, e, ALONE), (wanted, e))


def test_the_two_meanings_of_gineconv():
    options, x, e = custom_gnn.LayerOptions(6, "gelu"), torch.randn(5, 6), torch.randn(6, 6)
    summed = x + INTO @ (x[EDGES[0]] + e).relu()
    layer = custom_gnn.GRAPHGPS_LAYERS["gineconv"](options)
    first, _, second = layer.model.nn
    assert_close(layer(x, e, ALONE)[0], second(first(summed).relu()).relu())
    layer = custom_gnn.LRGB_LAYERS["gineconv"](options)
    first, *_, second = layer.model.nn
    assert_close(layer(x, e, ALONE)[0], second(F.gelu(first(summed))))


def test_sat_layer():
    layer, x = SATLayer(SATOptions(6, 2, "gin", hops=1)), torch.randn(5, 6)
    attention, extractor = layer.self_attn, layer.self_attn.structure_extractor
    states = torch.cat([x, extractor.gcn[0].nn(x + INTO @ x[EDGES[0]]).relu()], dim=1)
    k, q = attention.to_qk(extractor.out_proj(batch_norm(states))).view(5, 2, 2, 3).unbind(1)
    weights = (torch.einsum("ihc,jhc->ijh", q, k) / 3**0.5).softmax(1)
    mixed = torch.einsum("ijh,jhc->ihc", weights, attention.to_v(x).view(5, 2, 3)).flatten(1)
    h = batch_norm(x + attention.out_proj(mixed) / torch.tensor([[2, 2, 3, 3, 1]]).T.sqrt())
    assert_close(layer(x, None, ALONE), batch_norm(h + layer.linear2(layer.linear1(h).relu())))


def test_sats_subgraph_form_runs_the_gnn_on_each_neighbourhood():
    extractor = StructureExtractor(SATOptions(4, 1, "gine", hops=2, subgraphs=True, dim_edge=3))
    edges, x, e, sums = torch.randint(12, (2, 18)), torch.randn(12, 4), torch.randn(18, 3), []
    for node in range(12):
        nodes, inner, _, kept = k_hop_subgraph(node, 2, edges, relabel_nodes=True, num_nodes=12)
        h = x[nodes]
        for conv in extractor.gcn:
            h = conv(h, inner, e[kept]).relu()
        sums.append(h.sum(0))
    wanted = extractor.out_proj(batch_norm(torch.cat([x, torch.stack(sums)], dim=1)))
    assert_close(extractor(x, e, edges, k_hop_subgraphs(edges, 12, 2)), wanted)
