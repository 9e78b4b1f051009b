"""``TripleAttention`` for a part of the receivers at a time, on graphs too large for one step.

Nothing is stored for an edge between layers. Equation 4 reads only e and what its two ends held in
that layer, so a part works its edges' ê out again from the first layer on.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import torch
from torch import Tensor
from torch.nn import functional as F

from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.nn.dgtat.position import SharedPositionUpdate
from graphgps_dgtat.nn.dgtat.scores import EdgeScore, halves
from graphgps_dgtat.nn.dgtat.virtual import VirtualUpdate
from graphgps_dgtat.ops.attention.affinity import Position, Structure
from graphgps_dgtat.ops.attention.aggregate import aggregate, normalize
from graphgps_dgtat.ops.attention.jaccard import slots_of
from graphgps_dgtat.ops.attention.root import signed_root
from graphgps_dgtat.ops.attention.scores import additive_score
from graphgps_dgtat.ops.dropout import dropout
from graphgps_dgtat.ops.minibatch.plans import Part
from graphgps_dgtat.ops.pairs import Pairs, join

#: Nodes that the virtual nodes score at a time.
POOLED_ROWS = 1 << 16


class _EdgeUpdate(NamedTuple):
    """Equation 4 of an earlier layer, ready for any edge."""

    score: EdgeScore
    left: Tensor
    right: Tensor
    structure: Structure | None

    def __call__(self, edge: Tensor, edges: Pairs) -> Tensor:
        s = self.structure.between(edges) if self.structure else edge.new_zeros(len(edge))
        return self.score(self.left, self.right, edge, s, edges)[1]


@dataclass(frozen=True, kw_only=True)
class Streams:
    """``State`` for a plan's nodes. s and p cover those that have a state at this depth."""

    #: Their ids, the roots of their degrees and the members of ``position`` are the whole graph's.
    nodes: Tensor
    root_degree: Tensor
    laplacian: Tensor
    hops: Tensor
    structure: Tensor
    position: Position
    virtual: Tensor | None = None
    edge_updates: tuple[_EdgeUpdate, ...] = ()


class Senders:
    """What one layer computes once for each node, x [S, dim], and for each virtual node."""

    def __init__(
        self, layer: TripleAttention, x: Tensor, virtual: Tensor | None, streams: Streams
    ) -> None:
        self.layer, self.virtual, self.streams, self.count = layer, virtual, streams, len(x)
        laplacian = streams.laplacian[: len(x)]
        self.affinity = layer.affinity.of(x, streams.structure, streams.position, laplacian)
        senders = x if virtual is None else torch.cat([x, virtual])
        self.left, self.right = halves(layer.attribute(senders))
        self.values = layer.value(senders)
        self.root_degree = F.pad(streams.root_degree[: len(x)], (0, len(senders) - len(x)), value=1)

    def send(self, part: Part, edge: Tensor) -> tuple[Tensor, Tensor]:
        """The receivers' messages and next p, given their edges' first encodings e."""
        layer, rows = self.layer, part.receivers
        edges = Pairs(*(end.to(edge.device) for end in part.edges))
        sampled, links = self._far_pairs(part)
        far, real = join(sampled, links), join(edges, sampled)
        pairs, stored = join(real, links), len(edge)

        s, p = self.affinity.parts(real)  # (2), (3)
        priors = (self.affinity.alpha * s + self.affinity.beta * p)[:, None]
        structure = self.streams.structure[rows]
        scores = layer.priors(priors[:stored], priors[stored:], len(links.source), structure)
        for update in self.streams.edge_updates:
            edge = update(edge, edges)
        on_edges, edge = layer.edge(self.left, self.right, edge, s[:stored], edges)  # (4)
        attribute = [on_edges]
        if layer.far_score is not None:
            far_scores = additive_score(self.left, self.right, layer.far_score, far)
            attribute.append(signed_root(far_scores))
        scores = scores + torch.cat(attribute)  # (5), (6)

        if layer.options.normalization == "linear":
            scores = (F.softplus(scores) + 1e-12).log()
        scale = F.pad(part.scale.to(scores), (0, len(far.source)), value=1)[:, None]
        local, receivers = Pairs(pairs.source, pairs.target - rows.start), rows.stop - rows.start
        weights = normalize(scores + scale.log(), local.target, receivers, "softmax")
        position = self._next_position(rows, real, weights, scale)
        weights = dropout(weights, layer.options.dropout, layer.training)
        if layer.block_options.scaling == "symmetric":
            root = self.root_degree
            weights = weights * (root[pairs.target] / root[pairs.source])[:, None]
        sums = aggregate(weights, self.values, local, receivers)  # (7)
        return layer.with_edges(sums, weights, edge, local.target), position

    def next_streams(self, position: Tensor) -> Streams:
        """For the next layer, whose senders are this one's receivers; ``position`` is their p."""
        layer, streams, count = self.layer, self.streams, len(position)
        update = _EdgeUpdate(layer.edge, self.left, self.right, self.affinity.structure)
        return replace(
            streams,
            structure=layer.next_structure(streams.structure[:count]),
            position=Position(streams.position.members[:count], position),
            virtual=self.virtual,
            edge_updates=(*streams.edge_updates, update) if layer.options.learnable else (),
        )

    def _far_pairs(self, part: Part) -> tuple[Pairs, Pairs]:
        """The pairs from sampled nodes, and those from virtual nodes."""
        device = self.left.device
        receivers = torch.arange(part.receivers.start, part.receivers.stop, device=device)
        picks = receivers.new_empty(0, 0) if part.picks is None else part.picks.to(device)
        row, column = (picks >= 0).nonzero().unbind(1)
        virtual = torch.arange(self.count, len(self.left), device=device)
        links = Pairs(virtual.repeat(len(receivers)), receivers.repeat_interleave(len(virtual)))
        return Pairs(picks[row, column], receivers[row]), links

    def _next_position(self, rows: slice, real: Pairs, weights: Tensor, scale: Tensor) -> Tensor:
        """Equation 8, from the attention that each drawn edge has on its own account."""
        streams, count = self.streams, len(real.source)
        members, position = (table[rows] for table in streams.position)
        if self.layer.position_update is None:
            return position
        update = cast(SharedPositionUpdate, self.layer.position_update)
        named = Pairs(streams.nodes[real.source], real.target - rows.start)
        attention = (weights[:count] / scale[:count]).mean(1)
        slots = slots_of(members, named)
        return update.updated(position, streams.hops[rows].long(), named.target, slots, attention)


def pool_all(update: VirtualUpdate, z: Tensor, x: Tensor, structure: Tensor) -> Tensor:
    """Σ_j b_vj x_j of equation 9, for the virtual nodes z [V, dim] over the nodes x [n, dim]."""
    blocks, virtual = [], torch.arange(len(z), device=z.device)
    for block, s in zip(x.split(POOLED_ROWS), structure.split(POOLED_ROWS), strict=True):
        nodes = torch.arange(len(block), device=z.device)
        links = Pairs(nodes.repeat_interleave(len(z)), virtual.repeat(len(block)))
        blocks.append(update.scores(z, block, s, links))
    scores = torch.cat(blocks).view(len(x), len(z), -1)  # [n, V, heads]
    mass = (scores - scores.detach().amax(0)).exp()
    total = torch.einsum("nvh,nhc->vhc", mass, x.unflatten(1, (mass.size(2), -1)))
    return (total / mass.sum(0)[:, :, None]).flatten(1)
