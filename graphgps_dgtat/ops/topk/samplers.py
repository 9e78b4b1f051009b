"""Samplers: for each node, the K non-neighbours of its own graph with the highest affinity.

A sampler returns an int64 table [N, K], best first, with -1 where a node has fewer than K
non-neighbours. Among equal scores node i takes the ids that follow i, going round: on a regular
graph, lowest-id-first would send every node to the same K.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.ops.attention.affinity import Affinity
from graphgps_dgtat.ops.pairs import Pairs, fusable
from graphgps_dgtat.ops.topk.search import Search
from graphgps_dgtat.ops.topk.topology import Topology

Sampler = Callable[[Affinity, Topology, int], Tensor]

#: The largest graph that ``auto`` samples exactly.
EXACT_NODES = 5_000
#: Entries of hubs' lists, and boxes or points, that the indexed sampler may read for one node.
BUDGET = 1024
_PAIRS_PER_BLOCK = 1 << 18


def exact(affinity: Affinity, topology: Topology, count: int) -> Tensor:
    """The true top K, in bounded memory. Around hubs its time can be quadratic."""
    if fusable(affinity.alpha):
        return Search(affinity.on_cpu(), topology).top(count)
    return brute_force(affinity, topology, count)


@dataclass(frozen=True)
class Indexed:
    """Nearly the top K in near-linear time, for graphs of more than ``exact_nodes`` nodes."""

    budget: int = BUDGET
    exact_nodes: int = 0

    def __call__(self, affinity: Affinity, topology: Topology, count: int) -> Tensor:
        if topology.ptr.diff().max() <= self.exact_nodes:
            return exact(affinity, topology, count)
        search = Search(affinity.on_cpu(), topology.on_cpu())
        return search.top(count, self.budget).to(topology.ptr.device)


auto: Sampler = Indexed(exact_nodes=EXACT_NODES)


def brute_force(affinity: Affinity, topology: Topology, count: int) -> Tensor:
    """Score every pair within each graph, a block of nodes at a time, in plain torch."""
    ptr, batch, (source, target) = topology.ptr, topology.batch, topology.edges
    joined = torch.cat([(target << 32) + source, (source << 32) + target]).unique()
    steps = torch.arange(1, int(ptr.diff().max()) + 1, device=ptr.device)
    picks = ptr.new_full((len(batch), count), -1)
    nodes = torch.arange(len(batch), device=ptr.device)
    for block in nodes.split(max(1, _PAIRS_PER_BLOCK // len(steps))):
        i, first, size = block[:, None], ptr[batch[block], None], ptr.diff()[batch[block], None]
        j = first + (i - first + steps) % size  # in the order of the tie rule
        allowed = (steps < size) & ~torch.isin((i << 32) + j, joined)
        scores = affinity.between(Pairs(j.flatten(), i.expand_as(j).flatten())).view_as(j)
        scores = scores.masked_fill(~allowed, -torch.inf)
        best = scores.argsort(dim=1, descending=True, stable=True)[:, :count]
        picks[block, : best.size(1)] = j.masked_fill(~allowed, -1).gather(1, best)
    return picks


def as_pairs(picks: Tensor, topology: Topology) -> Pairs:
    """Check a sampler's table, which may be a user's, and list its picks."""
    nodes = len(topology.batch)
    if picks.dim() != 2 or len(picks) != nodes or picks.dtype != torch.int64:
        raise InputError(
            f"a sampler must return int64 ids of shape [{nodes}, K], "
            f"not {picks.dtype} of shape {list(picks.shape)}"
        )
    target, column = (picks >= 0).nonzero().unbind(1)
    source = picks[target, column]
    if len(source) and source.max() >= nodes:
        raise InputError(f"the sampler picked node {int(source.max())}, but there are {nodes}")
    return Pairs(source, target)
