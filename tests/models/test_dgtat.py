"""Properties of the DGTAT network."""

import re
from dataclasses import replace

import pytest
import torch
from torch_geometric.data import Batch, Data

from graphgps_dgtat.data.generated import cube_or_wagner
from graphgps_dgtat.encodings.dgtat import AddDGTATEncodings
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.models.dgtat import DGTAT
from graphgps_dgtat.models.gcn import GCN
from graphgps_dgtat.models.message_passing import NetworkShape
from graphgps_dgtat.nn.block import BlockOptions
from graphgps_dgtat.nn.dgtat.channels import JointChannels
from graphgps_dgtat.nn.dgtat.options import AttentionOptions, Sizes
from graphgps_dgtat.ops.pairs import Pairs
from graphgps_dgtat.training.optimizers import role_of

N = 30
_SLOW = re.compile("laplacian|alpha|beta|offset")


def graph(nodes=N, edges=None):
    edges = torch.randint(nodes, (2, 2 * nodes)) if edges is None else torch.tensor(edges).long()
    return AddDGTATEncodings(3)(Data(torch.randn(nodes, 5), edges.view(2, -1)))


def network(attention=None, block=None, **arguments):
    """Three layers, with every weight moved off its start."""
    attention = AttentionOptions(heads=2, **attention or {})
    block = BlockOptions(**block or {})
    model = DGTAT(5, 8, 3, 2, attention=attention, block=block, num_nodes=N, **arguments)
    for weight in model.parameters():
        weight.data += 0.2 * torch.randn_like(weight)
    return model


@pytest.mark.parametrize("seed", range(3))
def test_relabelling_nodes_permutes_the_output(seed):
    torch.manual_seed(seed)
    data, model = graph(), network(block={"scaling": "symmetric"}).double().eval()
    data.dgtat_rwse = data.dgtat_rwse + 0.1 * torch.rand(N, 3)  # no ties
    new = torch.randperm(N)
    old, moved = new.argsort(), data.clone()
    for name in ("x", "dgtat_lap", "dgtat_rwse", "dgtat_hops"):
        moved[name] = data[name][old]
    moved.dgtat_near = (new[data.dgtat_near + torch.arange(N)[:, None]] - new[:, None])[old]
    shuffle = torch.randperm(data.num_edges)
    moved.edge_index, moved.dgtat_rrwp = new[data.edge_index[:, shuffle]], data.dgtat_rrwp[shuffle]
    torch.testing.assert_close(model(moved)[new], model(data))


def affinities(model, data):
    """For each layer: s_ij and p_ij of all pairs, and the sampled nodes."""
    everyone, found = Pairs(*torch.cartesian_prod(torch.arange(N), torch.arange(N)).T), []
    hooks = [
        layer.attention.affinity.register_forward_hook(
            lambda module, inputs, affinity: found.append(affinity.parts(everyone))
        )
        for layer in model.layers
    ]
    model.eval()(data)
    for hook in hooks:
        hook.remove()
    traces = [layer.attention.trace for layer in model.layers]
    return [(*parts, trace.pairs.source) for parts, trace in zip(found, traces, strict=True)]


@pytest.mark.parametrize("coupling", ["none", "se_pe_ae"])
def test_features_reach_structure_and_position_only_as_designed(coupling):
    data, model = graph(), network({"coupling": coupling})
    before = affinities(model, data)
    data.x = torch.randn(N, 5)
    same = [
        [torch.equal(*both) for both in zip(*layers, strict=True)]
        for layers in zip(before, affinities(model, data), strict=True)
    ]
    if coupling == "none":
        assert all(s for s, _, _ in same)
        assert same[0] == [True, True, True]
        assert not same[1][1]  # equation 8 has read the attention
    else:
        assert not any(s for s, _, _ in same)


ATTENTION = [
    {},
    {"structure": False},
    {"position": False},
    {"sampling": False},
    {"virtual_nodes": False},
    {"sampling": False, "virtual_nodes": False},
    {"structure": False, "position": False, "sampling": False},
    {"structure": False, "position": False, "sampling": False, "virtual_nodes": False},
    {"learnable": False},
    {"coupling": "se_pe"},
    {"coupling": "se_pe_ae"},
    {"structure_score": "distance"},
    {"position_update": "full"},
    {"position_update": "none"},
    {"normalization": "linear"},
    {"dropout": 0.2},
]
BLOCK = [
    {"self_loops": False, "root_weight": True},
    {"transform": "identity", "residual": "initial", "scaling": "symmetric"},
    {"transform": "none", "act": "none", "residual": "none", "readout": "mean"},
    {"readout": "gated", "dropout": 0.2},
    {"norm": "batch", "feed_forward": True},
    {"norm": "layer"},
]
SWITCHES = [
    *({"attention": options} for options in ATTENTION),
    *({"block": options} for options in BLOCK),
    *({"pooling": pooling} for pooling in ("virtual", "add", "mean")),
    {"sign_flip": True},
]


