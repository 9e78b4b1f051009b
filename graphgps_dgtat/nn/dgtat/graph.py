"""What the attention asks of a graph. A whole graph and a mini-batch differ only in the answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from graphgps_dgtat.nn.dgtat.search_period import SearchPeriod
from graphgps_dgtat.nn.dgtat.trace import Trace
from graphgps_dgtat.nn.rows import Rows
from graphgps_dgtat.ops.attention.affinity import Affinity
from graphgps_dgtat.ops.memo import lazy
from graphgps_dgtat.ops.pairs import Pairs, join
from graphgps_dgtat.ops.topk.samplers import Sampler

#: One layer's equation 4 for any edges: from their e and their ends to ê.
EdgeUpdate = Callable[[Tensor, Pairs], Tensor]
#: Equation 9's weighted mean: from x, s and the nodes' links to a row for each virtual node.
Pool = Callable[[Tensor, Tensor, Pairs], Tensor]


class FarNodes(NamedTuple):
    """The nodes that a layer attends to beside the neighbours."""

    #: Chooses ``samples`` non-neighbours of each node, by ``affinity``; None chooses none.
    sampler: Sampler | None
    affinity: Affinity
    samples: int
    #: The number of virtual nodes of each graph.
    virtual: int
    #: Keeps the sampler's choice for later passes; None if this pass must search.
    period: SearchPeriod | None


@dataclass(frozen=True)
class Chunk:
    """A range of target nodes, with every pair j -> i that they attend to in one layer.

    The P pairs come in three kinds, always in this order: edges, sampled pairs and virtual links.
    Nodes are numbered by their rows of x, and virtual nodes follow the real ones.
    """

    graph: "Graph"
    targets: Rows
    edges: Pairs
    sampled: Pairs
    links: Pairs
    #: e, one row for each edge.
    e: Tensor
    #: How many edges each one counts as: its weight, or the inverse of its chance of being drawn.
    edge_scale: Tensor | None = None
    #: Which edges and sampled pairs are not padding. Only a GPU and ``torch.compile`` pad.
    live: Tensor | None = None
    #: The only targets that have pairs; None if all have.
    only: Tensor | None = None
    #: Equation 3 for the edges, if the graph has it ready.
    p_of_edges: Tensor | None = None

    @property
    def counts(self) -> tuple[int, int, int]:
        """The number of pairs of each kind."""
        return self.edges.source.size(0), self.sampled.source.size(0), self.links.source.size(0)

    @lazy
    def pairs(self) -> Pairs:
        return join(self.edges, self.sampled, self.links)

    @lazy
    def real(self) -> Pairs:
        """The edges and the sampled pairs."""
        return self.pairs.between(0, self.counts[0] + self.counts[1])

    @property
    def far(self) -> Pairs:
        """The sampled pairs and the virtual links."""
        return self.pairs.between(self.counts[0])

    @lazy
    def rows(self) -> Tensor:
        """Each pair's target, counted from the chunk's first, [P]."""
        return self.pairs.target - self.targets.start if self.targets.start else self.pairs.target

    @property
    def scale(self) -> Tensor | None:
        """How many times each pair counts in the normalisation, [P]; None if each counts once."""
        _, sampled, links = self.counts
        scale = self.edge_scale
        if scale is not None:
            scale = F.pad(scale, (0, sampled + links), value=1)
        if self.live is None:
            return scale
        live = F.pad(self.live.to(self.e.dtype), (0, links), value=1)
        return live if scale is None else scale * live

    def s_and_p(self, affinity: Affinity) -> tuple[Tensor, Tensor]:
        """s_ij and p_ij of the edges and the sampled pairs."""
        if self.p_of_edges is None or affinity.position is None:
            return affinity.parts(self.real)
        s, _ = replace(affinity, position=None).parts(self.real)
        return s, torch.cat([self.p_of_edges, affinity.position.between(self.sampled)])

    def of_attending(self, table: Tensor) -> Tensor:
        """The rows of the targets that have pairs, in the order of their links."""
        return self.targets.of(table) if self.only is None else table.index_select(0, self.only)

    def per_edge(self, weights: Tensor) -> Tensor:
        """Equation 8's a, [P, heads]: a pair that counts as several has the weight of one."""
        if self.edge_scale is None:
            return weights
        return weights / F.pad(self.edge_scale, (0, sum(self.counts[1:])), value=1)[:, None]


class Update(NamedTuple):
    """What a layer makes of some targets: x̂, p̂, their edges' ê, and how it weighed the pairs."""

    x: Tensor
    p: Tensor
    e: Tensor
    trace: Trace | None


Attend = Callable[[Chunk], Update]


@dataclass(frozen=True, eq=False)
class Graph(ABC):
    """The N nodes that have a state before a layer, and the pairs that the layer is to weigh."""

    #: Each node's id among ``members``, [N].
    ids: Tensor
    #: The ids, hop counts and first values of each Jaccard vector's entries, [N, M]. -1 is padding.
    members: Tensor
    hops: Tensor
    position: Tensor
    #: Laplacian eigenvectors, [N, eigenvectors].
    laplacian: Tensor
    #: The square root of each node's number of incoming edges, at least 1; [N].
    root_degree: Tensor
    num_graphs: int
    #: The network's outputs are wanted for the first so many nodes.
    num_outputs: int

    @abstractmethod
    def propagate(self, attend: Attend, e: Tensor, far: FarNodes, only: Tensor | None) -> Update:
        """Run ``attend`` on each chunk, and join the results. The targets are the first nodes.

        If ``only`` lists the targets whose results will be read, the others need get no pairs.
        """

    @abstractmethod
    def pool(self, pool: Pool, x: Tensor, structure: Tensor) -> Tensor:
        """What the virtual nodes read from their graphs."""

    def for_next_layer(self, targets: int, update_edges: EdgeUpdate | None) -> "Graph":
        """The graph after a layer that had so many targets, and that updated e in this way."""
        return self
