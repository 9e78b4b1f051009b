"""Prediction heads, and GraphGym's plain multi-layer perceptron.

Attribute names and nesting are GraphGym's and GraphGPS's, so that their checkpoints load.
"""

from collections import OrderedDict
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import global_add_pool, global_max_pool, global_mean_pool

from graphgps_dgtat.nn.activations import Activation, activation
from graphgps_dgtat.nn.features import FeatureLinear

#: Is given x, each node's graph (None for one graph) and the number of graphs.
PoolFunction = Callable[[Tensor, Tensor | None, int], Tensor]

POOLINGS: dict[str, PoolFunction] = {
    "add": global_add_pool,
    "mean": global_mean_pool,
    "max": global_max_pool,
}


def pool(x: Tensor, batch: Tensor | None, graphs: int, how: str | PoolFunction) -> Tensor:
    """``[N, dim] -> [graphs, dim]``; ``batch`` is None for one graph."""
    return (POOLINGS[how] if isinstance(how, str) else how)(x, batch, graphs)


def graph_token_pool(x: Tensor, batch: Tensor | None, size: int | None = None) -> Tensor:
    """The first row of each graph, which is where Graphormer puts its token."""
    return x[:1] if batch is None else x[batch.diff(prepend=batch[:1] - 1) > 0]


def named(name: str, module: nn.Module) -> nn.Module:
    """``module`` itself, with its parameters one level down, under ``name``."""
    return nn.Sequential(OrderedDict({name: module}))


class DenseLayer(nn.Module):
    """A linear map, a norm, dropout, an activation, and then rows scaled to unit length.

    The map has a bias only when there is no norm. Its input may be sparse CSR.
    """

    def __init__(
        self,
        dim_in: int,
        dim: int,
        *,
        norm: Callable[[int], nn.Module] | None = None,
        dropout: float = 0.0,
        act: Activation = "relu",
        unit_rows: bool = True,
    ) -> None:
        super().__init__()
        self.layer = named("model", FeatureLinear(dim_in, dim, bias=norm is None))
        steps = [norm(dim)] if norm else []
        steps += [nn.Dropout(dropout)] if dropout else []
        self.post_layer = nn.Sequential(*steps, activation(act))
        self.unit_rows = unit_rows

    def forward(self, x: Tensor) -> Tensor:
        x = self.post_layer(self.layer(x))
        return F.normalize(x, dim=1) if self.unit_rows else x


def dense_stack(layers: list[DenseLayer]) -> nn.Module:
    """The layers in a row."""
    return nn.Sequential(OrderedDict((f"Layer_{i}", layer) for i, layer in enumerate(layers)))


class MLPHead(nn.Module):
    """GraphGym's head: pooling, if any; ``layers - 1`` dense layers; a linear map.

    Shapes:
        x [N, dim] -> [graphs, dim_out], or [N, dim_out] when ``pooling`` is None
    """

    def __init__(
        self, dim: int, dim_out: int, layers: int = 1, pooling: str | PoolFunction | None = None
    ) -> None:
        super().__init__()
        self.pooling = pooling
        hidden = [DenseLayer(dim, dim) for _ in range(layers - 1)]
        steps = [dense_stack(hidden)] if hidden else []
        steps.append(named("model", nn.Linear(dim, dim_out)))
        self.layer_post_mp = named("model", nn.Sequential(*steps))

    def forward(self, x: Tensor, batch: Tensor | None, graphs: int) -> Tensor:
        return self.layer_post_mp(pool(x, batch, graphs, self.pooling) if self.pooling else x)


class SANHead(nn.Module):
    """Pooling, then linear maps from ``dim`` to a half of it, a quarter, and ``dim_out``.

    Shapes:
        x [N, dim] -> [graphs, dim_out]
    """

    def __init__(
        self, dim: int, dim_out: int, pooling: str | PoolFunction = "add", act: Activation = "relu"
    ) -> None:
        super().__init__()
        self.pooling = pooling
        self.FC_layers = nn.ModuleList(
            [nn.Linear(dim, dim // 2), nn.Linear(dim // 2, dim // 4), nn.Linear(dim // 4, dim_out)]
        )
        self.activation = activation(act)

    def forward(self, x: Tensor, batch: Tensor | None, graphs: int) -> Tensor:
        half, quarter, last = self.FC_layers
        x = self.activation(half(pool(x, batch, graphs, self.pooling)))
        return last(self.activation(quarter(x)))


class DropoutHead(nn.Module):
    """LRGB's ``mlp_graph``: pooling, then ``layers`` linear maps, each with dropout before it.

    Args:
        scale, shift: the output is multiplied by the first, and the second is added.

    Shapes:
        x [N, dim] -> [graphs, dim_out]
    """

    def __init__(
        self,
        dim: int,
        dim_out: int,
        *,
        layers: int,
        pooling: str | PoolFunction,
        act: Activation = "relu",
        dropout: float = 0.0,
        scale: float = 1.0,
        shift: float = 0.0,
    ) -> None:
        super().__init__()
        self.pooling, self.scale, self.shift = pooling, scale, shift
        steps: list[nn.Module] = []
        for _ in range(layers - 1):
            steps += [nn.Dropout(dropout), nn.Linear(dim, dim), activation(act)]
        self.mlp = nn.Sequential(*steps, nn.Dropout(dropout), nn.Linear(dim, dim_out))

    def forward(self, x: Tensor, batch: Tensor | None, graphs: int) -> Tensor:
        return self.mlp(pool(x, batch, graphs, self.pooling)) * self.scale + self.shift


class GraphormerHead(nn.Module):
    """LayerNorm, pooling and a linear map.

    Shapes:
        x [N, dim] -> [graphs, dim_out]
    """

    def __init__(
        self, dim: int, dim_out: int, pooling: str | PoolFunction = graph_token_pool
    ) -> None:
        super().__init__()
        self.pooling = pooling
        self.ln, self.layers = nn.LayerNorm(dim), nn.Sequential(nn.Linear(dim, dim_out))

    def forward(self, x: Tensor, batch: Tensor | None, graphs: int) -> Tensor:
        return self.layers(pool(self.ln(x), batch, graphs, self.pooling))


class SequenceHead(nn.Module):
    """ogbg-code2's head: pooling, and a linear map for each position in a sequence of words.

    Shapes:
        x [N, dim] -> [graphs, length, words]
    """

    def __init__(
        self, dim: int, words: int, pooling: str | PoolFunction = "mean", length: int = 5
    ) -> None:
        super().__init__()
        self.pooling = pooling
        self.graph_pred_linear_list = nn.ModuleList(nn.Linear(dim, words) for _ in range(length))

    def forward(self, x: Tensor, batch: Tensor | None, graphs: int) -> Tensor:
        x = pool(x, batch, graphs, self.pooling)
        return torch.stack([linear(x) for linear in self.graph_pred_linear_list], dim=1)
