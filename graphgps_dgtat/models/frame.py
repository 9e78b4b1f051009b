"""The input stage that GPS and GRIT share."""

from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.nn.encoders import edge_input
from graphgps_dgtat.nn.heads import named
from graphgps_dgtat.nn.posenc import JoinedEncoder, PositionalEncoder


class FeatureEncoder(nn.Module):
    """Encodes nodes and edges, each with an optional norm.

    Without a node encoder x passes as it is. Without an edge encoder there are no edge features.

    Shapes:
        data -> x [N, dim], edge features [E, edge width] or None
    """

    def __init__(
        self,
        nodes: nn.Module | None,
        edges: nn.Module | None = None,
        *,
        node_norm: nn.Module | None = None,
        edge_norm: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.node_encoder = nodes or nn.Identity()
        self.node_encoder_bn = named("bn", node_norm) if node_norm else nn.Identity()
        self.edge_encoder = edges
        self.edge_encoder_bn = named("bn", edge_norm) if edge_norm else nn.Identity()

    def forward(self, data: Data) -> tuple[Tensor, Tensor | None]:
        nodes = self.node_encoder
        if isinstance(nodes, PositionalEncoder):
            x = nodes(data.x if nodes.linear_x else None, data)
        else:
            x = nodes(data.x, data) if isinstance(nodes, JoinedEncoder) else nodes(data.x)
        x = self.node_encoder_bn(x)
        if self.edge_encoder is None:
            return x, None
        return x, self.edge_encoder_bn(self.edge_encoder(edge_input(data)))
