"""Batches of nodes against the full-batch networks."""

from copy import deepcopy

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import Data

from graphgps_dgtat.encodings import hop_features
from graphgps_dgtat.encodings.dgtat import AddDGTATEncodings
from graphgps_dgtat.encodings.hop_features import AddHopFeatures
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.models.dgtat import DGTAT
from graphgps_dgtat.models.gcn import GCN, MLP
from graphgps_dgtat.models.grandplus import GRANDPlus, Propagation
from graphgps_dgtat.models.message_passing import NetworkShape
from graphgps_dgtat.models.minibatch import dgtat as minibatch_dgtat
from graphgps_dgtat.models.minibatch.baselines import (
    MiniBatchGCN,
    MiniBatchMLP,
    MiniBatchNAGphormer,
)
from graphgps_dgtat.models.minibatch.batch import LargeGraph, NodeBatch
from graphgps_dgtat.models.minibatch.dgtat import MiniBatchDGTAT
from graphgps_dgtat.models.nagphormer import NAGphormer
from graphgps_dgtat.nn.block import BlockOptions
from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.nn.dgtat.options import AttentionOptions
from graphgps_dgtat.nn.encoders import ConstantEncoder
from graphgps_dgtat.nn.features import FeatureLinear
from graphgps_dgtat.nn.prenorm import TransformerShape
from graphgps_dgtat.ops.minibatch import plans
from graphgps_dgtat.ops.topk.samplers import Indexed, auto, exact

N, ALL = 80, [-1, -1, -1]
SEEDS = torch.tensor([41, 3, 79, 17])


@pytest.fixture(autouse=True)
def many_parts(monkeypatch):
    monkeypatch.setattr(plans, "PART_EDGES", 700)


@pytest.fixture
def data():
    """Directed, with self-loops, repeated edges and a lone node; no two nodes tie."""
    edges = torch.randint(N - 1, (2, 2 * N))
    edges = torch.cat([edges, edges[:, :5], torch.tensor([[3, 3, 8], [3, 3, 8]])], dim=1)
    graph = AddDGTATEncodings(3)(Data(torch.randn(N, 5), edges, torch.randn(edges.size(1), 2)))
    graph.dgtat_rwse = graph.dgtat_rwse + 0.1 * torch.rand(N, 3)
    return graph


def shaken(model):
    for weight in model.parameters():
        weight.data += 0.2 * torch.randn_like(weight)
    return model


def network(attention=None, block=None, **arguments):
    attention, block = AttentionOptions(heads=2, **attention or {}), BlockOptions(**block or {})
    return shaken(DGTAT(5, 8, 3, 2, attention=attention, block=block, **arguments))


def ask(model, graph, nodes, fan_out=ALL, key=0):
    graph = LargeGraph(graph) if isinstance(graph, Data) else graph
    return model(Data(node_batch=NodeBatch(graph, nodes, fan_out, key)))


def gradients(model, output):
    return torch.autograd.grad(output.square().sum(), list(model.parameters()))


