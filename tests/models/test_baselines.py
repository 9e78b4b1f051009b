"""Each baseline against its plain dense formula."""

import math

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch_geometric.data import Batch, Data

from graphgps_dgtat.encodings.paths import AddShortestPaths
from graphgps_dgtat.models.gat import GAT
from graphgps_dgtat.models.gcn import GCN, MLP
from graphgps_dgtat.models.gcnii import GCNII
from graphgps_dgtat.models.graphormer import Graphormer, PathBias
from graphgps_dgtat.models.gt import GT
from graphgps_dgtat.models.message_passing import NetworkShape
from graphgps_dgtat.models.nagphormer import NAGphormer
from graphgps_dgtat.nn.block import BlockOptions
from graphgps_dgtat.nn.prenorm import TransformerShape

N, DIM, HEADS = 9, 8, 2
SHAPE = TransformerShape(layers=2, dim=DIM, heads=HEADS, dim_feed_forward=12)
with_edges = pytest.mark.parametrize("edges", [False, True])


def graph(n=N):
    """Directed, with a self-loop on the first node; the last node is alone."""
    links = torch.rand(n, n) < 0.3
    links[0, 0], links[-1], links[:, -1] = True, False, False
    index = links.nonzero().T
    return Data(
        x=torch.randn(n, 5).relu(),
        edge_index=index,
        edge_attr=torch.randn(index.size(1), 3),
        lap_vectors=torch.randn(n, 2),
    )


def adjacency(data, loops=True):
    """Row i holds the nodes that send to i."""
    a = torch.zeros(N, N)
    a[data.edge_index[1], data.edge_index[0]] = 1
    return a.fill_diagonal_(loops)


def normalized(a):
    root = a.sum(1).clamp(min=1).sqrt()
    return a / root / root[:, None]


def edge_table(model, data):
    table = torch.zeros(N, N, DIM)
    table[data.edge_index[1], data.edge_index[0]] = model.edge_encoder(data.edge_attr)
    return table * (1 - torch.eye(N))[..., None]


def attend(scores, allowed, values):
    """scores [n, n, heads], allowed [n, n], values [n, dim]"""
    weights = scores.masked_fill(allowed[..., None] == 0, -1e9).softmax(1) * allowed[..., None]
    return torch.einsum("ijh,jhc->ihc", weights, split(values)).flatten(1)


def split(x):
    return x.unflatten(-1, (HEADS, -1))


def transformer(model, x, bias=0):
    for block in model.blocks:
        q, k, v = block.qkv(block.attention_norm(x)).chunk(3, dim=1)
        scores = split(q[:, None] * k).sum(3) / math.sqrt(DIM / HEADS) + bias
        x = x + block.merge(attend(scores, torch.ones(len(x), len(x)), v))
        x = x + block.contract(F.gelu(block.expand(block.feed_forward_norm(x))))
    return model.norm(x)


def skeleton(pooling=None, **options):
    block = BlockOptions(**options)
    return nn.Linear(5, DIM), NetworkShape(
        layers=2, dim=DIM, dim_out=3, block=block, pooling=pooling
    )


def randomized(model):
    for weight in model.parameters():
        nn.init.normal_(weight, std=0.6)
    return model.eval()


def agree(model, data, expected):
    """In outputs and in gradients; and no parameter may be idle."""
    weights, probe = list(model.parameters()), torch.randn_like(expected)
    results = [(out, torch.autograd.grad(out, weights, probe)) for out in (model(data), expected)]
    torch.testing.assert_close(*results, atol=2e-4, rtol=1e-3)


def test_mlp():
    model, data = MLP(*skeleton()), graph()
    x = model.encoder(data.x).relu()
    for layer in model.messages:
        x = x + layer.values(x).relu()
    agree(model, data, model.head(x))


@pytest.mark.parametrize("loops", [False, True])
@pytest.mark.parametrize("scaling", ["mean", "symmetric"])
def test_gcn(loops, scaling):
    model, data = GCN(*skeleton(self_loops=loops, scaling=scaling, residual="none")), graph()
    a = adjacency(data, loops)
    a = normalized(a) if scaling == "symmetric" else a / a.sum(1, keepdim=True).clamp(min=1)
    x = model.encoder(data.x).relu()
    for layer in model.messages:
        x = (a @ layer.values(x)).relu()
    agree(model, data, model.head(x))


