"""The subgraph around every node, all in one disjoint graph."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch_geometric.utils import cumsum


class Subgraphs(NamedTuple):
    """M copies of nodes and F copies of edges."""

    #: ``[M]`` each: the node whose subgraph a copy is in, and the node that it copies.
    centers: Tensor
    nodes: Tensor
    #: ``[2, F]`` between the copies, and ``[F]``, the edge that each one copies.
    edge_index: Tensor
    edges: Tensor


def k_hop_subgraphs(edge_index: Tensor, num_nodes: int, hops: int) -> Subgraphs:
    """For each node, the subgraph induced by the nodes that reach it within ``hops`` edges."""
    source, target = edge_index
    degree, by_target = target.bincount(minlength=num_nodes), target.argsort(stable=True)
    starts = cumsum(degree)

    def step_back(members: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each edge into a member: that member, the edge, and its source as a member."""
        nodes = members % num_nodes
        owner = torch.repeat_interleave(degree[nodes])
        shift = starts[nodes] - cumsum(degree[nodes])[:-1]
        edges = by_target[torch.arange(len(owner), device=owner.device) + shift[owner]]
        return owner, edges, (members - nodes)[owner] + source[edges]

    # A member is the number center · N + node.
    members = torch.arange(num_nodes, device=source.device) * (num_nodes + 1)
    for _ in range(hops):
        members = torch.cat([members, step_back(members)[2]]).unique()
    targets, edges, wanted = step_back(members)
    sources = torch.searchsorted(members, wanted).clamp(max=len(members) - 1)
    inside = members[sources] == wanted
    copies = torch.stack([sources, targets])[:, inside]
    return Subgraphs(members // num_nodes, members % num_nodes, copies, edges[inside])
