"""A sampler's top K for chosen nodes only, out of all nodes of the graph."""

from collections.abc import Callable

import torch
from torch import Tensor

from graphgps_dgtat.ops.attention.affinity import Affinity
from graphgps_dgtat.ops.topk.samplers import Indexed, Sampler, as_pairs
from graphgps_dgtat.ops.topk.search import Search
from graphgps_dgtat.ops.topk.ties import TOLERANCE, TiesTogether, whole_ties
from graphgps_dgtat.ops.topk.topology import Topology

#: From node ids to their rows of the sampler's table, on the CPU.
Ranking = Callable[[Tensor], Tensor]


def ranking(sampler: Sampler, affinity: Affinity, topology: Topology, count: int) -> Ranking:
    """The built-in samplers search for a node when it is first asked for; any other, for all."""
    together = isinstance(sampler, TiesTogether)
    inner = sampler.sampler if isinstance(sampler, TiesTogether) else sampler
    affinity = affinity.on_cpu()
    if not isinstance(inner, Indexed):
        table = sampler(affinity, topology, count)
        as_pairs(table, topology)  # which checks it
        return lambda nodes: table[nodes]
    tolerance = TOLERANCE if together and not inner.budget_by_id else 0.0
    search = Search(affinity, topology, inner.exact_nodes, tolerance)
    known = torch.zeros(len(topology.batch), dtype=torch.bool)
    found = torch.empty(len(known), 2 * count if together else count, dtype=torch.int32)

    def top(nodes: Tensor) -> Tensor:
        new = nodes[~known[nodes]]
        best, scores = search.scored(2 * count + 1 if together else count, inner.budget, new)
        found[new], known[new] = (whole_ties(best, scores) if together else best).int(), True
        return found[nodes].long()

    return top
