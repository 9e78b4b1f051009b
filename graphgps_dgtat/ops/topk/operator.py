"""The CPU's search as one torch operator, which ``compile``, ``export`` and ``vmap`` can call."""

from typing import Any

import torch
from torch import Tensor

from graphgps_dgtat.ops.attention.affinity import Affinity, Position, Structure
from graphgps_dgtat.ops.pairs import Pairs, require_nodes
from graphgps_dgtat.ops.topk.search import Search
from graphgps_dgtat.ops.topk.small_graphs import are_small, top_of_all_pairs
from graphgps_dgtat.ops.topk.topology import Topology

#: How many nodes to find for each; the budget; and ``exact_nodes`` and ``tolerance`` of ``Search``.
Limits = tuple[int, int, int, float]


def search(affinity: Affinity, topology: Topology, limits: Limits) -> tuple[Tensor, Tensor]:
    """Every node's top nodes and their scores, on the CPU."""
    count, budget, exact_nodes, tolerance = limits
    if are_small(affinity, topology, exact_nodes):
        return top_of_all_pairs(affinity, topology, count)
    return Search(affinity, topology, exact_nodes, tolerance).scored(count, budget)


def search_as_operator(
    affinity: Affinity, topology: Topology, limits: Limits
) -> tuple[Tensor, Tensor]:
    """The same, as one step of a program."""
    *structure, slope = affinity.structure or (None, None, None, 0.0)
    values = [*structure, *(affinity.position or (None, None)), affinity.alpha, affinity.beta]
    detached = [None if value is None else value.detach() for value in values]
    graphs = torch.stack([*topology.edges]), topology.ptr
    return _top_k(*detached, *graphs, slope, topology.batch.size(0), *limits)


@torch.library.custom_op("graphgps_dgtat::top_k", mutates_args=())
def _top_k(
    left: Tensor | None, right: Tensor | None, weight: Tensor | None,
    members: Tensor | None, weights: Tensor | None, alpha: Tensor, beta: Tensor,
    edge_index: Tensor, ptr: Tensor, slope: float,
    nodes: int, count: int, budget: int, exact_nodes: int, tolerance: float,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    require_nodes(edge_index, nodes)
    s = None
    if left is not None and right is not None and weight is not None:
        s = Structure(left, right, weight, slope)
    p = None if members is None or weights is None else Position(members, weights)
    affinity, topology = Affinity(s, p, alpha, beta), Topology(Pairs(*edge_index), ptr)
    top, scores = search(
        affinity.on_cpu(), topology.on_cpu(), (count, budget, exact_nodes, tolerance)
    )
    return top.to(ptr.device), scores.to(alpha)


@_top_k.register_fake
def _shapes(*args: Any) -> tuple[Tensor, Tensor]:
    alpha, ptr, shape = args[5], args[8], args[10:12]
    return ptr.new_empty(shape), alpha.new_empty(shape)


@_top_k.register_vmap
def _one_at_a_time(info: Any, dims: tuple[int | None, ...], *args: Any) -> Any:
    def member(n: int) -> list[Any]:
        return [a if dim is None else a.select(dim, n) for a, dim in zip(args, dims, strict=True)]

    results = [_top_k(*member(n)) for n in range(info.batch_size)]
    return tuple(map(torch.stack, zip(*results, strict=True))), (0, 0)
