"""Graphormer (Ying et al., 2021): a Transformer biased by shortest paths."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.nn.encoders import edge_input
from graphgps_dgtat.nn.path_bias import PathBias
from graphgps_dgtat.nn.prenorm import PreNormBlock, TransformerShape, init_normal, transformer_head
from graphgps_dgtat.ops.attention.padding import Padding
from graphgps_dgtat.ops.graph.batches import graph_ids


class Graphormer(nn.Module):
    """Attention over all pairs of nodes, with one ``PathBias`` that all layers share.

    A node starts as its features plus learned embeddings of its in-degree and out-degree. A graph
    is read from a learned graph token; a model of nodes has none. The data needs
    ``AddShortestPaths(distances)``; with ``edges=True`` the edges of only one path count.

    Args:
        encoder: x -> [N, shape.dim].
        edge_encoder: edge_attr -> [E, shape.heads].
        degrees: how many degrees have an embedding; higher ones share the last.
        distance_slope: how steeply the bias starts to fall with distance. As published it is flat,
            and then thousands of far nodes drown a node's few neighbours.
    """

    def __init__(
        self,
        encoder: nn.Module,
        dim_out: int,
        shape: TransformerShape,
        *,
        level: Literal["node", "graph"],
        distances: int = 20,
        degrees: int = 64,
        edge_encoder: nn.Module | None = None,
        distance_slope: float = 0.0,
    ) -> None:
        super().__init__()
        token = level == "graph"
        dim_edge = 0 if edge_encoder is None else shape.heads
        self.encoder, self.edge_encoder = encoder, edge_encoder
        self.out_degree = nn.Embedding(degrees, shape.dim)
        self.in_degree = nn.Embedding(degrees, shape.dim)
        self.graph_token = nn.Parameter(0.02 * torch.randn(1, shape.dim)) if token else None
        self.bias = PathBias(shape.heads, distances, dim_edge, token, distance_slope)
        self.blocks = nn.ModuleList(PreNormBlock(shape) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(shape.dim)
        self.head = transformer_head(shape.dim, dim_out) if token else nn.Linear(shape.dim, dim_out)
        init_normal(self, 0.02)

    def forward(self, data: Data) -> Tensor:
        owner, num_graphs = graph_ids(data)
        edges = None if self.edge_encoder is None else self.edge_encoder(edge_input(data))
        bias = self.bias(data.path_hops, data.get("path_last_edge"), data.edge_index, edges, owner)
        x = self.encoder(data.x)
        for table, ends in zip((self.out_degree, self.in_degree), data.edge_index, strict=True):
            degree = torch.bincount(ends, minlength=len(x))
            x = x + table(degree.clamp(max=table.num_embeddings - 1))
        if self.graph_token is not None:
            graphs = torch.arange(num_graphs, device=owner.device)
            owner, order = torch.cat([graphs, owner]).sort(stable=True)
            x = torch.cat([self.graph_token.expand(num_graphs, -1), x]).index_select(0, order)
        padding = Padding.of(owner, len(x))
        for block in self.blocks:
            x = block(x, owner, padding, bias)
        if self.graph_token is not None:
            x = x[order < num_graphs]
        return self.head(self.norm(x))
