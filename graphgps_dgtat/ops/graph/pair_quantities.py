"""What a graph says about a pair of nodes: its walks, overlap, degrees and distance.

Pairs are grouped by their end of higher degree. One search from there, of at most ``BUDGET`` edges,
serves the whole group, and each pair then reads only the neighbours of its other end.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.ops.graph.adjacency import (
    Adjacency,
    edge_array,
    first_at_least,
    simple_adjacency,
)
from graphgps_dgtat.ops.kernels.threads import kernel, over_rows

#: The longest walk.
STEPS = 8
#: The edges that the walks from one node may cross after their first step; and so its search.
BUDGET = 1 << 14
#: The width of ``PairQuantities.values``.
QUANTITIES = STEPS + 7
#: A walk's probability below this counts as none.
_FLOOR = 1e-6


class PairGraph(NamedTuple):
    """The simple undirected graph, with each node's component and that component's size."""

    adjacency: Adjacency
    component: np.ndarray
    size: np.ndarray

    @classmethod
    def of(cls, edge_index: Tensor, num_nodes: int) -> "PairGraph":
        adjacency = simple_adjacency(edge_index, num_nodes)
        component = adjacency.components()
        return cls(adjacency, component, np.bincount(component)[component])


class PairQuantities(NamedTuple):
    #: [P, QUANTITIES]: see ``pair_quantities``.
    values: Tensor
    #: Pair p's common neighbours are ``common[starts[p] : starts[p + 1]]``.
    common: Tensor
    starts: Tensor


def by_degree(degree: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The same pairs [2, P], each with its end of higher degree, or else of lower id, first."""
    low, high = np.sort(pairs, axis=0)
    return np.where(degree[high] > degree[low], [high, low], [low, high])


def pair_quantities(graph: PairGraph, pairs: Tensor, budget: int = BUDGET) -> PairQuantities:
    """For ``pairs`` [2, P], on the CPU. The order of a pair's ends makes no difference.

    With d the degrees and S = D^-1/2 A D^-1/2, the columns are the logarithms of:

    - S^t[i, j] for t = 2 … STEPS. A walk beyond the budget takes the value of the last one within
      it that has the same parity;
    - 1 + the number of common neighbours, 1 + Adamic-Adar's index, and 0.01 + Jaccard's;
    - 1 + the higher degree, and 1 + the lower one;
    - the size of the smaller of the two components;
    - 1 + the distance, or the least that it can be if the budget ends first; 0 between components;

    and last, 1 if the two are in one component.
    """
    (indptr, indices), degree = graph.adjacency, graph.adjacency.degree
    first, second = by_degree(degree, edge_array(pairs))
    order = np.argsort(first, kind="stable")
    sources, counts = np.unique(first, return_counts=True)
    groups = sources, np.r_[0, counts.cumsum()], order, second, budget
    walks, distance = np.zeros((len(order), STEPS), np.float32), np.zeros(len(order), np.float32)
    work = len(sources) * min(budget, len(indices))
    over_rows(_walks, len(sources), indptr, indices, *groups, walks, work=work)
    over_rows(
        _distances, len(sources), indptr, indices, *groups, graph.component, distance, work=work
    )
    starts, common, adamic_adar = _common_neighbours(indptr, indices, first, second)
    high, low, shared = degree[first], degree[second], np.diff(starts)
    columns = [
        *np.log(walks[:, 1:].T * np.sqrt(high / low.clip(min=1), dtype=np.float32) + _FLOOR),
        *np.log1p([shared, adamic_adar], dtype=np.float32),
        np.log(0.01 + shared / (high + low - shared).clip(min=1)),
        *np.log1p([high, low], dtype=np.float32),
        np.log(np.minimum(graph.size[first], graph.size[second])),
        np.log1p(distance),
        graph.component[first] == graph.component[second],
    ]
    values = np.stack(columns, axis=1, dtype=np.float32, casting="unsafe")
    return PairQuantities(*map(torch.from_numpy, (values, common, starts)))


def adamic_adar(graph: PairGraph, pairs: Tensor) -> Tensor:
    """Σ 1 / log(degree) over each pair's common neighbours, [P]."""
    first, second = by_degree(graph.adjacency.degree, edge_array(pairs))
    return torch.from_numpy(_common_neighbours(*graph.adjacency, first, second)[2])


