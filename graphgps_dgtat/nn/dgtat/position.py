"""Equation 8, p̂_i = σ(p_i + ρ(W_P a_i)), in two forms. Both start as no change."""

import torch
from torch import Tensor, nn

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.dgtat.graph import Chunk
from graphgps_dgtat.ops.attention.jaccard import slots_of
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
        graph, (source, target) = chunk.graph, chunk.real
        slots = slots_of(graph.members, Pairs(graph.ids[source], target))  # -1 if not stored
        entries = slots.clamp(min=0).add(chunk.rows[: target.size(0)], alpha=p.size(1))
        w = self.weight.index_select(0, chunk.targets.of(graph.hops).take(entries).long())
        changes = w * chunk.mean_attention(weights) * (slots >= 0)
        change = p.new_zeros(p.numel()).index_add(0, entries, changes)
        return (p + signed_root(change.view_as(p))).relu()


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
        a = torch.zeros_like(p).index_put(entries, chunk.mean_attention(weights), accumulate=True)
        return (p + signed_root(a @ self.weight.T)).relu()
