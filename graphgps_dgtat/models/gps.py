"""GraphGPS: layers of message passing beside global attention (Rampášek et al., 2022)."""

from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.models.frame import FeatureEncoder
from graphgps_dgtat.nn.dgtat.state import State
from graphgps_dgtat.nn.gps.layer import Layout
from graphgps_dgtat.nn.gps.mixed import MixedLayer


class GPSStack(nn.ModuleList):
    """GPS layers in a row, any of which may hold DGTAT.

    DGTAT's state starts at its first layer, from the edge features as they are there. It goes from
    each such layer to the next, past the others.

    Shapes:
        x [N, dim], e [E, dim] or None, and the graph they belong to -> [N, dim]
    """

    def forward(self, x: Tensor, e: Tensor | None, data: Data) -> Tensor:
        layout, state = Layout.of(data.edge_index, data.batch, len(x)), None
        for layer in self:
            if isinstance(layer, MixedLayer):
                x, e, state = layer(x, e, layout, state or self._start(data, e))
            else:
                x, e = layer(x, e, layout)
        return x

    def _start(self, data: Data, e: Tensor | None) -> State:
        # The state must have room for virtual nodes if any layer has them.
        attentions = [layer.dgtat for layer in self if isinstance(layer, MixedLayer)]
        return max(attentions, key=lambda one: one.options.virtual_nodes).start(data, e)


class GPS(nn.Module):
    """Encoders, optional dense layers, a stack of layers and a head.

    Shapes:
        data -> [N, dim_out] or [graphs, dim_out], as the head has it
    """

    def __init__(
        self,
        encoder: FeatureEncoder,
        layers: nn.Module,
        head: nn.Module,
        pre_mp: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.pre_mp = pre_mp or nn.Identity()
        self.layers = layers
        self.post_mp = head

    def forward(self, data: Data) -> Tensor:
        x, e = self.encoder(data)
        x = self.layers(self.pre_mp(x).to_dense(), e, data)
        return self.post_mp(x, data.batch, getattr(data, "num_graphs", 1))
