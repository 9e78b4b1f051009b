"""Equations 1 to 9, dense and loop by loop, against the network, in float64."""

import math

import numpy as np
import pytest
import torch
from scipy.sparse.csgraph import shortest_path
from torch.nn.functional import leaky_relu, softplus
from torch_geometric.data import Data

from graphgps_dgtat.encodings.dgtat import AddDGTATEncodings
from graphgps_dgtat.models.dgtat import DGTAT
from graphgps_dgtat.nn.block import BlockOptions
from graphgps_dgtat.nn.dgtat.options import AttentionOptions
from graphgps_dgtat.nn.dgtat.terms import ScoreTerm
from graphgps_dgtat.ops.pairs import plain_torch
from graphgps_dgtat.ops.topk.samplers import auto

N, K, DIM, HEADS, WIDTH = 9, 3, 6, 2, 4


def rho(z):
    return z / (z**2 + 1e-4) ** 0.25


def linear(module, *parts):
    out = module.weight @ torch.cat(parts)
    return out if module.bias is None else out + module.bias


def of_pair(module, first, second):
    """W [first ‖ second], for a module that stores W's two halves one above the other."""
    weight = torch.cat(module.weight.chunk(2), dim=1)
    return weight @ torch.cat([first, second]) + sum(module.bias.chunk(2))


def weighted_sum(weights, values):
    return sum(
        (w[:, None] * v.view(HEADS, -1)).flatten() for w, v in zip(weights, values, strict=True)
    )


def encodings(data):
    """Equation 1, and the Jaccard vectors of appendix D."""
    adjacency = np.zeros((N, N))
    adjacency[tuple(data.edge_index)] = 1
    adjacency = np.maximum(adjacency, adjacency.T)
    step = adjacency / adjacency.sum(1, keepdims=True).clip(min=1)
    walks = torch.tensor(np.stack([np.linalg.matrix_power(step, t) for t in range(K)], axis=2))
    hops = torch.tensor(shortest_path(adjacency))
    return walks, hops, torch.where(hops < K, (-(hops**2) / 2).exp(), 0)


def top_with_ties(affinity):
    """The nodes that fewer than K others beat, unless they and their equals pass 2K."""
    scores = torch.tensor(list(affinity.values()), dtype=torch.float64)
    ranks = {j: ((scores > a).sum(), (scores >= a).sum()) for j, a in affinity.items()}
    return [j for j, (above, through) in ranks.items() if above < K and through <= 2 * K]


class Product(ScoreTerm):
    def __init__(self, dim, heads):
        super().__init__(dim, heads)
        self.weight = torch.nn.Parameter(torch.ones(heads))

    def per_pair(self, nodes, pairs):
        return self.weight * (nodes[pairs.source] * nodes[pairs.target]).sum(1, keepdim=True).tanh()


