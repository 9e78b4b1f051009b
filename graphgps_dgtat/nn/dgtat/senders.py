"""Who sends to whom. A whole graph and a mini-batch differ in this, and in nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from graphgps_dgtat.ops.attention.affinity import Affinity
from graphgps_dgtat.ops.attention.jaccard import slots_of
from graphgps_dgtat.ops.memo import lazy
from graphgps_dgtat.ops.pairs import Pairs, eager_on_cpu
from graphgps_dgtat.ops.topk.samplers import Sampler, as_pairs
from graphgps_dgtat.ops.topk.topology import Topology

#: Equation 4 of one layer, for any edges: from their e and their ends to ê.
EdgeUpdate = Callable[[Tensor, Pairs], Tensor]
#: Equation 9's weighted mean, over some links from some rows of x, or from all (None).
Pool = Callable[[Pairs, Tensor | None], Tensor]


class Rows(NamedTuple):
    """A range of nodes. ``torch.compile`` would take the ends of a ``slice`` for constants."""

    start: int
    stop: int

    def of(self, table: Tensor) -> Tensor:
        """Their rows; a slice of everything would still cost a copy in the backward pass."""
        return table if self.size == table.size(0) else table[self.start : self.stop]

    @property
    def size(self) -> int:
        return self.stop - self.start


class Inbox(NamedTuple):
    """All that a range of nodes receives in one layer. Nodes go by their rows of x."""

    receivers: Rows
    edges: Pairs
    #: e, one row for each edge.
    edge: Tensor
    #: The column in which each edge's target lists its source in its Jaccard vector, or -1.
    edge_slots: Tensor
    sampled: Pairs
    #: From virtual nodes, which are numbered after the real ones; a receiver's come together.
    links: Pairs
    #: The number of the graph's edges that each edge stands for, if only some were drawn.
    scale: Tensor | None = None
    #: Off the host, where lists are padded: which edges, and then which sampled pairs, count.
    live: Tensor | None = None


class Senders(ABC):
    """The nodes that have a state before a layer, and the pairs that the layer is to weigh."""

    #: Each node's id among ``members``, [N].
    ids: Tensor
    #: The ids and hop counts of each Jaccard vector's entries, [N, M], with -1 as padding.
    members: Tensor
    hops: Tensor
    #: Laplacian eigenvectors, [N, eigenvectors].
    laplacian: Tensor
    #: The square root of each node's number of incoming edges, at least 1; [N].
    root_degree: Tensor
    num_graphs: int

    @abstractmethod
    def inboxes(
        self, edge: Tensor, affinity: Affinity, sampler: Sampler | None, samples: int, virtual: int
    ) -> Iterable[Inbox]:
        """Inboxes whose receivers, in order, are the first so many nodes.

        Args:
            edge: e, as ``following`` left it.
            sampler: picks ``samples`` far nodes for each receiver; None for none.
            virtual: the number of virtual nodes of each graph.
        """

    @abstractmethod
    def pooled(self, pool: Pool) -> Tensor:
        """What the virtual nodes read from their graphs."""

    @abstractmethod
    def following(
        self, receivers: int, updated: Tensor, update: EdgeUpdate | None
    ) -> tuple["Senders", Tensor]:
        """The next layer's senders and e, from the last inbox's ê and the way to any other's."""


@dataclass(frozen=True, eq=False)
class Graph(Senders):
    """A whole graph, or a batch of them: every node receives, from all its edges."""

    #: Its edges carry the messages: the caller's, and then any self-loops that were added.
    topology: Topology
    members: Tensor
    hops: Tensor
    laplacian: Tensor
    #: From each node to each virtual node of its graph; graph g has the rows gV .. gV + V - 1.
    links: Pairs
    ids: Tensor
    #: p as it was encoded.
    position: Tensor
    #: The nodes that were given a self-loop.
    loops: Tensor
    #: Which edges count. Off the host every node is given a loop, even if it has one.
    live: Tensor

    @lazy
    def root_degree(self) -> Tensor:  # type: ignore[override]
        target = self.topology.edges.target
        degree = torch.zeros_like(self.ids).index_add(0, target, self.live.long())
        return degree.clamp(min=1).to(self.laplacian.dtype).sqrt()

    @lazy
    def edge_slots(self) -> Tensor:
        source, target = self.topology.edges
        return slots_of(self.members, Pairs(self.ids[source], target))

    @property
    def num_graphs(self) -> int:  # type: ignore[override]
        return len(self.topology.ptr) - 1

    def inboxes(
        self, edge: Tensor, affinity: Affinity, sampler: Sampler | None, samples: int, virtual: int
    ) -> Iterable[Inbox]:
        nodes, edges = len(self.ids), self.topology.edges
        sampled = links = Pairs(edges.source[:0], edges.target[:0])
        live = None if eager_on_cpu(self.live) else self.live
        if sampler is not None:
            with torch.no_grad():
                picks = sampler(affinity, self.topology, samples)
            sampled = as_pairs(picks, self.topology)
            live = None if live is None else torch.cat([live, picks.flatten() >= 0])
        if virtual:
            links = Pairs(self.links.target + nodes, self.links.source)
        return [Inbox(Rows(0, nodes), edges, edge, self.edge_slots, sampled, links, live=live)]

    def pooled(self, pool: Pool) -> Tensor:
        return pool(self.links, None)

    def following(
        self, receivers: int, updated: Tensor, update: EdgeUpdate | None
    ) -> tuple[Senders, Tensor]:
        return self, updated


def virtual_links(batch: Tensor, count: int) -> Pairs:
    """From each node to each of the ``count`` virtual nodes of its graph, node after node."""
    virtual = batch[:, None] * count + torch.arange(count, device=batch.device)
    nodes = torch.arange(len(batch), device=batch.device)
    return Pairs(nodes[:, None].expand_as(virtual).flatten(), virtual.flatten())
