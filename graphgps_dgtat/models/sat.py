"""SAT: a Transformer whose queries and keys come from a GNN (Chen et al., 2022)."""

from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.nn.encoders import edge_input
from graphgps_dgtat.nn.gps.layout import Layout
from graphgps_dgtat.nn.heads import PoolFunction, pool
from graphgps_dgtat.nn.sat import SATLayer, SATOptions
from graphgps_dgtat.ops.graph.subgraphs import k_hop_subgraphs


class SAT(nn.Module):
    """Embedded features plus a map of return probabilities, ``SATLayer``s, and a two-layer head.

    Args:
        encoder: x -> [N, options.dim].
        edge_encoder: edge_attr -> [E, options.dim_edge].
        steps: the columns that ``AddRWSE`` stored; 0 for none.
        pooling: None predicts for each node.

    Shapes:
        data -> [graphs, dim_out] or [N, dim_out]
    """

    def __init__(
        self,
        encoder: nn.Module,
        dim_out: int,
        options: SATOptions,
        *,
        layers: int,
        steps: int = 0,
        pooling: str | PoolFunction | None = "mean",
        edge_encoder: nn.Module | None = None,
    ) -> None:
        super().__init__()
        dim, self.options, self.pooling = options.dim, options, pooling
        self.embedding, self.embedding_edge = encoder, edge_encoder
        self.embedding_abs_pe = nn.Linear(steps, dim) if steps else None
        self.layers = nn.ModuleList(SATLayer(options) for _ in range(layers))
        self.head = nn.Sequential(nn.Linear(dim, dim), nn.ReLU(), nn.Linear(dim, dim_out))

    def forward(self, data: Data) -> Tensor:
        x = self.embedding(data.x)
        if self.embedding_abs_pe is not None:
            x = x + self.embedding_abs_pe(data.gps_rwse)
        e = None if self.embedding_edge is None else self.embedding_edge(edge_input(data))
        layout, subgraphs = Layout.of(data.edge_index, data.batch, len(x)), None
        if self.options.subgraphs:
            subgraphs = k_hop_subgraphs(data.edge_index, len(x), self.options.hops)
        for layer in self.layers:
            x = layer(x, e, layout, subgraphs)
        if self.pooling:
            x = pool(x, data.batch, layout.padding.graphs, self.pooling)
        return self.head(x)