@kernel
def _walks(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    sources: np.ndarray,
    ends: np.ndarray,
    order: np.ndarray,
    targets: np.ndarray,
    budget: int,
    walks: np.ndarray,
) -> None:
    """``walks[p, t]`` = T^(t + 1)[source, target], for T = D⁻¹A."""
    nodes = len(indptr) - 1
    # sent[k, t]: what k passes to each neighbour after step t. reached[t] lists those that do.
    sent, reached = np.zeros((nodes, STEPS), np.float32), np.empty((STEPS, nodes + 1), np.int32)
    arrived, counts = np.zeros(nodes, np.float32), np.ones(STEPS, np.int64)
    for group in range(start, stop):
        i = sources[group]
        reached[0, 0], sent[i, 0] = i, 1 / max(indptr[i + 1] - indptr[i], 1)
        steps, left = 1, budget
        while steps < STEPS and left >= 0:
            count = 0
            for k in reached[steps - 1, : counts[steps - 1]]:
                share = sent[k, steps - 1]
                for slot in range(indptr[k], indptr[k + 1]):
                    j = indices[slot]
                    reached[steps, count] = j
                    count += arrived[j] == 0
                    arrived[j] += share
            for j in reached[steps, :count]:
                degree = indptr[j + 1] - indptr[j]
                sent[j, steps], arrived[j] = arrived[j] / degree, 0
                left -= degree
            counts[steps] = count
            steps += 1
        for p in order[ends[group] : ends[group + 1]]:
            for slot in range(indptr[targets[p]], indptr[targets[p] + 1]):
                for t in range(STEPS):
                    walks[p, t] += sent[indices[slot], t]
            for t in range(steps, STEPS):
                walks[p, t] = walks[p, t - 2]
        for t in range(steps):
            for j in reached[t, : counts[t]]:
                sent[j, t] = 0


@kernel
def _distances(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    sources: np.ndarray,
    ends: np.ndarray,
    order: np.ndarray,
    targets: np.ndarray,
    budget: int,
    component: np.ndarray,
    distance: np.ndarray,
) -> None:
    """Breadth-first search, a whole level at a time, until the source's targets are found."""
    hops, queue = np.full(len(indptr) - 1, -1, np.int32), np.empty(len(indptr) - 1, np.int32)
    for group in range(start, stop):
        i, pairs = sources[group], order[ends[group] : ends[group + 1]]
        queue[0], hops[i] = i, 0
        head, tail, level, left, waiting = 0, 1, 0, budget, 0
        while left >= 0 and waiting < len(pairs):
            target = targets[pairs[waiting]]
            if hops[target] >= 0 or component[target] != component[i]:
                waiting += 1
                continue
            frontier, head, level = queue[head:tail], tail, level + 1
            for k in frontier:
                for slot in range(indptr[k], indptr[k + 1]):
                    j = indices[slot]
                    if hops[j] < 0:
                        hops[j], queue[tail] = level, j
                        tail += 1
                        left -= indptr[j + 1] - indptr[j]
        for p in pairs:
            j = targets[p]
            if hops[j] >= 0:
                distance[p] = hops[j]
            elif component[j] == component[i]:
                distance[p] = level + 2
                for k in indices[indptr[j] : indptr[j + 1]]:
                    if hops[k] >= 0:
                        distance[p] = level + 1
                        break
        for j in queue[:tail]:
            hops[j] = -1


@kernel
def _common_neighbours(
    indptr: np.ndarray, indices: np.ndarray, first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each neighbour of ``second`` is looked up among those of ``first``, which may be a hub."""
    starts, index = np.zeros(len(first) + 1, np.int64), np.zeros(len(first), np.float32)
    common, count = np.empty(1024, np.int64), 0
    for p in range(len(first)):
        slot, stop = indptr[first[p]], indptr[first[p] + 1]
        theirs = indices[indptr[second[p]] : indptr[second[p] + 1]]
        if count + len(theirs) > len(common):
            common = np.concatenate((common, np.empty(len(common) + len(theirs), np.int64)))
        for k in theirs:
            slot = first_at_least(indices, slot, stop, k)
            if slot < stop and indices[slot] == k:
                common[count] = k
                count += 1
                index[p] += 1 / np.log(max(indptr[k + 1] - indptr[k], 2))
        starts[p + 1] = count
    return starts, common[:count], index
