"""A sampler's top K for chosen nodes only, out of all nodes of the graph."""

from collections.abc import Callable

import torch
from torch import Tensor

from graphgps_dgtat.ops.attention.affinity import Affinity
from graphgps_dgtat.ops.topk.samplers import Indexed, Sampler, as_pairs, scores_of
from graphgps_dgtat.ops.topk.search import Search
from graphgps_dgtat.ops.topk.ties import TiesTogether, whole_ties
from graphgps_dgtat.ops.topk.topology import Topology

#: From node ids to their rows of the sampler's table, on the CPU.
Ranking = Callable[[Tensor], Tensor]


def ranking(sampler: Sampler, affinity: Affinity, topology: Topology, count: int) -> Ranking:
    """The built-in samplers search for a node when it is first asked for; any other, for all."""
    affinity = affinity.on_cpu()
    if isinstance(sampler, TiesTogether):
        best = ranking(sampler.sampler, affinity, topology, 2 * count + 1)
        return lambda nodes: whole_ties(found := best(nodes), scores_of(found, affinity, nodes))
    if not isinstance(sampler, Indexed):
        table = sampler(affinity, topology, count)
        as_pairs(table, topology)  # which checks it
        return lambda nodes: table[nodes]
    search = Search(affinity, topology, sampler.exact_nodes)
    known = torch.zeros(len(topology.batch), dtype=torch.bool)
    found = torch.empty(len(known), count, dtype=torch.int32)

    def top(nodes: Tensor) -> Tensor:
        new = nodes[~known[nodes]]
        found[new], known[new] = search.top(count, sampler.budget, new).int(), True
        return found[nodes].long()

    return top
