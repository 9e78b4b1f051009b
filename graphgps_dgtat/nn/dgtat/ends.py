"""What comes before DGTAT's first layer, and after its last."""

from typing import ClassVar, Literal, cast

import torch
from torch import Tensor, nn

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.dgtat.options import AttentionOptions, Sizes
from graphgps_dgtat.nn.dgtat.state import State
from graphgps_dgtat.nn.dgtat.virtual import VirtualUpdate
from graphgps_dgtat.nn.dgtat.whole_graph import WholeGraph
from graphgps_dgtat.nn.dropout import Dropout
from graphgps_dgtat.nn.features import FeatureLinear
from graphgps_dgtat.nn.heads import POOLINGS, PoolFunction, pool

Pooling = Literal["virtual", "add", "mean", "max"] | PoolFunction


class LazyFeatureLinear(nn.LazyLinear, FeatureLinear):
    """A ``FeatureLinear`` that takes its input width from the first features it sees."""

    cls_to_become = FeatureLinear  # type: ignore[assignment]

    def __init__(self, dim_out: int, dropout: float) -> None:
        super().__init__(dim_out)
        self.dropout = Dropout(dropout)


class Stem(nn.Module):
    """A linear map of x ‖ eigenvectors, as two products, so that x may be sparse or category ids.

    The eigenvectors' part starts at zero, and learns at attention's rate: beside a scaled bag of
    words they are large, and would be fitted first.

    Args:
        sign_flip: in training, give each eigenvector a random sign in each pass.
    """

    roles: ClassVar[dict[str, str]] = {"laplacian": "attention"}

    def __init__(
        self, features: nn.Module, eigenvectors: int, dim: int, sign_flip: bool = False
    ) -> None:
        super().__init__()
        self.features, self.sign_flip = features, sign_flip
        self.laplacian = nn.Linear(eigenvectors, dim, bias=False) if eigenvectors else None
        if self.laplacian is not None:
            nn.init.zeros_(self.laplacian.weight)

    def forward(self, x: Tensor, laplacian: Tensor) -> Tensor:
        if self.laplacian is None:
            return self.features(x)
        if self.sign_flip and self.training:
            laplacian = laplacian * (2 * torch.randint_like(laplacian[:1], 2) - 1)
        return self.features(x) + self.laplacian(laplacian)


class GraphHead(nn.Module):
    """Pools each graph, then applies a two-layer perceptron.

    ``virtual`` lets the virtual nodes read the final node states once more, and averages them.

    Shapes: x [N, dim], state -> [graphs, dim_out]
    """

    def __init__(
        self, dim: int, dim_out: int, pooling: Pooling, sizes: Sizes, options: AttentionOptions
    ) -> None:
        super().__init__()
        if isinstance(pooling, str) and pooling not in ("virtual", *POOLINGS):
            raise InputError(f"pooling must be virtual, {', '.join(POOLINGS)}; not {pooling!r}")
        if pooling == "virtual" and not options.virtual_nodes:
            raise InputError("virtual pooling needs virtual nodes; pool by add, mean or max")
        self.pooling = pooling
        self.virtual = None
        if pooling == "virtual":
            self.virtual = VirtualUpdate(dim, sizes, options, readout=True)
        self.mlp = nn.Sequential(nn.Linear(dim, dim), nn.ReLU(), nn.Linear(dim, dim_out))

    def forward(self, x: Tensor, state: State) -> Tensor:
        topology = cast(WholeGraph, state.graph).topology
        graphs = state.graph.num_graphs
        if self.virtual is None:
            return self.mlp(pool(x, topology.batch, graphs, self.pooling))
        return self.mlp(self.virtual(x, state).view(graphs, -1, x.size(1)).mean(1))
