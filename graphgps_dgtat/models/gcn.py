"""GCN (Kipf and Welling, 2017): the control that has edges, but no attention and no encodings."""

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
