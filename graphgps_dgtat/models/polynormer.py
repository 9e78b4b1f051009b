"""Polynormer (Deng et al., 2024, "Polynomial-Expressive Graph Transformer in Linear Time")."""

import torch
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.nn.attention import PolynormerAttention

from graphgps_dgtat.models.gat import StaticAttention
from graphgps_dgtat.nn.dropout import Dropout
from graphgps_dgtat.nn.features import FeatureLinear
from graphgps_dgtat.ops.graph.neighbors import Neighbors, neighbors_of


class _LocalLayer(nn.Module):
    def __init__(self, dim: int, heads: int, dropout: float, beta: float) -> None:
        super().__init__()
        self.attention = StaticAttention(nn.Linear(dim, dim, bias=False), dim, heads)
        self.root, self.gate = nn.Linear(dim, dim), nn.Linear(dim, dim)
        self.dropout, self.norm = Dropout(dropout), nn.LayerNorm(dim)
        self.beta = nn.Parameter(torch.full((dim,), beta))

    def forward(self, x: Tensor, neighbors: Neighbors) -> Tensor:
        h = self.dropout((self.attention(x, neighbors, None)[0] + self.root(x)).relu())
        return (1 - self.beta) * self.norm(self.gate(x).relu() * h) + self.beta * h


class Polynormer(nn.Module):
    """Gated GAT layers, whose summed outputs go through PyG's ``PolynormerAttention``.

    A local layer computes, with a learned β for each channel::

        h  = ReLU(GAT(x) + W x)
        x' = (1 − β) LayerNorm(ReLU(W_H x) ⊙ h) + β h

    For the first ``local_steps`` training passes the global layers are skipped, and a head of its
    own reads the sum. The count is saved with the weights, so they are read as they were trained.

    Shapes, for one graph:
        x [N, dim_in], dense or sparse CSR; edge_index [2, E] -> [N, dim_out]
    """

    steps: Tensor

    def __init__(
        self,
        dim_in: int,
        dim_out: int,
        *,
        dim: int,
        layers: int,
        global_layers: int,
        heads: int,
        dropout: float,
        input_dropout: float,
        beta: float,
        local_steps: int = 0,
    ) -> None:
        super().__init__()
        self.encoder = FeatureLinear(dim_in, dim, dropout=input_dropout)
        self.dropout, self.norm = Dropout(dropout), nn.LayerNorm(dim)
        self.local_layers = nn.ModuleList(
            _LocalLayer(dim, heads, dropout, beta) for _ in range(layers)
        )
        self.global_layers = nn.Sequential(
            *(
                PolynormerAttention(dim, heads, dim // heads, beta, qkv_bias=True, dropout=dropout)
                for _ in range(global_layers)
            )
        )
        self.head = nn.Linear(dim, dim_out)
        self.local_steps = local_steps
        self.local_head = nn.Linear(dim, dim_out) if local_steps else None
        self.register_buffer("steps", torch.tensor(0))

    def forward(self, data: Data) -> Tensor:
        self.steps += self.training
        neighbors = neighbors_of(data, symmetric=False)
        x = self.dropout(self.encoder(data.x))
        total = torch.zeros_like(x)
        for layer in self.local_layers:
            x = layer(x, neighbors)
            total = total + x
        if self.local_head is not None and self.steps <= self.local_steps:
            return self.local_head(total)
        return self.head(self.global_layers(self.norm(total)[None])[0])
