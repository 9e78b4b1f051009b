"""The input stage that the networks of the GraphGPS family share."""

from typing import TypeVar

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.nn.encoders import (
    ConstantEncoder,
    LinearEncoder,
    TypeAndWalkEncoder,
    TypeEncoder,
    edge_input,
)
from graphgps_dgtat.nn.features import FeatureLinear
from graphgps_dgtat.nn.gps.equivstable import EquivStableEncoder
from graphgps_dgtat.nn.gps.graphormer import BiasEncoder, DegreeEncoder
from graphgps_dgtat.nn.gps.layout import Layout
from graphgps_dgtat.nn.heads import named
from graphgps_dgtat.nn.posenc import GraphEncoder, PositionalEncoder
from graphgps_dgtat.ops.graph.batches import graph_ids

_Part = TypeVar("_Part", bound=nn.Module)


class FeatureEncoder(nn.Module):
    """Encodes nodes and edges, each with an optional norm.

    Without a node encoder x passes as it is. Without an edge encoder there are no edge features.

    Shapes:
        data -> x [N, dim] (with graph tokens, N + graphs rows), e [E, edge width] or None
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
        self.edge_walks, self.gives_bias, self.gives_distances = False, True, True

    def read_edge_walks(self, steps: int) -> None:
        """Have a linear edge encoder, or one embedding, also read ``AddEdgeWalks``' columns."""
        plain, self.edge_walks = self.edge_encoder, True
        if isinstance(plain, LinearEncoder):
            dim, dim_in = plain.encoder.weight.shape
            plain.encoder = FeatureLinear(dim_in + steps, dim)
        elif isinstance(plain, TypeEncoder | ConstantEncoder):
            types, dim = plain.encoder.weight.shape
            self.edge_encoder = TypeAndWalkEncoder(types, steps, dim)
        else:
            self.edge_walks = False

    def freeze_unused(self, *, edges: bool, bias: bool = False, distances: bool = False) -> None:
        """Freeze the parameters behind all but what the layers read, which the flags say."""
        self.gives_bias, self.gives_distances = bias, distances
        unused = [] if edges else [self.edge_encoder, self.edge_encoder_bn]
        unused += [] if bias else [self._part(BiasEncoder)]
        unused += [] if distances else [self._part(EquivStableEncoder)]
        for module in unused:
            if module is not None:
                module.requires_grad_(False)

    def forward(self, data: Data) -> tuple[Tensor, Tensor | None]:
        nodes = self.node_encoder
        if isinstance(nodes, PositionalEncoder):
            x = nodes(data.x if nodes.linear_x else None, data)
        else:
            x = nodes(data.x, data) if isinstance(nodes, GraphEncoder) else nodes(data.x)
        x = self.node_encoder_bn(x)
        if self.edge_encoder is None:
            return x, None
        edges = edge_input(data)
        if self.edge_walks:
            edges = torch.column_stack([edges, data.gps_edge_walks])
        return x, self.edge_encoder_bn(self.edge_encoder(edges))

    def layout(self, data: Data) -> Layout:
        """How the rows of x hang together, with what the encoders tell every layer."""
        degrees = self._part(DegreeEncoder)
        if degrees is not None and degrees.graph_token is not None:
            layout = Layout.with_tokens(data.edge_index, graph_ids(data)[0])
        else:
            layout = Layout.of(data.edge_index, data.batch, data.num_nodes)
        if self.gives_bias and (bias := self._part(BiasEncoder)):
            layout = layout._replace(bias=bias(data))
        if self.gives_distances and (positions := self._part(EquivStableEncoder)):
            layout = layout._replace(distances=positions.distances(data))
        return layout

    def _part(self, kind: type[_Part]) -> _Part | None:
        return next((part for part in self.node_encoder.modules() if isinstance(part, kind)), None)
