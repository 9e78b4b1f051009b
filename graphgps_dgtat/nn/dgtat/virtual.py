"""Virtual nodes: equation 9."""

import math
from typing import ClassVar, cast

import torch
from torch import Tensor, nn

from graphgps_dgtat.nn.dgtat.options import AttentionOptions, Sizes
from graphgps_dgtat.nn.dgtat.state import State, full_precision
from graphgps_dgtat.nn.dgtat.whole_graph import WholeGraph
from graphgps_dgtat.ops.attention.aggregate import aggregate, normalize
from graphgps_dgtat.ops.attention.root import signed_root
from graphgps_dgtat.ops.attention.scores import additive_score
from graphgps_dgtat.ops.pairs import Pairs


class LinkScore(nn.Linear):
    """A linear term in e_vj, itself a linear map of s_j for each virtual node v: so one map of s_j.

    Shapes: s [N, walk_length] -> [N × V, heads], in the order of ``virtual_links``
    """

    def __init__(self, sizes: Sizes, heads: int) -> None:
        super().__init__(sizes.walk_length, sizes.virtual_nodes * heads, bias=False)
        self.heads = heads

    def forward(self, structure: Tensor) -> Tensor:
        return super().forward(structure).view(-1, self.heads)


class VirtualUpdate(nn.Module):
    """Each virtual node attends over all nodes of its graph, and is updated.

    With z_v the state from the layer before, if any, plus a learned start of its own::

        b_vj = softmax_j(ρ(aᵀ LeakyReLU(W [z_v ‖ x_j])) + link(s_j)_v)
        ẑ_v  = z_v + MLP(Σ_j b_vj x_j)

    Args:
        readout: make the states that a graph's prediction is read from. The weighted mean becomes
            a weighted sum, because many targets grow with the graph. Otherwise the MLP starts at 0.

    Shapes: x [N, dim] -> [graphs × V, dim]
    """

    roles: ClassVar[dict[str, str]] = dict.fromkeys(("query", "key", "score", "link"), "attention")

    def __init__(
        self, dim: int, sizes: Sizes, options: AttentionOptions, readout: bool = False
    ) -> None:
        super().__init__()
        heads, width = options.heads, options.width
        self.readout = readout
        self.start = nn.Parameter(0.02 * torch.randn(sizes.virtual_nodes, dim))
        self.query, self.key = nn.Linear(dim, width), nn.Linear(dim, width, bias=False)
        self.score = nn.Parameter(torch.empty(heads, width).uniform_(-1, 1) / math.sqrt(width))
        self.link = LinkScore(sizes, heads) if options.structure else None
        self.hidden, self.out = nn.Linear(dim, dim), nn.Linear(dim, dim, bias=False)
        if not readout:
            nn.init.zeros_(self.out.weight)

    @full_precision
    def forward(self, x: Tensor, state: State) -> Tensor:
        z = self.start.repeat(state.graph.num_graphs, 1)
        if state.virtual is not None:
            z = z + state.virtual

        def pool(x: Tensor, s: Tensor, links: Pairs) -> Tensor:
            b = signed_root(additive_score(self.query(z), self.key(x), self.score, links))
            b = b if self.link is None else b + self.link(s)
            return aggregate(normalize(b, links.target, z.size(0), "softmax"), x, links, z.size(0))

        pooled = state.graph.pool(pool, x, state.structure)
        if self.readout:
            sizes = cast(WholeGraph, state.graph).topology.ptr.diff()
            pooled = pooled * sizes.repeat_interleave(len(self.start))[:, None]
        return z + self.out(self.hidden(pooled).relu())
