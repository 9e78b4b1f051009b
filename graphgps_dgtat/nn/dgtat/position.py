"""Equation 8, p̂_i = σ(p_i + ρ(W_P a_i)), in two forms. Both start as no change."""

import torch
from torch import Tensor, nn

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.dgtat.graph import Chunk
from graphgps_dgtat.ops.attention.position import attention_to_members
from graphgps_dgtat.ops.attention.root import signed_root
from graphgps_dgtat.ops.pairs import Pairs

#: The published update makes p dense, and then the sampler's time is cubic.
FULL_UPDATE_NODES = 1_000


class SharedPositionUpdate(nn.Module):
    """On the stored entries only, with one weight for each hop count: σ(p_ik + ρ(w a_ik))."""

    def __init__(self, hops: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(hops))

    def forward(self, p: Tensor, weights: Tensor, chunk: Chunk) -> Tensor:
        """From the p [targets, M] of the chunk's targets and its pairs' weights [P, heads] to p̂."""
        graph, source = chunk.graph, chunk.real.source
        pairs = Pairs(graph.ids.index_select(0, source), chunk.rows[: source.size(0)])
        members, hops = map(chunk.targets.of, (graph.members, graph.hops))
        w_a = attention_to_members(chunk.per_edge(weights), self.weight, members, hops, pairs)
        return (p + signed_root(w_a)).relu()


class FullPositionUpdate(nn.Module):
    """As published: W_P is n × n, which ties the model to one small graph."""

    def __init__(self, nodes: int | None) -> None:
        super().__init__()
        if nodes is None or nodes > FULL_UPDATE_NODES:
            raise InputError(
                f"position_update full needs one graph of at most {FULL_UPDATE_NODES:,} nodes, "
                f"and its num_nodes (got {nodes}); use position_update shared"
            )
        self.weight = nn.Parameter(torch.zeros(nodes, nodes))

    def forward(self, p: Tensor, weights: Tensor, chunk: Chunk) -> Tensor:
        if p.shape != self.weight.shape or chunk.graph.num_graphs > 1:
            raise InputError(f"position_update full is tied to a graph of {len(self.weight)} nodes")
        entries = chunk.real.target, chunk.real.source
        mean = chunk.per_edge(weights)[: entries[0].size(0)].mean(1)
        a = torch.zeros_like(p).index_put(entries, mean, accumulate=True)
        return (p + signed_root(a @ self.weight.T)).relu()