@pytest.mark.filterwarnings("ignore:Sparse CSR")
@pytest.mark.parametrize("sparse", [False, True])
def test_gcnii(sparse):
    model, data = GCNII(5, 3, dim=DIM, layers=4, alpha=0.2, theta=1.5, dropout=0.5).eval(), graph()
    x = first = model.stem(data.x).relu()
    for depth, weight in enumerate(model.weights, 1):
        s, beta = 0.8 * normalized(adjacency(data)) @ x + 0.2 * first, math.log(1.5 / depth + 1)
        x = ((1 - beta) * s + beta * s @ weight).relu()
    data.x = data.x.to_sparse_csr() if sparse else data.x
    agree(model, data, model.head(x))


@with_edges
@pytest.mark.parametrize("v2", [False, True])
@pytest.mark.parametrize("scaling", ["mean", "symmetric"])
def test_gat(v2, edges, scaling):
    parts = skeleton(residual="none", act="elu", scaling=scaling)
    model = GAT(*parts, heads=HEADS, v2=v2, edge_encoder=nn.Linear(3, DIM) if edges else None)
    model, data = randomized(model), graph()
    a = adjacency(data)
    factors = a if scaling == "mean" else normalized(a) * a.sum(1, keepdim=True)
    x = F.elu(model.encoder(data.x))
    for layer in model.messages:
        v, e = layer.values(x), layer.edge_map(edge_table(model, data)) if edges else 0
        if v2:
            hidden = F.leaky_relu(layer.target_map(x)[:, None] + v + e, 0.2)
            scores = (split(hidden) * layer.score).sum(3)
        else:
            own, other = ((split(v) * vector).sum(2) for vector in (layer.target, layer.source))
            scores = F.leaky_relu(own[:, None] + other + e, 0.2)
        x = F.elu(attend(scores, factors, v))
    agree(model, data, model.head(x))


@with_edges
def test_gt(edges):
    parts = skeleton(self_loops=False, norm="layer", feed_forward=True)
    model = GT(
        *parts, heads=HEADS, eigenvectors=2, edge_encoder=nn.Linear(3, DIM) if edges else None
    )
    model, data = randomized(model), graph()

    def finish(block, h):
        return block.last_norm(block.norm(h) + block.feed_forward(block.norm(h)))

    x = model.encoder(data.x) + model.positions(data.lap_vectors)
    e, largest = edge_table(model, data) if edges else None, 0
    for layer, block in zip(model.messages, model.blocks, strict=True):
        z = layer.queries(x)[:, None] * layer.keys(x) / math.sqrt(DIM / HEADS)
        z = z * layer.edge_map(e) if edges else z
        scores, a = split(z).sum(3), adjacency(data, loops=False)
        largest = max(largest, scores[a > 0].abs().max())
        x = finish(block, x + layer.merge(attend(scores.clamp(-5, 5), a, layer.values(x))))
        if layer.edge_update:
            e = finish(layer.edge_update.block, e + layer.edge_update.merge(z))
    assert largest > 5  # so the clamp took part
    agree(model, data, model.head(x))


def graphormer(level, edges):
    encoders = {
        "encoder": nn.Linear(5, DIM),
        "edge_encoder": nn.Linear(3, HEADS) if edges else None,
    }
    model = Graphormer(dim_out=3, shape=SHAPE, level=level, distances=3, degrees=3, **encoders)
    return randomized(model)


@with_edges
@pytest.mark.parametrize("level", ["node", "graph"])
def test_graphormer(level, edges):
    """On a tree, where shortest paths are unique: 0 - 1 - 2 - 3 - 4 with 1 -> 5; 6 is alone."""
    links = [(0, 1), (1, 0), (1, 2), (2, 1), (2, 3), (3, 2), (3, 4), (4, 3), (1, 5)]
    data = Data(x=torch.randn(7, 5), edge_index=torch.tensor(links).T, edge_attr=torch.randn(9, 3))
    paths = {(i, i): [] for i in range(7)}
    for _ in range(7):
        for (i, j), path in list(paths.items()):
            for edge, (u, v) in enumerate(links):
                if u == j:
                    paths.setdefault((i, v), [edge, *path])
    model = graphormer(level, edges)
    table = model.bias.by_distance.T
    bias = table[3].repeat(7, 7, 1)
    for (i, j), path in paths.items():
        bias[i, j] = table[min(len(path), 2)]
        if edges and path:
            terms = model.bias.by_edge(model.edge_encoder(data.edge_attr)).view(9, 3, HEADS)
            bias[i, j] += torch.stack([terms[e, n] for n, e in enumerate(path[:3])]).mean(0)
    out, into = torch.tensor([[1, 2, 2, 2, 1, 0, 0], [1, 2, 2, 2, 1, 1, 0]])  # node 1's is capped
    x = model.encoder(data.x) + model.out_degree(out) + model.in_degree(into)
    if level == "graph":
        x, inner, bias = torch.cat([model.graph_token, x]), bias, table[4].repeat(8, 8, 1)
        bias[1:, 1:] = inner
    x = transformer(model, x, bias)
    agree(model, AddShortestPaths(3, edges)(data), model.head(x[:1] if level == "graph" else x))


