"""EquivStableLapPE (Wang et al., 2022): distances between eigenvector rows gate the messages."""

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.nn.posenc import GraphEncoder


class EquivStableEncoder(GraphEncoder):
    """Leaves x as it is. Its work is ``distances``, which reads the fields of ``AddLapPE``."""

    def __init__(self, frequencies: int, dim: int, *, batch_norm: bool = False) -> None:
        super().__init__()
        self.raw_norm = nn.BatchNorm1d(frequencies) if batch_norm else nn.Identity()
        self.linear_encoder_eigenvec = nn.Linear(frequencies, dim)

    def forward(self, x: Tensor, data: Data) -> Tensor:
        return x

    def distances(self, data: Data) -> Tensor:
        """|p_i - p_j|² for each edge, ``[E, 1]``, with p a linear map of the eigenvector rows."""
        positions = self.linear_encoder_eigenvec(self.raw_norm(data.gps_eigenvectors))
        return edge_distances(positions, data.edge_index)


def edge_distances(positions: Tensor, edge_index: Tensor) -> Tensor:
    """``[N, dim] -> [E, 1]``: the squared distance between the ends of each edge."""
    source, target = (positions.index_select(0, end) for end in edge_index)
    return (source - target).square().sum(1, keepdim=True)


def distance_gate(dim: int, activation: nn.Module) -> nn.Module:
    """r: from a squared distance ``[E, 1]`` to a weight between 0 and 1."""
    return nn.Sequential(nn.Linear(1, dim), activation, nn.Linear(dim, 1), nn.Sigmoid())


class EquivStableGINE(nn.Module):
    """x_i' = MLP(x_i + Σ_j r(|p_i - p_j|²) ReLU(x_j + e_ij)).

    Shapes:
        x [N, dim], edge_index [2, E] (row 0 sends), e [E, dim], distances [E, 1] -> [N, dim]
    """

    def __init__(self, mlp: nn.Module, dim: int) -> None:
        super().__init__()
        self.nn, self.mlp_r_ij = mlp, distance_gate(dim, nn.ReLU())
        self.register_buffer("eps", torch.zeros(1))  # always zero; GINE's checkpoints hold it

    def forward(self, x: Tensor, edge_index: Tensor, e: Tensor, distances: Tensor) -> Tensor:
        source, target = edge_index
        messages = (x.index_select(0, source) + e).relu() * self.mlp_r_ij(distances)
        return self.nn(x.index_add(0, target, messages.to(x.dtype)))