def reference_layer(m, x, s, p, e, z, hops):
    """One ``TripleAttention`` m. The dict e holds an encoding for each edge j -> i, by (i, j)."""
    options, alpha, beta = m.options, softplus(m.affinity.raw_alpha), softplus(m.affinity.raw_beta)

    by_id = options.sampler is auto

    def structural(i, j):  # (2)
        score = m.affinity.structure
        if options.structure_score == "distance":
            return -(10 * score.metric.weight @ (s[i] - s[j])).abs().sum()
        return score.weight @ leaky_relu(of_pair(score.hidden, s[i], s[j]), 0.2)

    def prior(i, j):  # with (3)
        jaccard = torch.minimum(p[i], p[j]).sum() / torch.maximum(p[i], p[j]).sum().clamp(min=1e-12)
        return alpha * structural(i, j) + beta * jaccard

    def attribute(first, second):
        return rho(m.far_score @ leaky_relu(of_pair(m.attribute, first, second), 0.2))

    virtual = []
    for v in range(K):  # (9)
        g, own = m.virtual, z[v] + m.virtual.start[v]
        scores = [
            rho(g.score @ leaky_relu(linear(g.query, own) + linear(g.key, x[j]), 0.2))
            + linear(g.link, s[j]).view(K, HEADS)[v]
            for j in range(N)
        ]
        pooled = weighted_sum(torch.stack(scores).softmax(0), x)
        virtual.append(own + linear(g.out, linear(g.hidden, pooled).relu()))

    out, new_e, new_p = [], {}, []
    for i in range(N):
        scores = {}
        for j in (j for j in range(N) if (i, j) in e):
            product = of_pair(m.attribute, x[i], x[j]) * linear(m.edge.gain, e[i, j])
            shift = structural(i, j) * linear(m.edge.shift, e[i, j])
            new_e[i, j] = (rho(product) + shift).relu()  # (4)
            scores[j] = prior(i, j) + linear(m.edge.score, new_e[i, j])  # (5)
        others = [j % N for j in range(i + 1, i + N) if hops[i, j % N] > 1]
        near, affinity = len(scores), {j: round(prior(i, j).item(), 12) for j in others}
        for j in (
            sorted(others, key=lambda j: -affinity[j])[:K] if by_id else top_with_ties(affinity)
        ):
            scores[j] = prior(i, j) + attribute(x[i], x[j]) + m.sampled_offset  # (6)
        for term in m.terms:
            scores = {j: a + term.weight * (x[i] @ x[j]).tanh() for j, a in scores.items()}
        links = linear(m.link, s[i]).view(K, HEADS) + m.virtual_offset
        a = torch.stack(
            [*scores.values(), *(attribute(x[i], virtual[v]) + links[v] for v in range(K))]
        )
        mass = a.exp() if options.normalization == "softmax" else softplus(a)
        values = [linear(m.value, sender) for sender in [*(x[j] for j in scores), *virtual]]
        a = mass / mass.sum(0)
        if options.gated:  # an offset cancels within its kind
            gates = 1, m.sampled_offset.sigmoid(), m.virtual_offset.sigmoid()
            kinds = mass.tensor_split([near, len(scores)])
            a = torch.cat([g * kind / kind.sum(0) for g, kind in zip(gates, kinds, strict=True)])
            values[near:-K] = [linear(m.sampled_value, x[j]) for j in list(scores)[near:]]
        out.append(weighted_sum(a, values))  # (7)
        if options.edge_values:
            edges = [new_e[i, j] for j in scores if (i, j) in e]
            out[i] = out[i] + linear(m.edge_value, weighted_sum(a[: len(edges)], edges))
        if m.position_update is not None:  # (8)
            row = torch.zeros(N).double().index_put((torch.tensor([*scores]),), a[:-K].mean(1))
            w = m.position_update.weight
            if options.position_update == "full":
                change = w @ row
            else:
                change = torch.where(hops[i] < K, w[hops[i].clamp(max=K - 1).long()] * row, 0)
            new_p.append((p[i] + rho(change)).relu())
    if m.structure_update is not None:
        s = [s_i + linear(m.structure_update, s_i) for s_i in s]
    return out, s, new_p or p, new_e, virtual


def reference(model, data):
    walks, hops, p = encodings(data)
    if model.layers[0].attention.options.walk_roots:
        walks = 4 * torch.stack([walks[..., 0], walks[..., 1], walks[..., 2].sqrt()], dim=2)
    e = {(i, i): torch.cat([torch.zeros(2), walks[i, i]]) for i in range(N)}
    for (j, i), features in zip(data.edge_index.T.tolist(), data.edge_attr, strict=True):
        e[i, j] = torch.cat([features, walks[i, j]])
    s, z = [walks[i, i] for i in range(N)], torch.zeros(K, DIM).double()
    stem = torch.cat([model.stem.features.weight, model.stem.laplacian.weight], dim=1)
    x = torch.cat([data.x, data.dgtat_lap], dim=1) @ stem.T + model.stem.features.bias
    for layer in model.layers:
        x, s, p, e, z = reference_layer(layer.attention, x, s, p, e, z, hops)
    return torch.stack([linear(model.head, row) for row in x])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sampler": auto},
        {"channels": "gated"},
        {"terms": (Product,)},
        {"normalization": "linear", "structure_score": "distance"},
        {"position_update": "full"},
        {"edge_values": True},
        {"walk_roots": True},
    ],
    ids=str,
)
def test_network_equals_the_dense_equations(options):
    # Degrees are powers of two, so that the float32 encodings are exact. 0 -> 1 has no reverse.
    pairs = [(1, 2), (2, 3), (2, 4), (2, 5), (4, 5), (6, 7)]
    edges = torch.tensor([(0, 1), *pairs, *((j, i) for i, j in pairs)]).T
    data = Data(torch.randn(N, 5).double(), edges, torch.randn(edges.size(1), 2).double())
    data = AddDGTATEncodings(K)(data)
    model = DGTAT(
        *(5, DIM, 3, 2, K),
        attention=AttentionOptions(heads=HEADS, width=WIDTH, **options),
        block=BlockOptions(residual="none", act="none"),
        edge_features=2,
        num_nodes=N,
    ).double()
    weights = list(model.parameters())
    for weight in weights:
        weight.data += torch.randn_like(weight) / math.sqrt(weight.numel()) / 2

    direction = torch.randn(N, 2).double()
    expected = reference(model, data)
    wanted = torch.autograd.grad(expected, weights, direction)
    fused = model(data)
    with plain_torch():
        plain = model(data)
    for out in (fused, plain):
        torch.testing.assert_close(out, expected, rtol=1e-9, atol=1e-10)
        gradients = torch.autograd.grad(out, weights, direction)
        torch.testing.assert_close(gradients, wanted, rtol=1e-7, atol=1e-9)