VARIANTS = [
    {},
    {"attention": {"normalization": "linear", "structure_score": "distance"}},
    {"attention": {"structure": False, "learnable": False}, "edge_features": 2},
    {"attention": {"position": False}, "block": {"self_loops": False, "root_weight": True}},
    {"attention": {"sampling": False, "coupling": "se_pe_ae"}},
    {"attention": {"virtual_nodes": False, "coupling": "se_pe"}},
    {
        "attention": {"sampler": lambda *args: exact(*args)},
        "edge_features": 4,
        "edge_encoder": ConstantEncoder(4),
    },
    {"attention": {"sampler": Indexed(8)}, "block": {"norm": "layer", "feed_forward": True}},
    {"attention": {"channels": "gated", "sampler": auto}, "block": {"scaling": "symmetric"}},
    {"attention": {"channels": "gated", "normalization": "linear"}},
    {
        "attention": {"edge_values": True, "walk_roots": True},
        "block": {"scaling": "symmetric", "residual": "initial", "readout": "gated"},
    },
]


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_pass_in_parts_equals_full_batch_dgtat(data, variant):
    model = network(**variant).eval()
    assert_close(MiniBatchDGTAT(model).eval()(data), model(data), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("variant", VARIANTS)
def test_full_fan_out_gives_full_batch_outputs_and_gradients(data, variant):
    model = network(**variant)
    for layer in model.layers:  # p stays as encoded, as the index takes it to, but has a gradient
        if layer.attention.position_update is not None:
            layer.attention.position_update.weight.data.zero_()
    got, wanted = ask(MiniBatchDGTAT(model, uniform_sample=N), data, SEEDS), model(data)[SEEDS]
    assert_close(got, wanted, atol=1e-4, rtol=1e-4)
    assert_close(gradients(model, got), gradients(model, wanted), atol=2e-3, rtol=2e-3)


def test_a_change_to_the_attentions_forward_reaches_batches_of_nodes(data, monkeypatch):
    model, forward = network({"position_update": "none"}).eval(), TripleAttention.forward
    before = model(data)
    monkeypatch.setattr(TripleAttention, "forward", lambda self, x, state: forward(self, -x, state))
    after, close = model(data), {"atol": 1e-4, "rtol": 1e-4}
    assert not torch.allclose(before, after, **close)
    assert_close(MiniBatchDGTAT(model).eval()(data), after, **close)
    assert_close(ask(MiniBatchDGTAT(model, uniform_sample=N), data, SEEDS), after[SEEDS], **close)


@pytest.mark.parametrize("block", [{"diffusion": 1}, {"input_norm": True}], ids=str)
def test_options_that_read_the_whole_graph_are_refused(block):
    shape = NetworkShape(layers=1, dim=8, dim_out=2, block=BlockOptions(**block))
    for wrap, model in (
        (MiniBatchDGTAT, network(block=block)),
        (MiniBatchGCN, GCN(FeatureLinear(5, 8), shape)),
        (MiniBatchMLP, MLP(FeatureLinear(5, 8), shape)),
    ):
        with pytest.raises(InputError, match="further than a mini-batch"):
            wrap(model)


def test_sampled_nodes_come_from_beyond_the_neighbourhood(data):
    data.x.requires_grad_()

    def reach(sampling):
        model = MiniBatchDGTAT(network({"virtual_nodes": False, "sampling": sampling}))
        (gradient,) = torch.autograd.grad(ask(model, data, torch.tensor([N - 1])).sum(), data.x)
        return int(gradient.any(1).sum())

    assert reach(False) == 1  # the lone node
    assert reach(True) > 3


def test_a_drawn_edge_takes_the_attention_of_those_it_stands_for():
    star = torch.stack([torch.arange(1, 41), torch.zeros(40, dtype=torch.long)])
    x = torch.cat([torch.randn(1, 5), torch.randn(1, 5).repeat(40, 1)])
    graph = AddDGTATEncodings(3, eigenvectors=0, max_near=1)(Data(x, star))
    graph.dgtat_lap = torch.zeros(41, 3)
    for normalization in "softmax", "linear":
        model = MiniBatchDGTAT(network({"normalization": normalization})).eval()
        hub = torch.tensor([0])
        assert_close(ask(model, graph, hub, [2, 2, 2]), ask(model, graph, hub), atol=1e-4, rtol=0)


def test_virtual_nodes_carry_a_mean_over_batches(data, monkeypatch):
    monkeypatch.setattr(minibatch_dgtat, "_MOMENTUM", 0.0)
    model, graph = network({"sampling": False}), LargeGraph(data)
    exact, running = (
        MiniBatchDGTAT(model, uniform_sample=N),
        MiniBatchDGTAT(model, uniform_sample=20),
    )
    ask(exact, graph, SEEDS)
    errors = []
    for key in range(30):
        ask(running, graph, SEEDS, key=key)
        errors.append((running.pooled - exact.pooled).norm())
    assert errors[-1] < errors[0] / 2
    assert_close(ask(exact.eval(), graph, SEEDS), model(data)[SEEDS], atol=1e-4, rtol=1e-4)


def test_evaluation_follows_from_the_checkpoint_and_not_from_the_batch(data):
    model, graph, sizes = MiniBatchDGTAT(network(), uniform_sample=9), LargeGraph(data), [2, 1, 2]
    ask(model, graph, SEEDS, sizes)
    saved = deepcopy(shaken(model).eval().state_dict())  # the index is now out of date
    together = ask(model, graph, SEEDS, sizes)
    restored = MiniBatchDGTAT(network()).eval()
    ask(restored, graph, SEEDS, sizes)
    restored.load_state_dict(saved)
    apart = [ask(restored, graph, node, sizes) for node in SEEDS.flip(0).split(1)]
    assert_close(torch.cat(apart).flip(0), together, atol=1e-4, rtol=1e-4)
    assert_close(restored.state_dict(), saved, atol=0, rtol=0)


def test_the_index_is_rebuilt_once_in_each_period(data, monkeypatch):
    built, build = [], minibatch_dgtat.ranking
    monkeypatch.setattr(minibatch_dgtat, "ranking", lambda *a: built.append(a) or build(*a))
    model, graph, counts = MiniBatchDGTAT(network(), index_period=3), LargeGraph(data), []
    for _ in range(4):
        ask(shaken(model).train(), graph, SEEDS)
        ask(model.eval(), graph, SEEDS)
        counts.append(len(built) // len(ALL))
    assert counts == [1, 1, 1, 2]


@pytest.mark.parametrize(
    "block", [{}, {"scaling": "symmetric", "readout": "mean"}, {"self_loops": False}]
)
@pytest.mark.parametrize(("kind", "wrap"), [(GCN, MiniBatchGCN), (MLP, MiniBatchMLP)])
@pytest.mark.filterwarnings("ignore:Sparse CSR")
def test_baselines_equal_their_full_batch_forms(data, kind, wrap, block):
    data.x = data.x.relu().to_sparse_csr()
    shape = NetworkShape(layers=3, dim=8, dim_out=2, block=BlockOptions(**block))
    model = kind(FeatureLinear(5, 8), shape)
    got, wanted = ask(wrap(model), data, SEEDS), model(data)
    assert_close(got, wanted[SEEDS])
    assert_close(wrap(model).eval()(data), wanted)
    assert_close(gradients(model, got), gradients(model, wanted[SEEDS]))


@torch.no_grad()
def test_inference_gives_the_same_a_few_rows_at_a_time(data, monkeypatch):
    model = MiniBatchDGTAT(network(block={"readout": "gated"})).eval()
    whole = model(data)
    monkeypatch.setattr("graphgps_dgtat.nn.rows.ROWS", 7)
    assert_close(model(data), whole)


def test_nagphormer_reads_the_tokens_that_it_would_compute(data):
    data.lap_vectors = data.dgtat_lap
    shape = TransformerShape(layers=1, dim=8, heads=2, dim_feed_forward=16)
    model = shaken(NAGphormer(5, 2, shape, hops=4, eigenvectors=3)).eval()
    batched, encoded = MiniBatchNAGphormer(model).eval(), AddHopFeatures(4)(data)
    assert_close(batched(encoded), model(data))
    assert_close(ask(batched, encoded, SEEDS), model(data)[SEEDS])


def test_large_token_tables_are_halved_unless_they_would_overflow(data, monkeypatch):
    exact = AddHopFeatures(2)(data).hop_features
    monkeypatch.setattr(hop_features, "FLOAT32_ENTRIES", 0)
    assert torch.equal(AddHopFeatures(2)(data).hop_features, exact.half())
    data.x = data.x * 1e5
    assert AddHopFeatures(2)(data).hop_features.isfinite().all()


def test_grand_plus_drops_entries_of_rows_that_propagate_exactly(data):
    settings = Propagation(steps=4, alpha=0.2, top_k=N, r_max=0.0, dropout=0.5)
    model = GRANDPlus([5, 8, 2], settings).eval()
    assert_close(ask(model, data, SEEDS), model(data)[SEEDS])
    assert not torch.allclose(ask(model.train(), data, SEEDS), ask(model, data, SEEDS))
    data.x = torch.ones(N, 5)  # whatever is dropped, a weighted mean of equal rows is that row
    dense = Data(data.x, torch.cartesian_prod(torch.arange(N), torch.arange(N)).T)
    assert_close(ask(model, dense, SEEDS), model.mlp(data.x[SEEDS]))
