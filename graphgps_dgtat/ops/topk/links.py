"""The pairs that are worth scoring as missing links, found by the sampler's search."""

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.ops.attention.affinity import Affinity, Position, Structure
from graphgps_dgtat.ops.attention.jaccard import jaccard_vectors
from graphgps_dgtat.ops.graph.adjacency import simple_adjacency
from graphgps_dgtat.ops.graph.hops import nearest_nodes
from graphgps_dgtat.ops.pairs import Pairs
from graphgps_dgtat.ops.topk.samplers import auto
from graphgps_dgtat.ops.topk.topology import Topology

#: In a graph of up to so many nodes, every pair is a candidate.
ALL_PAIRS = 2_000
_HOPS, _NEAR, _DIRECTIONS = 3, 32, 16


def candidate_links(
    edge_index: Tensor,
    nodes: int,
    count: int,
    features: Tensor | None = None,
    exact: int = ALL_PAIRS,
) -> Tensor:
    """Unlinked pairs [2, P], each once, among which to look for every node's ``count`` best.

    Each node proposes its best non-neighbours by the overlap p_ij plus, in turn, three guesses at
    s_ij: a mild and a strong liking for high degrees, and one for like ``features``, of which the
    leading columns count.
    """
    topology = Topology(Pairs(*edge_index), torch.tensor([0, nodes]))
    if nodes <= exact:
        everything = torch.triu_indices(nodes, nodes, 1)
        return everything[:, ~topology.joins(*everything)]
    graph, own, one = simple_adjacency(edge_index, nodes), torch.arange(nodes), torch.ones(())
    position = Position(*jaccard_vectors(*nearest_nodes(graph, _HOPS, _NEAR), own, torch.float32))
    degree = torch.from_numpy(np.log1p(graph.degree, dtype=np.float32))[:, None]
    likings = [Structure(0 * degree, degree, gain * one[None], 1.0) for gain in (0.02, 0.15)]
    if features is not None and features.size(1):
        points = features[:, :_DIRECTIONS]
        likings.append(Structure(points, -points, -0.05 * torch.ones(points.size(1)), -1.0))
    keys = []
    for liking in likings:
        top = auto(Affinity(liking, position, one, one), topology, min(2 * count, nodes))
        keys.append((top.minimum(own[:, None]) * nodes + top.maximum(own[:, None]))[top >= 0])
    distinct = torch.cat(keys).unique()
    return torch.stack([distinct // nodes, distinct % nodes])
