"""The edges of a message-passing baseline, and the fixed weights of plain propagation."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F
from torch_geometric.data import Data

from graphgps_dgtat.ops.attention.aggregate import aggregate, normalize
from graphgps_dgtat.ops.dropout import dropout
from graphgps_dgtat.ops.graph.batches import node_count
from graphgps_dgtat.ops.graph.propagate import Propagation
from graphgps_dgtat.ops.memo import lazy, memoized
from graphgps_dgtat.ops.pairs import Pairs, eager_on_cpu, require_nodes


@dataclass(frozen=True)
class Neighbors:
    """The P pairs of one graph: its edges between two nodes, then every self-loop if asked for.

    ``neighbors_of`` shares one among all passes; nothing is computed before it is read.
    """

    edge_index: Tensor
    num_nodes: int
    self_loops: bool = True
    #: Whether the weight of j in i's mean is multiplied by sqrt(degree_i / degree_j).
    symmetric: bool = True
    #: Keep the graph's own self-loops with a weight of 0, so that no shape depends on a value.
    padded: bool = False

    @lazy
    def pairs(self) -> Pairs:
        index = self.edge_index.index_select(1, self._proper).long()
        if self.self_loops:
            loops = torch.arange(self.num_nodes, device=index.device)
            index = torch.cat([index, loops.expand(2, -1)], dim=1)
        require_nodes(index, self.num_nodes)
        return Pairs(*index)

    def of_edges(self, edge_attr: Tensor) -> Tensor:
        """Rows for the stored edges [E, d] -> rows for the pairs [P, d], zero on self-loops."""
        loops = self.num_nodes if self.self_loops else 0
        return F.pad(edge_attr.index_select(0, self._proper), (0, 0, 0, loops))

    def propagate(self, x: Tensor) -> Tensor:
        """The neighbours' mean of x [N, d]; by default Â x, with Â = D̃^-1/2 (A + I) D̃^-1/2."""
        return self._uniform(x)

    def diffuse(self, x: Tensor, steps: int) -> Tensor:
        """The mean of x, Â x, … Â^steps x: GRAND's propagation (Feng et al., 2020)."""
        total = x
        for _ in range(steps):
            if eager_on_cpu(x):
                x = self.propagate(x)
            else:  # in plain tensor code, which torch.compile can follow
                x = aggregate(self._weights.to(x.dtype), x, self.pairs, self.num_nodes)
            total = total + x
        return total / (steps + 1) if steps else x

    def attend(self, scores: Tensor, values: Tensor, rate: float, training: bool) -> Tensor:
        """The mean of values [N, d] under the softmax of scores [P, heads], dropped at ``rate``.

        A node without neighbours gets zeros.
        """
        scale = self._counts[:, 0].to(scores.dtype) if self.padded else None
        weights = normalize(scores, self.pairs.target, self.num_nodes, "softmax", scale)
        if self.symmetric:
            weights = weights * self._degree_ratio.to(weights.dtype)
        return aggregate(dropout(weights, rate, training), values, self.pairs, self.num_nodes)

    @lazy
    def _proper(self) -> Tensor:
        source, target = self.edge_index
        if self.padded:
            return torch.arange(source.size(0), device=source.device)
        return (source != target).nonzero().flatten()

    @lazy
    def _counts(self) -> Tensor:
        """0 for padding, and 1 for any other pair; [P, 1]."""
        source, target = self.pairs
        added = torch.arange(source.size(0), device=source.device) >= self._proper.size(0)
        return ((source != target) | added).long()[:, None]

    @lazy
    def _degree(self) -> Tensor:
        zeros = self._counts.new_zeros(self.num_nodes, 1)
        return zeros.index_add(0, self.pairs.target, self._counts).clamp(min=1)

    @lazy
    def _degree_ratio(self) -> Tensor:
        return (self._degree[self.pairs.target] / self._degree[self.pairs.source]).sqrt()

    @lazy
    def _weights(self) -> Tensor:
        weights = self._counts / self._degree[self.pairs.target]
        return weights * self._degree_ratio if self.symmetric else weights

    @lazy
    def _uniform(self) -> Propagation:
        return Propagation(self.pairs, self._weights[:, 0], self.num_nodes)


_shared = memoized(Neighbors)


def neighbors_of(
    data: Data, *, self_loops: bool = True, symmetric: bool = True, may_pad: bool = False
) -> Neighbors:
    """The same object for as long as the graph is unchanged; padded unless ``eager_on_cpu``."""
    padded = may_pad and not eager_on_cpu(data.edge_index)
    return _shared(data.edge_index, node_count(data), self_loops, symmetric, padded)
