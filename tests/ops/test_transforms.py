"""Through whole layers, each of torch's own tools gives the right value or a plain refusal."""

import pytest
import torch
from torch import func, nn
from torch.autograd import forward_ad, functional
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch_geometric.data import Data

from graphgps_dgtat import DGTAT, AddDGTATEncodings, BlockOptions, DGTATConv, InputError
from graphgps_dgtat.models.grit import GRITLayer, GRITOptions
from graphgps_dgtat.ops.dropout import dropout, relu_dropout
from graphgps_dgtat.ops.graph.relative_walks import relative_walks
from graphgps_dgtat.ops.pairs import plain_torch

N = 70  # more than the tensor sampler searches exactly


class Network(nn.Module):
    def __init__(self, edges):
        super().__init__()
        self.model = DGTAT(4, 8, 2, 2, block=BlockOptions(diffusion=1))
        self.data = AddDGTATEncodings(candidates=1)(Data(edge_index=edges, num_nodes=N)).to_dict()

    def forward(self, x, edges):
        return self.model(Data(**self.data | {"x": x, "edge_index": edges}))


class GRIT(nn.Module):
    def __init__(self, edges):
        super().__init__()
        self.layer = GRITLayer(GRITOptions(dim=4, heads=2, batch_norm=False))

    def forward(self, x, edges):
        pairs = relative_walks(edges, None, N, 4, full=False)
        return self.layer(x, pairs.walks.to(x.dtype), pairs, x.new_ones(N, 1))[0]


LAYERS = {"DGTATConv": lambda edges: DGTATConv(4, 6, heads=2), "DGTAT": Network, "GRIT": GRIT}


@pytest.fixture(params=LAYERS)
def case(request):
    edges = torch.randint(N, (2, 2 * N))
    layer = LAYERS[request.param](edges).double().eval()
    for weight in layer.parameters():
        weight.data += 0.2 * torch.randn_like(weight)  # many start at zero
    return layer, torch.randn(N, 4, dtype=torch.float64), edges


def loss_of(layer, edges):
    return lambda x: layer(x, edges).sin().sum()


def gradient(loss, x):
    return torch.autograd.grad(loss(x := x.detach().requires_grad_()), x)[0]


def test_a_gradient_penalty_is_that_of_the_plain_forms(case):
    layer, x, edges = case

    def penalised():
        out = loss_of(layer, edges)(x.requires_grad_())
        penalty = torch.autograd.grad(out, x, create_graph=True)[0].square().sum()
        weights = [x, *layer.parameters()]
        return torch.autograd.grad(out + penalty, weights, materialize_grads=True)

    found = penalised()
    with plain_torch():
        assert_close(found, penalised())


def test_hessian_vector_products_match_finite_differences(case):
    layer, x, edges = case
    loss, v = loss_of(layer, edges), torch.randn_like(x)
    wanted = (gradient(loss, x + 1e-8 * v) - gradient(loss, x - 1e-8 * v)) / 2e-8
    assert wanted.abs().max() > 0.01
    assert_close(functional.hvp(loss, x, v)[1], wanted, rtol=1e-4, atol=1e-4)
    assert_close(func.jvp(func.grad(loss), (x,), (v,))[1], wanted, rtol=1e-4, atol=1e-4)


def test_first_derivatives_by_every_route(case):
    layer, x, edges = case
    loss, v = loss_of(layer, edges), torch.randn_like(x)
    first = func.grad(lambda x, edges: loss_of(layer, edges)(x))(x, edges)  # on a graph never seen
    wanted = gradient(loss, x)
    assert_close(first, wanted)
    assert_close(func.jacrev(loss)(x), wanted)
    assert_close(functional.jacobian(loss, x, vectorize=True), wanted)
    with forward_ad.dual_level():
        tangent = forward_ad.unpack_dual(loss(forward_ad.make_dual(x, v))).tangent
    assert_close(tangent, (wanted * v).sum())


def test_vmap_over_features_and_over_weights(case):
    layer, x, edges = case
    loss, xs = loss_of(layer, edges), torch.stack([x, x.flip(0)])
    assert_close(func.vmap(func.grad(loss))(xs), torch.stack([gradient(loss, x) for x in xs]))

    def scaled(factor):
        weights = {name: factor * weight for name, weight in layer.named_parameters()}
        return func.functional_call(layer, weights, (x, edges))

    factors = torch.tensor([1.0, -0.7]).double()
    assert_close(func.vmap(scaled)(factors), torch.stack([scaled(factor) for factor in factors]))


def test_vmap_over_graphs_is_refused():
    conv, x = DGTATConv(4, 6), torch.randn(N, 4)
    with pytest.raises(InputError, match="not over graphs"):
        func.vmap(lambda edges: conv(x, edges))(torch.randint(N, (2, 2, N)))


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("trace", [torch.jit.trace, lambda f, args: make_fx(f)(*args)])
def test_a_trace_is_refused_even_after_a_pass_on_the_same_graph(case, trace):
    layer, x, edges = case
    layer(x, edges)
    with pytest.raises((InputError, RuntimeError), match=r"as constants|out of a tracing tensor"):
        trace(layer, (x, edges))


def test_compiled_code_samples_the_same_nodes_in_a_second_graph_too(case):
    layer, x, edges = case
    torch.compiler.reset()
    compiled = torch.compile(layer, backend="eager")
    for graph in edges, edges.roll(1, 0):
        assert_close(compiled(x, graph), layer(x, graph))


@pytest.mark.parametrize("drop", [dropout, relu_dropout])
def test_dropout_draws_anew_under_vmap_and_passes_tangents(drop):
    x = torch.ones(2, 4096)
    first, second = func.vmap(lambda x: drop(x, 0.5, True), randomness="different")(x)
    assert not torch.equal(first, second)
    with forward_ad.dual_level():
        assert_close(*forward_ad.unpack_dual(drop(forward_ad.make_dual(x, x), 0.5, True)))
    with pytest.raises(InputError, match="constants"):
        make_fx(lambda x: drop(x, 0.5, True))(x)