def test_graphormers_edge_bias_is_the_mean_over_all_shortest_paths():
    """A 3 x 3 grid, whose corners are too far apart for the table, and a node that is alone."""
    pairs = ((i, j) for i in range(9) for j in range(9))
    links = [(i, j) for i, j in pairs if abs(i % 3 - j % 3) + abs(i // 3 - j // 3) == 1]
    data = AddShortestPaths(4)(Data(edge_index=torch.tensor(links).T, num_nodes=10))
    hops, features, bias = data.path_hops.view(10, 10), torch.randn(24, 3), PathBias(2, 4, 3, False)
    scores = bias.by_edge(features).view(24, 4, 2)

    def total(i, j):
        left = int(hops[i, j]) - 1
        nearer = [(e, u) for e, (at, u) in enumerate(links) if at == i and hops[u, j] == left]
        return sum((scores[e, left] + total(u, j)) / len(nearer) for e, u in nearer)

    rows = [
        bias.by_distance[:, int(hops[i, j])] + total(i, j) / hops[i, j].clamp(min=1)
        for i in range(10)
        for j in range(10)
    ]
    found = bias(data.path_hops, None, data.edge_index, features, torch.zeros(10).long())
    agreeing = [found[0].flatten(1).T, torch.stack(rows)]
    torch.testing.assert_close(*agreeing)
    gradients = [torch.autograd.grad(b.square().sum(), bias.by_edge.weight) for b in agreeing]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("level", ["node", "graph"])
def test_graphormers_slope_lowers_the_start_of_each_hop_after_the_first(level):
    def table(slope):
        torch.manual_seed(0)
        options = {"level": level, "distances": 4, "distance_slope": slope}
        return Graphormer(nn.Linear(5, DIM), 3, SHAPE, **options).bias.by_distance

    # No hop to three hops, no path, and the graph token.
    lower = torch.tensor([0.0, 0, 2, 4, 6, 0][: 6 if level == "graph" else 5])
    torch.testing.assert_close(table(0) - table(2), lower.expand(HEADS, -1))


@pytest.mark.parametrize("hop_readout", [True, False])
def test_nagphormer(hop_readout):
    model = randomized(NAGphormer(5, 3, SHAPE, hops=3, eigenvectors=2, hop_readout=hop_readout))
    data = graph()
    x, a = torch.cat([data.x, data.lap_vectors], dim=1), normalized(adjacency(data))
    weight = torch.cat([model.features.weight, model.positions.weight], dim=1)
    rows = []
    for tokens in torch.stack([a.matrix_power(k) @ x for k in range(4)], dim=1):
        z = transformer(model, F.linear(tokens, weight, model.bias))
        read = z[0]
        if hop_readout:
            scores = z[0].sum() + model.hop_score(z[1:])  # a term in z_0 changes nothing
            read = read + (scores.softmax(0) * z[1:]).sum(0)
        rows.append(model.head(read))
    agree(model, data, torch.stack(rows))

    data.dgtat_rows = torch.tensor([7, 2])
    torch.testing.assert_close(model(data)[[7, 2]], torch.stack(rows)[[7, 2]], atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "build",
    [
        lambda: GCN(*skeleton("add", readout="gated")),
        lambda: GAT(*skeleton("max"), heads=HEADS, v2=True, edge_encoder=nn.Linear(3, DIM)),
        lambda: GT(*skeleton("mean"), heads=HEADS, eigenvectors=2, edge_encoder=nn.Linear(3, DIM)),
        lambda: graphormer("graph", edges=True),
        lambda: graphormer("node", edges=True),
    ],
)
@pytest.mark.parametrize("one_path", [False, True])
def test_a_graph_does_not_depend_on_its_batch(build, one_path):
    model = randomized(build())
    graphs = [AddShortestPaths(3, edges=one_path)(graph(n)) for n in (4, 1, 12, 7, 1)]
    alone = torch.cat([model(data) for data in graphs])
    assert alone.unique(dim=0).size(0) > 2
    torch.testing.assert_close(model(Batch.from_data_list(graphs)), alone, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("node", [-1, N])
def test_an_edge_to_nowhere_never_reaches_a_kernel(node):
    data = graph()
    data.edge_index[0, 1] = node
    with pytest.raises(ValueError, match="outside 0 … 8"):
        GCN(*skeleton())(data)
