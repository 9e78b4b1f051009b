"""Samplers: for each node, the K non-neighbours of its own graph with the highest affinity.

A sampler returns an int64 table [N, K], best first, with -1 where a node has fewer than K
non-neighbours. Among equal scores node i takes the ids that follow i, going round: on a regular
graph, lowest-id-first would send every node to the same K.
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
from graphgps_dgtat.ops.pairs import Pairs, eager_on_cpu, fusable
from graphgps_dgtat.ops.topk.search import Search
from graphgps_dgtat.ops.topk.table import best_in_table
from graphgps_dgtat.ops.topk.topology import Topology

Sampler = Callable[[Affinity, Topology, int], Tensor]

#: The largest graph that ``auto`` samples exactly.
EXACT_NODES = 5_000
#: Entries of hubs' lists, and boxes or points, that the indexed sampler may read for one node.
BUDGET = 1024
_PAIRS_PER_BLOCK = 1 << 18


class Scoring(ABC):
    """A sampler that also knows what its picks score."""

    def __call__(self, affinity: Affinity, topology: Topology, count: int) -> Tensor:
        return self.scored(affinity, topology, count)[0]

    @abstractmethod
    def scored(self, affinity: Affinity, topology: Topology, count: int) -> tuple[Tensor, Tensor]:
        """The table, and α s_ij + β p_ij at each of its places."""


@dataclass(frozen=True)
class Indexed(Scoring):
    """Nearly the top K in near-linear time, for graphs of more than ``exact_nodes`` nodes."""

    budget: int = BUDGET
    exact_nodes: int = 0

    def scored(self, affinity: Affinity, topology: Topology, count: int) -> tuple[Tensor, Tensor]:
        budget = self.budget_on(topology)
        if budget is None and not fusable(affinity.alpha):
            picks = brute_force(affinity, topology, count)
            return picks, scores_of(picks, affinity)
        picks, scores = _searched(affinity.on_cpu(), topology.on_cpu(), count, budget)
        return picks.to(topology.ptr.device, copy=True), scores.to(topology.ptr.device)

    def budget_on(self, topology: Topology) -> int | None:
        return None if topology.ptr.diff().max() <= self.exact_nodes else self.budget


@dataclass(frozen=True)
class InTensors(Scoring):
    """Nearly the top K, out of a table of candidates. It never leaves the device or waits."""

    def scored(self, affinity: Affinity, topology: Topology, count: int) -> tuple[Tensor, Tensor]:
        return best_in_table(affinity, topology, count)


@dataclass(frozen=True)
class Automatic(Indexed):
    """``InTensors`` on a GPU and under ``torch.compile``, if the graph has candidates."""

    def scored(self, affinity: Affinity, topology: Topology, count: int) -> tuple[Tensor, Tensor]:
        if eager_on_cpu(topology.ptr) or topology.offsets is None:
            return super().scored(affinity, topology, count)
        return best_in_table(affinity, topology, count)


#: The true top K, in bounded memory. Around hubs its time can be quadratic.
exact: Sampler = Indexed(exact_nodes=2**62)
tensor: Sampler = InTensors()
auto: Sampler = Automatic(exact_nodes=EXACT_NODES)


def _searched(
    affinity: Affinity, topology: Topology, count: int, budget: int | None
) -> tuple[Tensor, Tensor]:
    """The first layer's scores do not read x: all views, and the evaluation before, share them."""
    s, p = affinity.structure, affinity.position
    if s is None or p is None or p.weights.requires_grad:
        return Search(affinity, topology).scored(count, budget)
    return _search_once(
        p.weights, affinity.alpha, affinity.beta, p.members, topology, count, budget, *s
    )


@memoized
def _search_once(
    weights: Tensor,
    alpha: Tensor,
    beta: Tensor,
    members: Tensor,
    topology: Topology,
    count: int,
    budget: int | None,
    *structure: Any,
) -> tuple[Tensor, Tensor]:
    affinity = Affinity(Structure(*structure), Position(members, weights), alpha, beta)
    return Search(affinity, topology).scored(count, budget)


def scores_of(picks: Tensor, affinity: Affinity, nodes: Tensor | None = None) -> Tensor:
    """α s_ij + β p_ij at each place of a table for ``nodes``, or for all; -inf in the padding."""
    nodes = torch.arange(len(picks), device=picks.device) if nodes is None else nodes
    pairs = Pairs(picks.flatten(), nodes[:, None].expand_as(picks).flatten())
    return affinity.between(pairs).view_as(picks)


def brute_force(affinity: Affinity, topology: Topology, count: int) -> Tensor:
    """Score every pair within each graph, a block of nodes at a time, in plain torch."""
    ptr, batch = topology.ptr, topology.batch
    steps = torch.arange(1, int(ptr.diff().max()) + 1, device=ptr.device)
    picks = ptr.new_full((len(batch), count), -1)
    nodes = torch.arange(len(batch), device=ptr.device)
    for block in nodes.split(max(1, _PAIRS_PER_BLOCK // len(steps))):
        i, first, size = block[:, None], ptr[batch[block], None], ptr.diff()[batch[block], None]
        j = first + (i - first + steps) % size  # in the order of the tie rule
        allowed = (steps < size) & ~topology.joins(i, j)
        scores = scores_of(j, affinity, block).masked_fill(~allowed, -torch.inf)
        best = scores.argsort(dim=1, descending=True, stable=True)[:, :count]
        picks[block, : best.size(1)] = j.masked_fill(~allowed, -1).gather(1, best)
    return picks


def as_pairs(picks: Tensor, topology: Topology) -> Pairs:
    """Check a sampler's table, which may be a user's, and list its picks.

    Off the host all its places are listed, and in the padding a node sends to itself.
    """
    nodes = len(topology.batch)
    if picks.dim() != 2 or len(picks) != nodes or picks.dtype != torch.int64:
        raise InputError(
            f"a sampler must return int64 ids of shape [{nodes}, K], "
            f"not {picks.dtype} of shape {list(picks.shape)}"
        )
    if not eager_on_cpu(picks):
        own = torch.arange(nodes, device=picks.device)[:, None].expand_as(picks)
        return Pairs(picks.where(picks >= 0, own).flatten(), own.flatten())
    places = (picks.flatten() >= 0).nonzero().flatten()
    source, target = picks.take(places), places // picks.size(1)
    if len(source) and source.max() >= nodes:
        raise InputError(f"the sampler picked node {int(source.max())}, but there are {nodes}")
    return Pairs(source, target)
