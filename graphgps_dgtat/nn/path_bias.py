"""Graphormer's attention bias: shortest-path distances, and the edges along those paths."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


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
