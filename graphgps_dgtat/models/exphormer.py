"""Exphormer (Shirzad et al., 2023, "Sparse Transformers for Graphs")."""

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.nn.dropout import Dropout
from graphgps_dgtat.nn.features import FeatureLinear
from graphgps_dgtat.ops.attention.aggregate import aggregate, normalize
from graphgps_dgtat.ops.graph.neighbors import Neighbors, neighbors_of
from graphgps_dgtat.ops.pairs import Pairs

_CLAMP = 5.0


def expander_edges(num_nodes: int, cycles: int) -> Tensor:
    """Random Hamiltonian cycles, in both directions: [2, 2 · cycles · N].

    The draw is fixed for each N, so that a saved model meets the graph that it was trained on.
    """
    generator = torch.Generator().manual_seed(0)
    tours = torch.stack([torch.randperm(num_nodes, generator=generator) for _ in range(cycles)])
    edges = torch.stack([tours.flatten(), tours.roll(1, 1).flatten()])
    return torch.cat([edges, edges.flip(0)], dim=1)


class _Layer(nn.Module):
    def __init__(self, dim: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, Dropout(dropout)
        self.convolution = nn.Linear(dim, dim)
        self.queries, self.keys, self.values, self.edge_map = (
            nn.Linear(dim, dim, bias=False) for _ in range(4)
        )
        self.feed_forward = nn.Sequential(
            nn.Linear(dim, 2 * dim), nn.ReLU(), self.dropout, nn.Linear(2 * dim, dim), self.dropout
        )
        self.local_norm, self.global_norm, self.norm = (nn.BatchNorm1d(dim) for _ in range(3))

    def forward(
        self, x: Tensor, neighbors: Neighbors, pairs: Pairs, kind: Tensor, kinds: Tensor
    ) -> Tensor:
        """``kind`` [P] names each pair's row of ``kinds`` [2, dim]."""
        keys = (self.edge_map(kinds)[:, None] * self.keys(x)).flatten(0, 1)  # [2 N, dim]
        products = keys.index_select(0, kind * len(x) + pairs.source)
        products = products * self.queries(x).index_select(0, pairs.target)
        scores = products.unflatten(1, (self.heads, -1)).sum(2) * (self.heads / x.size(1)) ** 0.5
        weights = normalize(scores.clamp(-_CLAMP, _CLAMP), pairs.target, len(x), "softmax")
        attended = aggregate(weights, self.values(x), pairs, len(x))
        h = self.local_norm(x + self.dropout(neighbors.propagate(self.convolution(x))))
        h = h + self.global_norm(x + self.dropout(attended))
        return self.norm(h + self.feed_forward(h))


class Exphormer(nn.Module):
    """GPS's layer with a GCN, and with attention over the edges and those of an expander graph.

    For heads of width h, with a learned e for each of the two kinds of edge::

        a_ij = clamp(Σ W_Q x_i ⊙ W_K x_j ⊙ W_E e_ij / √h, ±5)

    Shapes, for one graph:
        x [N, dim_in], dense or sparse CSR; edge_index [2, E] -> [N, dim_out]
    """

    def __init__(
        self,
        dim_in: int,
        dim_out: int,
        *,
        dim: int,
        layers: int,
        heads: int,
        dropout: float,
        cycles: int,
    ) -> None:
        super().__init__()
        self.cycles = cycles
        self.encoder, self.head = FeatureLinear(dim_in, dim), nn.Linear(dim, dim_out)
        self.kinds = nn.Parameter(torch.randn(2, dim))
        self.layers = nn.ModuleList(_Layer(dim, heads, dropout) for _ in range(layers))

    def forward(self, data: Data) -> Tensor:
        neighbors = neighbors_of(data)
        near = torch.stack(list(neighbors.pairs))
        index = torch.cat([near, expander_edges(data.num_nodes, self.cycles).to(near)], dim=1)
        kind = (torch.arange(index.size(1), device=index.device) >= near.size(1)).long()
        x = self.encoder(data.x)
        for layer in self.layers:
            x = layer(x, neighbors, Pairs(*index), kind, self.kinds)
        return self.head(x)
