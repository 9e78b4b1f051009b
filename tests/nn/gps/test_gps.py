"""GPS's and GRIT's layers against their equations, written out with dense matrices."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from graphgps_dgtat.models.grit import GRITLayer, GRITOptions
from graphgps_dgtat.nn.gps.branches import BranchOptions, SelfAttention
from graphgps_dgtat.nn.gps.gated_gcn import GatedGCN
from graphgps_dgtat.nn.gps.layer import GPSLayer
from graphgps_dgtat.nn.gps.layout import Layout
from graphgps_dgtat.nn.posenc import LaplacianEncoder
from graphgps_dgtat.ops.attention.padding import Padding
from graphgps_dgtat.ops.graph.relative_walks import relative_walks

EDGES = torch.tensor([[0, 1, 2, 2, 3, 3], [1, 2, 0, 1, 3, 1]])


def batch_norm(x):
    return (x - x.mean(0)) / (x.var(0, correction=0) + 1e-5).sqrt()


@pytest.mark.parametrize("rate", [0.0, 1e-12], ids=["fused", "written out for dropout"])
def test_self_attention_is_torchs_within_each_graph(rate):
    ours, theirs = SelfAttention(8, 2, rate), nn.MultiheadAttention(8, 2)
    nn.init.normal_(theirs.in_proj_bias)
    ours.load_state_dict(theirs.state_dict())
    x, batch = torch.randn(7, 8), torch.tensor([0, 0, 1, 1, 1, 1, 2])
    wanted = torch.cat([theirs(part, part, part)[0] for part in x.split([2, 4, 1])])
    torch.testing.assert_close(ours(x, Padding.of(batch, 7)), wanted)


def test_attention_dropout_keeps_the_mean():
    attention, x, padding = SelfAttention(4, 1, 0.5), torch.randn(50, 4), Padding.of(None, 50)
    draws = torch.stack([attention(x, padding) for _ in range(200)])
    assert draws.std(0).min() > 0.001
    torch.testing.assert_close(draws.mean(0), attention.eval()(x, padding), atol=0.03, rtol=0)


def test_gated_gcn():
    layer, x, e = GatedGCN(6), torch.randn(4, 6), torch.randn(6, 6)
    t = layer.D(x)[EDGES[1]] + layer.E(x)[EDGES[0]] + layer.C(e)
    into = F.one_hot(EDGES[1], 4).T.float()
    mean = into @ (t.sigmoid() * layer.B(x)[EDGES[0]]) / (into @ t.sigmoid() + 1e-6)
    wanted = x + batch_norm(layer.A(x) + mean).relu(), e + batch_norm(t).relu()
    torch.testing.assert_close(layer(x, EDGES, e), wanted)


def test_gps_layer_adds_two_normalised_branches():
    layer = GPSLayer("GINE", "Transformer", BranchOptions(8, 2))
    x, e, layout = torch.randn(4, 8), torch.randn(6, 8), Layout.of(EDGES, None, 4)
    local = layer.local_model.nn(x.index_add(0, EDGES[1], (x[EDGES[0]] + e).relu()))
    h = batch_norm(x + local) + batch_norm(x + layer.self_attn(x, layout.padding))
    wanted = batch_norm(h + layer.ff_linear2(layer.ff_linear1(h).relu()))
    torch.testing.assert_close(layer(x, e, layout), (wanted, e))


@pytest.mark.parametrize(("name", "act"), [("relu", F.relu), ("gelu", F.gelu)])
def test_grit_layer(name, act):
    layer = GRITLayer(GRITOptions(dim=6, heads=2, clamp=0.8, attn_act=name))
    x, e, log_degree = torch.randn(4, 6), torch.randn(16, 6), torch.rand(4, 1)
    attention = layer.attention
    q, k, v = (linear(x).view(4, 2, 3) for linear in (attention.Q, attention.K, attention.V))
    w, b = attention.E(e).view(4, 4, 2, 6).chunk(2, dim=-1)
    z = (q[:, None] + k[None]) * w
    s = act(z.sign() * z.abs().sqrt() + b)
    a = torch.einsum("ijhc,ch->ijh", s, attention.Aw[..., 0]).clamp(-0.8, 0.8).softmax(1)
    o = torch.einsum("ijh,jhc->ihc", a, v) + torch.einsum(
        "ijh,ijhc,chd->ihd", a, s, attention.VeRow
    )
    t1, t2 = layer.deg_coef[0].T
    h = batch_norm(x + layer.O_h(o.flatten(1) * (t1 + log_degree * t2)))
    wanted = (
        batch_norm(h + layer.FFN_h_layer2(layer.FFN_h_layer1(h).relu())),
        batch_norm(e + layer.O_e(s.reshape(16, 6))),
    )
    got = layer(x, e, relative_walks(EDGES, None, 4, 2), log_degree)
    torch.testing.assert_close(got, wanted, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("heads", [None, 2])
def test_laplacian_encoder_ignores_padding_and_flips_signs_only_in_training(heads):
    encoder = LaplacianEncoder(3, 8, layers=2, heads=heads).eval()
    vectors, values = torch.randn(5, 3), torch.rand(5, 3)
    fields = {"gps_eigenvectors": vectors, "gps_frequencies": values}
    padded = {
        "gps_eigenvectors": F.pad(vectors, (0, 2)),
        "gps_frequencies": F.pad(values, (0, 2), value=-1),
    }
    torch.testing.assert_close(encoder.encode(padded), encoder.encode(fields))
    encoder.training = True  # the encoder alone: the Transformer's dropout stays off
    assert 1 < len({encoder.encode(fields).sum().item() for _ in range(40)}) <= 2**3
