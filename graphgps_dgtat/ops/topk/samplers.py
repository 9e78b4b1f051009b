"""Samplers: for each node, the K non-neighbours of its own graph with the highest affinity.

A sampler returns an int64 table [N, K], best first, with -1 where a node has fewer than K
non-neighbours. Among equal scores node i takes the ids that follow i, going round; the model wraps
its sampler in ``TiesTogether``, so that ids do not matter.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.ops.attention.affinity import Affinity, Position, Structure
from graphgps_dgtat.ops.memo import memoized
from graphgps_dgtat.ops.pairs import Pairs, eager_on_cpu
from graphgps_dgtat.ops.topk.operator import Limits, search, search_as_operator
from graphgps_dgtat.ops.topk.table import best_in_table
from graphgps_dgtat.ops.topk.topology import Topology
from graphgps_dgtat.ops.transforms import eager

Sampler = Callable[[Affinity, Topology, int], Tensor]

#: The largest graph that ``auto`` samples exactly.
EXACT_NODES = 5_000
#: Entries of hubs' lists, and boxes or points, that the indexed sampler may read for one node.
BUDGET = 1024


class Scoring(ABC):
    """A sampler that also knows the scores of the nodes that it finds."""

    def __call__(self, affinity: Affinity, topology: Topology, count: int) -> Tensor:
        return self.scored(affinity, topology, count)[0]

    @abstractmethod
    def scored(
        self, affinity: Affinity, topology: Topology, count: int, tolerance: float = 0.0
    ) -> tuple[Tensor, Tensor]:
        """The table, and α s_ij + β p_ij for each of its entries.

        A ``tolerance`` says that the caller will treat scores that are so close as ties.
        """


@dataclass(frozen=True)
class Indexed(Scoring):
    """Nearly the top K in near-linear time, for graphs of more than ``exact_nodes`` nodes."""

    budget: int = BUDGET
    exact_nodes: int = 0
    #: Whether the budget may end among tied nodes, by id, even under ``TiesTogether``.
    budget_by_id: bool = False

    def scored(
        self, affinity: Affinity, topology: Topology, count: int, tolerance: float = 0.0
    ) -> tuple[Tensor, Tensor]:
        limits = count, self.budget, self.exact_nodes, 0.0 if self.budget_by_id else tolerance
        if not eager():
            return search_as_operator(affinity, topology, limits)
        top, scores = _searched(affinity.on_cpu(), topology.on_cpu(), limits)
        return top.to(topology.ptr.device, copy=True), scores.to(topology.ptr.device)


@dataclass(frozen=True)
class InTensors(Scoring):
    """Nearly the top K, out of a table of candidates. It never leaves the device or waits."""

    def scored(
        self, affinity: Affinity, topology: Topology, count: int, tolerance: float = 0.0
    ) -> tuple[Tensor, Tensor]:
        return best_in_table(affinity, topology, count, tolerance=tolerance)


@dataclass(frozen=True)
class Automatic(Indexed):
    """``InTensors`` on a GPU, if the graph has candidates."""

    def scored(
        self, affinity: Affinity, topology: Topology, count: int, tolerance: float = 0.0
    ) -> tuple[Tensor, Tensor]:
        if topology.ptr.is_cpu or topology.offsets is None:
            return super().scored(affinity, topology, count, tolerance)
        return best_in_table(affinity, topology, count, tolerance=tolerance)


#: The true top K, in bounded memory. Around hubs its time can be quadratic.
exact: Sampler = Indexed(exact_nodes=2**62)
tensor: Sampler = InTensors()
auto: Sampler = Automatic(exact_nodes=EXACT_NODES)


def _searched(affinity: Affinity, topology: Topology, limits: Limits) -> tuple[Tensor, Tensor]:
    """On one graph, all views and the evaluation before share the first layer's scores."""
    s, p = affinity.structure, affinity.position
    if s is None or p is None or p.weights.requires_grad or len(topology.ptr) > 2:
        return search(affinity, topology, limits)
    return _search_once(p.weights, affinity.alpha, affinity.beta, p.members, topology, limits, *s)


@memoized
def _search_once(
    weights: Tensor,
    alpha: Tensor,
    beta: Tensor,
    members: Tensor,
    topology: Topology,
    limits: Limits,
    *structure: Any,
) -> tuple[Tensor, Tensor]:
    affinity = Affinity(Structure(*structure), Position(members, weights), alpha, beta)
    return search(affinity, topology, limits)


def scores_of(top: Tensor, affinity: Affinity, nodes: Tensor | None = None) -> Tensor:
    """α s_ij + β p_ij for each entry of a table for ``nodes``, or for all; -inf in the padding."""
    nodes = torch.arange(top.size(0), device=top.device) if nodes is None else nodes
    pairs = Pairs(top.flatten(), nodes[:, None].expand_as(top).flatten())
    return affinity.between(pairs).view_as(top)


def as_pairs(top: Tensor, topology: Topology) -> Pairs:
    """Check a sampler's table, which may be a user's, and list its pairs.

    Unless ``eager_on_cpu``, all its entries are listed, and padding becomes self-loops.
    """
    nodes = topology.batch.size(0)
    if top.dim() != 2 or top.size(0) != nodes or top.dtype != torch.int64:
        raise InputError(
            f"a sampler must return int64 ids of shape [{nodes}, K], "
            f"not {top.dtype} of shape {list(top.shape)}"
        )
    if not eager_on_cpu(top):
        own = torch.arange(nodes, device=top.device)[:, None].expand_as(top)
        return Pairs(top.where(top >= 0, own).flatten(), own.flatten())
    entries = (top.flatten() >= 0).nonzero().flatten()
    source, target = top.take(entries), entries // top.size(1)
    if len(source) and source.max() >= nodes:
        raise InputError(f"the sampler chose node {int(source.max())}, but there are {nodes}")
    if len(topology.ptr) > 2 and not torch.equal(*map(topology.batch.take, (source, target))):
        raise InputError("the sampler chose a node of another graph of the batch: see topology.ptr")
    return Pairs(source, target)
