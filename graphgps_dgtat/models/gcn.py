"""The controls without attention or encodings: GCN, GraphSAGE and an MLP."""

from dataclasses import replace

from torch import Tensor, nn

from graphgps_dgtat.models.message_passing import MessagePassingNetwork, NetworkShape
from graphgps_dgtat.ops.graph.neighbors import Neighbors


class _Convolution(nn.Module):
    def __init__(self, shape: NetworkShape) -> None:
        super().__init__()
        self.values = shape.block.value_map(shape.dim)

    def forward(self, x: Tensor, neighbors: Neighbors, edges: None) -> tuple[Tensor, None]:
        return neighbors.propagate(self.values(x)), edges


class GCN(MessagePassingNetwork):
    """The network with the message m_i = the mean of W_V x_j over i's neighbours.

    With self-loops and symmetric scaling this is Â X W_V.
    """

    def __init__(self, encoder: nn.Module, shape: NetworkShape) -> None:
        super().__init__(encoder, shape, [_Convolution(shape) for _ in range(shape.layers)])


class _OwnState(_Convolution):
    def forward(self, x: Tensor, neighbors: Neighbors, edges: None) -> tuple[Tensor, None]:
        return self.values(x), edges


class MLP(MessagePassingNetwork):
    """The network with the message m_i = W_V x_i."""

    def __init__(self, encoder: nn.Module, shape: NetworkShape) -> None:
        super().__init__(encoder, shape, [_OwnState(shape) for _ in range(shape.layers)])


class GraphSAGE(GCN):
    """The network with W_root x_i + the mean of W_V x_j over i's neighbours, i left out.

    That fixes the block's ``root_weight``, ``self_loops`` and ``scaling``, whatever ``shape`` says.
    """

    def __init__(self, encoder: nn.Module, shape: NetworkShape) -> None:
        block = replace(shape.block, root_weight=True, self_loops=False, scaling="mean")
        super().__init__(encoder, replace(shape, block=block))