@pytest.mark.parametrize("switches", SWITCHES, ids=str)
def test_every_parameter_gets_a_gradient(switches):
    model = network(**switches)
    out = model(graph())
    out.backward(torch.randn_like(out))
    idle = [n for n, w in model.named_parameters() if w.grad is None or not w.grad.abs().sum() > 0]
    assert not idle


ODD_GRAPHS = {
    "one node": (1, []),
    "no edges": (4, []),
    "many components": (8, [[0, 2, 4], [1, 3, 5]]),
    "loops and repeats": (3, [[0, 0, 0, 0, 1], [0, 0, 1, 1, 1]]),
    "no non-neighbours": (3, [[0, 1, 2], [1, 2, 0]]),
}
BARE = {"attention": {"virtual_nodes": False}, "block": {"self_loops": False, "norm": "batch"}}


@pytest.mark.parametrize("switches", [{}, BARE, {"attention": {"coupling": "se_pe"}}], ids=str)
@pytest.mark.parametrize("name", ODD_GRAPHS)
def test_odd_graphs_give_finite_outputs_and_gradients(name, switches):
    model = network(**switches)
    out = model(graph(*ODD_GRAPHS[name]))
    out.square().sum().backward()
    assert out.isfinite().all()
    assert all(weight.grad.isfinite().all() for weight in model.parameters())


@pytest.mark.parametrize("pooling", [None, "virtual", "mean"])
def test_a_batch_gives_what_its_graphs_give_alone(pooling):
    graphs, model = [graph(12), graph(1, []), graph(20), graph(2, [])], network(pooling=pooling)
    model.double().eval()
    alone = torch.cat([model(data) for data in graphs])
    torch.testing.assert_close(model(Batch.from_data_list(graphs)), alone)


@pytest.mark.filterwarnings("ignore:Sparse CSR")
def test_sparse_features_give_the_dense_result():
    data, model = graph(), network()
    data.x = data.x.relu()
    dense = model(data)
    data.x = data.x.to_sparse_csr()
    sparse, weight = model(data), model.stem.features.weight
    torch.testing.assert_close(sparse, dense, rtol=1e-4, atol=1e-4)
    gradients = [torch.autograd.grad(out.mean(), weight) for out in (sparse, dense)]
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-3)


@pytest.mark.filterwarnings("ignore:Sparse CSR")
@pytest.mark.parametrize("input_norm", [False, True])
def test_the_input_width_can_come_from_the_first_graph(input_norm):
    data, block = graph(), BlockOptions(input_norm=input_norm)
    data.x = data.x.to_sparse_csr()
    lazy, restored, sized = (DGTAT(width, 8, 2, 2, block=block) for width in (-1, -1, 5))
    out = lazy(data)
    for model in (restored, sized):
        model.load_state_dict(lazy.state_dict())
        torch.testing.assert_close(model(data), out)


def test_the_channels_can_be_replaced():
    class Uniform(JointChannels):
        def normalize(self, layer, scores, chunk):
            return super().normalize(layer, 0 * scores, chunk)

    model = network().eval()
    attention = model.layers[0].attention
    attention.channels = Uniform()
    model(graph())
    target = attention.trace.pairs.target
    torch.testing.assert_close(attention.trace.weights[:, 0], 1 / target.bincount()[target])


def test_without_far_nodes_it_starts_as_gcn_propagation():
    data = AddDGTATEncodings(3)(Data(torch.randn(3, 4), torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])))
    attention = AttentionOptions(
        structure=False, position=False, sampling=False, virtual_nodes=False
    )
    block = BlockOptions(scaling="symmetric", transform="none", residual="none", act="none")
    (first, second), _ = DGTAT(4, 4, 1, 2, attention=attention, block=block).embed(data)
    side = 6**-0.5
    matrix = torch.tensor([[1 / 2, side, 0], [side, 1 / 3, side], [0, side, 1 / 2]])
    torch.testing.assert_close(second, matrix @ first)


def test_diffusion_is_the_mean_of_powers_of_the_normalised_adjacency():
    data = AddDGTATEncodings(3)(Data(torch.randn(3, 4), torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])))
    block, side = BlockOptions(diffusion=2), 6**-0.5
    step = torch.tensor([[1 / 2, side, 0], [side, 1 / 3, side], [0, side, 1 / 2]])
    mean = (torch.eye(3) + step + step @ step) / 3
    model = DGTAT(4, 4, 1, 2, block=block)
    wanted = (mean @ model.stem.features(data.x)).relu()  # the eigenvectors' map starts at zero
    torch.testing.assert_close(model.embed(data)[0][0], wanted)
    off = GCN(model.stem.features, NetworkShape(layers=1, dim=4, dim_out=2, block=block))
    torch.testing.assert_close(off.first_embedding(data), wanted)


