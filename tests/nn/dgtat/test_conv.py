"""``DGTATConv`` wherever PyG's own layers go."""

from copy import deepcopy

import pytest
import torch
from torch.testing import assert_close
from torch_geometric import typing
from torch_geometric.data import Batch, Data
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.loader import NeighborLoader, RandomNodeLoader
from torch_geometric.nn import GPSConv, Sequential, to_hetero
from torch_geometric.sampler import NeighborSampler, SamplerOutput
from torch_geometric.utils import dropout_edge, k_hop_subgraph, to_undirected

from graphgps_dgtat import DGTAT, AddDGTATEncodings, DGTATConv, InputError

N = 40


def graph(nodes=N):
    """Connected, with the sign of the first feature as its label."""
    path = torch.stack([torch.arange(nodes - 1), torch.arange(1, nodes)])
    edges = to_undirected(torch.cat([path, torch.randint(nodes, (2, nodes // 2))], dim=1))
    x = torch.randn(nodes, 8)
    return Data(x, edges, y=(x[:, 0] > 0).long())


def shaken(module):
    for weight in module.parameters():
        weight.data += 0.3 * torch.randn_like(weight)
    return module.eval()


def two_layers():
    convs = [(DGTATConv(*widths, heads=2), "x, edge_index -> x") for widths in ((8, 16), (16, 2))]
    return Sequential("x, edge_index", [convs[0], torch.nn.ReLU(), convs[1]])


def losses(model, batches, epochs):
    optimizer, found = torch.optim.Adam(model.parameters(), 0.03), []
    for _ in range(epochs):
        found.append(0.0)
        for batch in batches():
            loss = torch.nn.functional.cross_entropy(model(batch.x, batch.edge_index), batch.y)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            found[-1] += loss.item()
    return found


@pytest.fixture
def encodings(monkeypatch):
    """Lists the graphs that get encoded."""
    seen, compute = [], AddDGTATEncodings.compute
    monkeypatch.setattr(AddDGTATEncodings, "compute", lambda *a: seen.append(a) or compute(*a))
    return seen


def test_it_is_the_attention_on_a_linear_map_of_x():
    data, conv = graph(), shaken(DGTATConv(8, 6, heads=2, edge_dim=3))
    edge_attr = torch.randn(data.num_edges, 3)
    encoded = AddDGTATEncodings(3, eigenvectors=0, rare_first=True)(data)
    wanted, _ = conv.attention(conv.lin(data.x), conv.attention.start(encoded, edge_attr))
    assert_close(conv(data.x, data.edge_index, edge_attr), wanted)


def test_it_learns_in_sequential_and_a_stack_encodes_the_graph_once(encodings):
    data = graph()
    found = losses(two_layers(), lambda: [data.clone()], 80)
    assert found[-1] < found[0] / 3
    assert len(encodings) == 1


def test_a_graph_that_changed_in_place_is_encoded_again(encodings):
    data, conv = graph(), shaken(DGTATConv(8, 4))
    fresh = deepcopy(conv)
    with torch.inference_mode():
        before = conv(data.x, data.edge_index)
    conv(data.x, data.edge_index).sum().backward()
    data.edge_index[0, :10] = N - 1
    after = conv(data.x, data.edge_index)
    assert len(encodings) == 2 and not torch.allclose(before, after)
    assert_close(after, fresh(data.x, data.edge_index.clone()))


def test_it_follows_dropout_edge():
    data, model = graph(), two_layers()
    found = losses(model, lambda: [Data(data.x, dropout_edge(data.edge_index)[0], y=data.y)], 30)
    assert found[-1] < found[0] / 1.5
    assert model(data.x, dropout_edge(data.edge_index, 1.0)[0]).isfinite().all()


class TwoHops(NeighborSampler):
    """PyG's own drawing needs pyg-lib or torch-sparse. This takes all, and the seeds first."""

    def _sample(self, seed, *args, **kwargs):
        edges = torch.stack([self.row, torch.repeat_interleave(self.colptr.diff())])
        near, edges, _, kept = k_hop_subgraph(seed, 2, edges, directed=True)
        nodes = torch.cat([seed, near[~torch.isin(near, seed)]])
        place = torch.zeros(N, dtype=torch.long).index_put((nodes,), torch.arange(len(nodes)))
        return SamplerOutput(nodes, *place[edges], kept.nonzero()[:, 0])


def neighbor_loader(data):
    compiled = typing.WITH_PYG_LIB or typing.WITH_TORCH_SPARSE
    sampler = None if compiled else TwoHops(data, [-1, -1])
    return NeighborLoader(data, [-1, -1], batch_size=14, shuffle=True, neighbor_sampler=sampler)


LOADERS = [neighbor_loader, lambda data: RandomNodeLoader(data, 3, shuffle=True)]


@pytest.mark.filterwarnings("ignore:.*without a 'pyg-lib'")
@pytest.mark.parametrize("load", LOADERS, ids=["NeighborLoader", "RandomNodeLoader"])
def test_it_learns_under_pygs_loaders_and_so_an_encoded_graph_passes_them(load):
    loader = load(graph())
    found = losses(two_layers(), lambda: loader, 15)
    assert found[-1] < found[0] / 1.5
    for part in load(AddDGTATEncodings(3)(graph())):
        assert DGTAT(8, 8, 2, 2)(part).shape == (part.num_nodes, 2)


def test_in_gpsconv_the_graphs_of_a_batch_stay_apart():
    graphs, layer = [graph(9), graph(14)], shaken(GPSConv(8, DGTATConv(8, 8), norm=None)).eval()
    batch = Batch.from_data_list(graphs)
    alone = torch.cat([layer(one.x, one.edge_index) for one in graphs])
    assert_close(layer(batch.x, batch.edge_index, batch.batch), alone, atol=1e-4, rtol=1e-4)


def test_batch_says_which_nodes_may_meet_in_any_order():
    batch, conv = Batch.from_data_list([graph(9), graph(14)]), shaken(DGTATConv(8, 4))
    apart, old = conv(batch.x, batch.edge_index, batch=batch.batch), torch.randperm(23)
    moved = conv(batch.x[old], old.argsort()[batch.edge_index], batch=5 * batch.batch[old])
    assert_close(moved, apart[old], atol=1e-4, rtol=1e-4)
    assert not torch.allclose(conv(batch.x, batch.edge_index, batch=0 * batch.batch), apart)


class Whole(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.model = DGTAT(8, 8, 2, 2)

    def forward(self, x, edge_index):
        return self.model(AddDGTATEncodings(3)(Data(x, edge_index)))


@pytest.mark.parametrize("make", [two_layers, Whole], ids=["DGTATConv", "DGTAT"])
def test_explainer_gives_each_node_and_each_edge_an_importance(make):
    data, model = graph(), shaken(make()).eval()
    before = model(data.x, data.edge_index)
    task = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    explainer = Explainer(model, GNNExplainer(3), "model", task, "attributes", "object")
    found = explainer(data.x, data.edge_index, index=5)
    assert found.node_mask.shape == data.x.shape and found.node_mask[5].any()
    assert (found.edge_mask[data.edge_index[1] == 5] > 0).all()
    assert_close(model(data.x, data.edge_index), before)


def test_a_masked_edge_sends_nothing():
    conv = DGTATConv(1, 1, sampling=False, virtual_nodes=False, add_self_loops=False).eval()
    task = {"mode": "regression", "task_level": "node", "return_type": "raw"}
    explainer = Explainer(conv, GNNExplainer(), "model", task, edge_mask_type="object")
    x, edges = torch.randn(3, 1), torch.tensor([[0, 1], [1, 2]])
    out = explainer.get_masked_prediction(x, edges, edge_mask=torch.tensor([0.0, 0.5]))
    assert_close(out[1:], conv(x, edges)[1:] * torch.tensor([[0], [0.5]]))


@pytest.mark.parametrize("bipartite", [False, True])
def test_the_returned_weights_are_those_of_the_output(bipartite):
    data, conv = graph(), shaken(DGTATConv(8, 6, heads=2)).double()
    x, edges, batch = data.x.double(), data.edge_index, torch.randint(2, (N,))
    if bipartite:
        edges = torch.stack([edges[0] % 25, edges[1] % 15])
    virtual = []
    conv.attention.virtual.register_forward_hook(lambda *args: virtual.append(args[2]))
    given = (x[:25], x[25:]) if bipartite else x
    out, (pairs, weights) = conv(given, edges, batch=batch, return_attention_weights=True)
    assert torch.equal(pairs[:, : edges.size(1)], edges) and weights.requires_grad
    dense = weights.new_zeros(len(out), N + 6, 2).index_put((pairs[1], pairs[0]), weights, True)
    values = torch.cat([conv.lin(x), *virtual]).view(-1, 2, 3)
    assert_close(dense.sum(1), torch.ones(15 if bipartite else N, 2).double())
    assert_close(torch.einsum("ijh,jhd->ihd", dense, values).flatten(1), out)


def test_heads_are_concatenated_or_averaged_as_in_gatconv():
    data, wide = graph(), shaken(DGTATConv(8, 5, heads=3, concat=True))
    shared, mean = DGTATConv(8, 15, heads=3).eval(), DGTATConv(8, 5, heads=3, concat=False).eval()
    for conv in (shared, mean):
        conv.load_state_dict(wide.state_dict())
    out = wide(data.x, data.edge_index)
    assert_close(shared(data.x, data.edge_index), out)
    assert_close(mean(data.x, data.edge_index), out.view(N, 3, 5).mean(1))


def test_an_edge_counts_as_many_edges_as_its_weight():
    data, conv = graph(), shaken(DGTATConv(8, 4, heads=2))
    weight = torch.randint(1, 4, (data.num_edges,))
    repeated = conv(data.x, data.edge_index.repeat_interleave(weight, dim=1))
    assert_close(conv(data.x, data.edge_index, edge_weight=weight), repeated)


def test_an_edge_of_weight_zero_sends_nothing():
    conv = DGTATConv(2, 2, sampling=False, virtual_nodes=False, add_self_loops=False).eval()
    x, edges = torch.randn(4, 2), torch.tensor([[0, 1, 0, 0, 1], [2, 2, 1, 3, 3]])
    weight = torch.tensor([0, 0.5, 0, 1, 2], requires_grad=True)
    out = conv(x, edges, edge_weight=weight)
    assert_close(out[1:3], torch.stack([torch.zeros(2), conv.lin(x[1])]))
    out.square().sum().backward()
    assert weight.grad.isfinite().all() and weight.grad[3:].all()


def test_a_bipartite_graph_is_one_graph_of_its_sources_and_targets():
    sources, targets = torch.randn(12, 8), torch.randn(7, 8)
    edges = torch.stack([torch.randint(12, (20,)), torch.randint(7, (20,))])
    conv, joined = shaken(DGTATConv(8, 4)), edges + torch.tensor([[0], [12]])
    assert_close(conv((sources, targets), edges), conv(torch.cat([sources, targets]), joined)[12:])
    conv.lin.bias.data.zero_()
    assert_close(conv((sources, None), edges, size=(12, 7)), conv((sources, 0 * targets), edges))


def test_it_learns_under_to_hetero():
    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second = DGTATConv((-1, -1), 8, edge_dim=-1), DGTATConv(8, 2)

        def forward(self, x, edge_index, edge_attr):
            return self.second(self.first(x, edge_index, edge_attr).relu(), edge_index)

    people, x = graph(), {"shop": torch.randn(6, 3)}
    x["person"], visits = people.x, torch.stack([torch.arange(N), torch.randint(6, (N,))])
    edges = {
        ("person", "knows", "person"): people.edge_index,
        ("person", "visits", "shop"): visits,
        ("shop", "serves", "person"): visits.flip(0),
    }
    features = {kind: torch.randn(e.size(1), 1 + at) for at, (kind, e) in enumerate(edges.items())}
    model = to_hetero(Net(), (list(x), list(edges)))
    assert model(x, edges, features)["shop"].shape == (6, 2)
    optimizer, found = torch.optim.Adam(model.parameters(), 0.03), []
    for _ in range(25):
        loss = torch.nn.functional.cross_entropy(model(x, edges, features)["person"], people.y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        found.append(loss.item())
    assert found[-1] < found[0] / 2


def test_an_exported_layer_takes_another_graph_with_its_encodings():
    conv, one = shaken(DGTATConv(8, 4, heads=2)).eval(), graph()
    other = Data(torch.randn(N, 8), torch.randperm(N)[one.edge_index])

    def inputs(data):
        return (data.x, data.edge_index), {"encodings": conv.encode(data.edge_index, N)}

    args, options = inputs(other)
    assert_close(torch.export.export(conv, *inputs(one)).module()(*args, **options), conv(*args))


def test_reset_parameters_draws_the_weights_of_a_new_layer():
    conv = shaken(DGTATConv(8, 4))
    weights = list(conv.parameters())
    torch.manual_seed(1)
    conv.reset_parameters()
    torch.manual_seed(1)
    assert_close(conv.state_dict(), DGTATConv(8, 4).state_dict())
    assert all(old is new for old, new in zip(weights, conv.parameters(), strict=True))


@pytest.mark.parametrize("nodes", [0, 1, 5])
def test_any_widths_and_any_number_of_nodes(nodes):
    edges = torch.empty(2, 0, dtype=torch.long)
    assert DGTATConv(-1, 7, heads=4)(torch.randn(nodes, 3), edges).shape == (nodes, 7)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: DGTATConv(8, 4)(d.x, d.edge_index, torch.ones(d.num_edges)), "both or neither"),
        (lambda d: DGTATConv(8, 4, edge_dim=2)(d.x, d.edge_index), "both or neither"),
        (lambda d: DGTATConv(8, 4)(d.x[:5], d.edge_index), "has 5 nodes"),
        (lambda d: DGTATConv(8, 4)((d.x, d.x[:, :3]), d.edge_index), "differ in width"),
        (lambda d: DGTATConv(8, 4)((d.x[:5], d.x), d.edge_index), "an edge names node"),
        (lambda d: DGTATConv(8, 4)((d.x, d.x), d.edge_index, size=(N, 3)), "size is"),
        (lambda d: DGTATConv(8, 4)(d.x, d.edge_index, size=(N, 3)), "must be a pair"),
        (lambda d: DGTATConv(8, 4)(d.x, d.edge_index, edge_weight=d.x[0]), "must have shape"),
        (lambda d: DGTATConv(8, 4)(d.x, d.edge_index, edge_weight=-d.edge_index[0]), "below 0"),
        (lambda d: torch.export.export(DGTATConv(8, 4), (d.x, d.edge_index)), "conv.encode"),
        (lambda d: DGTATConv(8, 4)(d.x, d.edge_index, batch=d.y[:3]), "batch has shape"),
    ],
)
def test_bad_calls_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call(graph())
