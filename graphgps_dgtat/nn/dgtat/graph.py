"""What the attention asks of a graph. A whole graph and a mini-batch differ only in the answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor
from torch.nn import functional as F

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

    def mean_attention(self, weights: Tensor) -> Tensor:
        """Equation 8's a for each real pair: the mean over heads, for one edge of the graph."""
        edges, sampled, _ = self.counts
        a = weights[: edges + sampled].mean(1)
        return a if self.edge_scale is None else a / F.pad(self.edge_scale, (0, sampled), value=1)


class Update(NamedTuple):
    """What a layer makes of some targets: x̂, p̂, their edges' ê, and how it weighed the pairs."""

    x: Tensor
    p: Tensor
    e: Tensor
    trace: Trace | None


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
    def propagate(self, attend: Callable[[Chunk], Update], e: Tensor, far: FarNodes) -> Update:
        """Run ``attend`` on each chunk, and join the results. The targets are the first nodes."""

    @abstractmethod
    def pool(self, pool: Pool, x: Tensor, structure: Tensor) -> Tensor:
        """What the virtual nodes read from their graphs."""

    def for_next_layer(self, targets: int, update_edges: EdgeUpdate | None) -> "Graph":
        """The graph after a layer that had so many targets, and that updated e in this way."""
        return self
