"""The control that never looks at an edge."""

from torch import Tensor, nn

from graphgps_dgtat.models.message_passing import MessagePassingNetwork, NetworkShape
from graphgps_dgtat.ops.graph.neighbors import Neighbors


class _OwnState(nn.Module):
    def __init__(self, shape: NetworkShape) -> None:
        super().__init__()
        self.values = shape.block.value_map(shape.dim)

    def forward(self, x: Tensor, neighbors: Neighbors, edges: None) -> tuple[Tensor, None]:
        return self.values(x), edges


class MLP(MessagePassingNetwork):
    """The network with the message m_i = W_V x_i."""

    def __init__(self, encoder: nn.Module, shape: NetworkShape) -> None:
        super().__init__(encoder, shape, [_OwnState(shape) for _ in range(shape.layers)])
