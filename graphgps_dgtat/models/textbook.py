"""The two-layer network of PyG's tutorials, for any layer that is called like ``GATConv``."""

from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.nn.dropout import Dropout


class TwoLayers(nn.Module):
    """A layer, ReLU, dropout of one half, and another layer.

    Shapes: x [N, in_channels] -> [N, out_channels]
    """

    def __init__(self, first: nn.Module, second: nn.Module) -> None:
        super().__init__()
        self.first, self.dropout, self.second = first, Dropout(0.5), second

    def forward(self, data: Data) -> Tensor:
        x = self.first(data.x, data.edge_index).relu()
        return self.second(self.dropout(x), data.edge_index)
