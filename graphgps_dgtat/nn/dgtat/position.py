"""Equation 8, p̂_i = σ(p_i + ρ(W_P a_i)), in two forms. Both start as no change."""

import torch
from torch import Tensor, nn

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.dgtat.senders import Inbox, Senders
from graphgps_dgtat.ops.attention.jaccard import slots_of
from graphgps_dgtat.ops.attention.root import signed_root
from graphgps_dgtat.ops.pairs import Pairs, join

#: The published update makes p dense, and then the sampler's time is cubic.
FULL_UPDATE_NODES = 1_000


class SharedPositionUpdate(nn.Module):
    """On the stored entries only, with one weight for each hop count: σ(p_ik + ρ(w a_ik))."""

    def __init__(self, hops: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(hops))

    def forward(self, position: Tensor, graph: Senders, inbox: Inbox, attention: Tensor) -> Tensor:
        """The receivers' next p. ``attention`` weighs each edge, then each sampled pair."""
        rows, (source, target) = inbox.receivers, inbox.sampled
        slots = slots_of(graph.members, Pairs(graph.ids[source], target))
        slots, target = (
            torch.cat([inbox.edge_slots, slots]),
            torch.cat([inbox.edges.target, target]),
        )
        return self.updated(
            position, rows.of(graph.hops).long(), target - rows.start, slots, attention
        )

    def updated(
        self, position: Tensor, hops: Tensor, rows: Tensor, slots: Tensor, attention: Tensor
    ) -> Tensor:
        """Each weight of ``attention`` is for one row and slot of p, or for none (slot -1)."""
        entries = rows * position.size(1) + slots.clamp(min=0)
        weight = self.weight.index_select(0, hops.flatten().index_select(0, entries))
        change = position.new_zeros(position.numel())
        change = change.index_add(0, entries, weight * attention * (slots >= 0))
        return (position + signed_root(change.view_as(position))).relu()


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

    def forward(self, position: Tensor, graph: Senders, inbox: Inbox, attention: Tensor) -> Tensor:
        if position.shape != self.weight.shape or graph.num_graphs > 1:
            raise InputError(f"position_update full is tied to a graph of {len(self.weight)} nodes")
        source, target = join(inbox.edges, inbox.sampled)
        matrix = torch.zeros_like(position).index_put((target, source), attention, accumulate=True)
        return (position + signed_root(matrix @ self.weight.T)).relu()
