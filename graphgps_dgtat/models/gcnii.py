"""GCNII (Chen et al., 2020, "Simple and Deep Graph Convolutional Networks")."""

import math
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.nn.features import FeatureLinear
from graphgps_dgtat.ops.dropout import dropout, relu_dropout
from graphgps_dgtat.ops.graph.neighbors import neighbors_of


class GCNII(nn.Module):
    """Deep convolution that re-injects its first embedding H⁰ = ReLU(Linear(X)). At layer l:

        S = (1 − α) Â H + α H⁰,    H ← ReLU(S ((1 − β) I + β W)),    β = ln(θ / l + 1)

    Dropout precedes every layer. ``theta`` is the paper's λ.

    Shapes:
        x [N, dim_in], dense or sparse CSR; edge_index [2, E] -> [N, dim_out]
    """

    roles: ClassVar[dict[str, str]] = {"weights": "propagation"}
    betas: Tensor

    def __init__(
        self,
        dim_in: int,
        dim_out: int,
        *,
        dim: int,
        layers: int,
        alpha: float,
        theta: float,
        dropout: float,
    ) -> None:
        super().__init__()
        self.alpha, self.dropout = alpha, dropout
        self.stem = FeatureLinear(dim_in, dim, dropout=dropout)
        self.weights = nn.Parameter(torch.empty(layers, dim, dim).uniform_(-1, 1) / math.sqrt(dim))
        self.head = nn.Linear(dim, dim_out)
        betas = torch.log1p(theta / torch.arange(1, layers + 1)).view(-1, 1, 1)
        self.register_buffer("betas", betas, persistent=False)

    def forward(self, data: Data) -> Tensor:
        neighbors = neighbors_of(data)
        first = self.stem(data.x).relu()
        state, injected = dropout(first, self.dropout, self.training), self.alpha * first
        identity = torch.eye(first.shape[1], dtype=self.weights.dtype, device=first.device)
        for weight in identity.lerp(self.weights, self.betas):
            support = injected.add(neighbors.propagate(state), alpha=1 - self.alpha)
            state = relu_dropout(support @ weight, self.dropout, self.training)
        return self.head(state)
