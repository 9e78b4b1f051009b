"""The senders that a mini-batch supplies to DGTAT's layers.

Nothing is stored for an edge between layers. Equation 4 reads only e and what its two ends held in
that layer, so each inbox works its edges' ê out again from the first layer on.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from graphgps_dgtat.nn.dgtat.senders import EdgeUpdate, Inbox, Pool, Rows, Senders, virtual_links
from graphgps_dgtat.ops.attention.affinity import Affinity
from graphgps_dgtat.ops.attention.jaccard import slots_of
from graphgps_dgtat.ops.minibatch.plans import Part, Plan
from graphgps_dgtat.ops.pairs import Pairs
from graphgps_dgtat.ops.topk.ranking import ranking
from graphgps_dgtat.ops.topk.samplers import Sampler
from graphgps_dgtat.ops.topk.topology import Topology


@dataclass(frozen=True, kw_only=True)
class PlannedSenders(Senders):
    """A plan's nodes at one depth. Ids, members and degrees are those of the whole graph."""

    ids: Tensor
    members: Tensor
    hops: Tensor
    laplacian: Tensor
    root_degree: Tensor
    plan: Plan
    #: The whole graph's, for a plan that leaves the sampling to each layer.
    topology: Callable[[], Topology]
    #: A part with the self-loops that the model adds, and its edges' first encodings e.
    encoded: Callable[[Part], tuple[Part, Tensor]]
    #: What the virtual nodes of a layer read.
    read: Callable[[int, Pool], Tensor]
    num_graphs: int = 1
    #: The layer, counted from 0.
    depth: int = 0
    edge_updates: tuple[EdgeUpdate, ...] = ()

    def inboxes(
        self, edge: Tensor, affinity: Affinity, sampler: Sampler | None, samples: int, virtual: int
    ) -> Iterator[Inbox]:
        device, rank = self.ids.device, None
        for part in self.plan.parts(self.depth):
            part, edge = self.encoded(part)
            rows, edges = part.targets, Pairs(*(end.to(device) for end in part.edges))
            for update in self.edge_updates:
                edge = update(edge, edges)

            picks = edges.source.new_empty(0, 0) if part.sampled is None else part.sampled
            if sampler is not None and part.sampled is None:
                with torch.no_grad():
                    rank = rank or ranking(sampler, affinity, self.topology(), samples)
                    picks = rank(self.plan.nodes[rows])
            row, column = (picks >= 0).nonzero().unbind(1)
            sampled = Pairs(picks[row, column].to(device), row.to(device) + rows.start)

            node, own = virtual_links(self.ids.new_zeros(rows.stop - rows.start), virtual)
            links = Pairs(own + len(self.ids), node + rows.start)
            slots = slots_of(self.members, Pairs(self.ids[edges.source], edges.target))
            receivers = Rows(rows.start, rows.stop)
            yield Inbox(receivers, edges, edge, slots, sampled, links, part.scale.to(edge))

    def pooled(self, pool: Pool) -> Tensor:
        return self.read(self.depth, pool)

    def following(
        self, receivers: int, updated: Tensor, update: EdgeUpdate | None
    ) -> tuple[Senders, Tensor]:
        tables = "ids", "members", "hops", "laplacian", "root_degree"
        return replace(
            self,
            depth=self.depth + 1,
            edge_updates=(*self.edge_updates, update) if update else (),
            **{name: getattr(self, name)[:receivers] for name in tables},
        ), updated.new_empty(0, updated.size(1))