@pytest.mark.parametrize("layout", [torch.strided, torch.sparse_csr], ids=str)
def test_the_norms_at_both_ends_standardise_diffused_features_and_the_readout(layout):
    def standardised(x):
        return (x - x.mean(0)) / (x.var(0, correction=0) + 1e-5).sqrt()

    x, side = torch.randn(3, 4), 6**-0.5
    data = AddDGTATEncodings(3)(Data(x, torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])))
    data.x = x if layout == torch.strided else x.to_sparse_csr()
    step = torch.tensor([[1 / 2, side, 0], [side, 1 / 3, side], [0, side, 1 / 2]])
    block = BlockOptions(diffusion=1, input_norm=True, output_norm=True, act="none")
    model = DGTAT(4, 4, 1, 2, block=block)
    states, _ = model.embed(data)
    wanted = model.stem.features(standardised((x + step @ x) / 2))
    off = GCN(model.stem.features, NetworkShape(layers=1, dim=4, dim_out=2, block=block))
    close = {"atol": 1e-4, "rtol": 1e-4}
    torch.testing.assert_close(states[0], wanted, **close)
    torch.testing.assert_close(off.first_embedding(data), wanted, **close)
    torch.testing.assert_close(model(data), model.head(standardised(states[1])), **close)


def test_what_only_dgtat_has_of_gates_and_encodings_learns_at_attentions_rate():
    model = network()
    roles = {role_of(model, name) for name, _ in model.named_parameters() if _SLOW.search(name)}
    assert roles == {"attention", "attention_gate"}


def test_a_coupled_model_cannot_tell_the_cube_from_wagners_graph():
    encode, sizes = AddDGTATEncodings(3, eigenvectors=0), replace(Sizes.of(3), eigenvectors=0)
    graphs = Batch.from_data_list([encode(one) for one in cube_or_wagner(2).graphs])
    for coupling in ("none", "se_pe"):
        options = AttentionOptions(coupling=coupling, offset=0.0)
        model = DGTAT(1, 8, 1, 2, sizes, attention=options, pooling="add").double()
        cube, wagner, other_cube, other_wagner = model(graphs)
        torch.testing.assert_close((cube, wagner), (other_cube, other_wagner))
        assert torch.allclose(cube, wagner, rtol=0, atol=1e-9) == (coupling == "se_pe")


def test_diagnostics_count_attention_and_targets():
    model = network().eval()
    model(graph(4, []))
    found = model.layers[0].attention.diagnostics()
    assert found.pop("distinct_targets") == 4
    assert sum(found.values()) == pytest.approx(1)


def test_the_callers_graph_is_left_as_it_was():
    data = graph()
    before = data.clone()
    network()(data)
    assert all(torch.equal(data[name], value) for name, value in before)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: Data(data.x, data.edge_index), "apply AddDGTATEncodings"),
        (AddDGTATEncodings(4), r"dgtat_rwse has shape \[30, 4\]"),
        (AddDGTATEncodings(3, hops=4), "reach further"),
        (lambda data: data.update({"dgtat_near": data.dgtat_near - N}), "encode it again"),
        (lambda data: data.update({"edge_index": data.edge_index + N}), "an edge names node"),
        (lambda data: data.update({"x": data.x[:, :2]}), "takes 5 features"),
    ],
)
def test_bad_graphs_are_named(spoil, message):
    with pytest.raises(InputError, match=message):
        network()(spoil(graph()))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: AttentionOptions(structure=False, position=False), "sampling ranks by"),
        (lambda: AttentionOptions(position=False, coupling="se_pe"), "needs both"),
        (lambda: AttentionOptions(normalization="soft"), "softmax, linear"),
        (lambda: BlockOptions(dropout=2), r"\[0, 1\]"),
        (lambda: BlockOptions(diffusion=-1), "at least 0"),
        (
            lambda: DGTAT(
                1,
                8,
                1,
                2,
                node_encoder=torch.nn.Embedding(3, 8),
                block=BlockOptions(input_norm=True),
            ),
            "no node encoder",
        ),
        (lambda: AttentionOptions(edge_values=True, heads=3), "3 heads divide"),
        (lambda: replace(Sizes.of(3), samples=0), "at least 1"),
        (lambda: DGTAT(5, 9, 2, 2, attention=AttentionOptions(heads=2)), "do not divide"),
        (lambda: DGTAT(5, 8, 2, 2, attention=AttentionOptions(position_update="full")), "1,000"),
        (lambda: network({"virtual_nodes": False}, pooling="virtual"), "needs virtual nodes"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize("width", [5, -1])
def test_by_default_a_model_for_nodes_starts_by_smoothing_and_has_dropout(width):
    data, model = graph(), DGTAT(width, 8, 2, 2)
    assert not torch.equal(model(data), model(data))
    assert not model.stem.features.bias.any() and model.stem.features.weight.any()
    assert all(layer.attention.value.weight.equal(3 * torch.eye(8)) for layer in model.layers)
    for_graphs = DGTAT(width, 8, 2, 2, pooling="mean")
    assert torch.equal(for_graphs(data), for_graphs(data))


def test_those_defaults_change_nothing_that_given_weights_predict():
    data, plain = graph(), DGTAT(5, 8, 2, 2, block=BlockOptions()).eval()
    (model := DGTAT(5, 8, 2, 2).eval()).load_state_dict(plain.state_dict())
    assert torch.equal(model(data), plain(data))
