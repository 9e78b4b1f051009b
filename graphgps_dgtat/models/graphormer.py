"""Graphormer (Ying et al., 2021): a Transformer biased by shortest paths."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.data import Data

from graphgps_dgtat.nn.encoders import edge_input
from graphgps_dgtat.nn.prenorm import PreNormBlock, TransformerShape, init_normal, transformer_head
from graphgps_dgtat.ops.attention.padding import Padding
from graphgps_dgtat.ops.graph.batches import graph_ids


class PathBias(nn.Module):
    """b_ij = d[hops(i, j)] + the mean over n of w_n · e_n, for each head.

    e_n is the n-th edge, counted back from j, of a shortest path from i to j. The term is averaged
    over all such paths, so the numbering of the nodes cannot change it; pairs at ``distances`` hops
    or more have none. Given ``last_edge`` it follows one path, as published, for at most
    ``distances`` edges. A graph token, first in its sequence, has a distance of its own.

    Args:
        dim_edge: the width of the edge features; 0 leaves their term out.
        slope: d starts lower by so much for each hop after the first; the graph token's does not.

    Shapes, for B graphs of at most L nodes and P = Σ n² pairs (see ``AddShortestPaths``):
        hops [P], last_edge [P] or None, edge_attr [E, dim_edge], graph [N] -> [B, heads, L, L];
        L + 1 with a graph token
    """

    def __init__(
        self, heads: int, distances: int, dim_edge: int, graph_token: bool, slope: float = 0.0
    ) -> None:
        super().__init__()
        self.heads, self.distances, self.graph_token = heads, distances, graph_token
        start = 0.02 * torch.randn(heads, distances + 1 + graph_token)
        start[:, 1 : distances + 1] -= slope * torch.arange(distances)
        self.by_distance = nn.Parameter(start)
        self.by_edge = nn.Linear(dim_edge, distances * heads, bias=False) if dim_edge else None

    def forward(
        self,
        hops: Tensor,
        last_edge: Tensor | None,
        edge_index: Tensor,
        edge_attr: Tensor | None,
        graph: Tensor,
    ) -> Tensor:
        sizes = torch.bincount(graph)
        real = torch.arange(int(sizes.max()), device=graph.device) < sizes[:, None]
        pairs = real[:, :, None] & real[:, None, :]
        if self.graph_token:
            pairs = F.pad(pairs, (1, 0, 1, 0))
        # The entries that no pair fills are the graph token's, or padding that attention masks.
        kinds = torch.full(pairs.shape, self.by_distance.shape[1] - 1, device=graph.device)
        kinds = kinds.masked_scatter_(pairs, hops.long()).view(1, -1)
        bias = self.by_distance.gather(1, kinds.expand(self.heads, -1))
        if self.by_edge is not None:
            scores = self.by_edge(edge_attr).to(bias.dtype).view(-1, self.distances, self.heads)
            if last_edge is None:
                along = _along_all_paths(scores, hops.long(), edge_index, graph)
            else:
                along = _along_one_path(scores, last_edge, edge_index, graph)
            bias = bias.index_add(1, pairs.flatten().nonzero().flatten(), along.T)
        return bias.view(self.heads, *pairs.shape).transpose(0, 1)


def _along_all_paths(scores: Tensor, hops: Tensor, edge_index: Tensor, graph: Tensor) -> Tensor:
    """The mean score of a path's edges: scores [E, distances, heads] -> [P, heads].

    The total from i to j is the mean, over the edges i -> u that lead nearer to j, of that edge's
    score plus the total from u to j.
    """
    widths = torch.bincount(graph)[graph]
    first_pair, (start, end) = widths.cumsum(0) - widths, edge_index
    counts = widths[start]  # each edge meets every j of its graph
    edge = torch.repeat_interleave(counts)
    j = torch.arange(len(edge), device=edge.device) - (counts.cumsum(0) - counts)[edge]
    pair, rest = first_pair[start][edge] + j, first_pair[end][edge] + j
    nearer = hops[pair] == hops[rest] + 1
    edge, pair, rest = edge[nearer], pair[nearer], rest[nearer]
    forks, left = torch.bincount(pair, minlength=len(hops))[:, None], hops[rest]
    totals = scores.new_zeros(len(hops), scores.size(2))
    for step, score in enumerate(scores.unbind(1)):
        now = (left == step).nonzero().flatten()
        terms = score.index_select(0, edge[now]) + totals.index_select(0, rest[now])
        totals.index_add_(0, pair[now], terms / forks[pair[now]])
    return totals / hops.clamp(min=1)[:, None]


def _along_one_path(scores: Tensor, last_edge: Tensor, edge_index: Tensor, graph: Tensor) -> Tensor:
    """The same mean along the paths that ``last_edge`` traces, which are walked back together."""
    (_, distances, heads), sizes = scores.shape, torch.bincount(graph)
    counts = torch.bincount(graph[edge_index[0]], minlength=len(sizes))
    first = (counts.cumsum(0) - counts).repeat_interleave(sizes**2)
    last_edge = torch.where(last_edge < 0, -1, last_edge + first)
    pair = at = torch.arange(len(last_edge), device=last_edge.device)
    back = edge_index[0] - edge_index[1]  # from the pair (i, j) to (i, the node before j)
    owners, rows = [], []
    for step in range(distances):
        edge = last_edge[at]
        going = (edge >= 0).nonzero().flatten()
        pair, edge = pair[going], edge[going]
        at = at[going] + back[edge]
        owners.append(pair)
        rows.append(edge * distances + step)
    owner = torch.cat(owners)
    terms = scores.flatten(0, 1).index_select(0, torch.cat(rows))
    totals = scores.new_zeros(len(last_edge), heads).index_add(0, owner, terms)
    return totals / torch.bincount(owner, minlength=len(last_edge)).clamp(min=1)[:, None]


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
