"""Each node's nearest nodes, and how many hops away they are."""

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.ops.graph.adjacency import Adjacency, first_at_least
from graphgps_dgtat.ops.kernels.threads import Array, kernel, over_rows_with_bar

#: Hop counts are stored as int8. The weight exp(-hops²/2) is zero in float64 from 39 hops on.
_MOST_LEVELS = 128
_ROUNDS = 3


def nearest_nodes(graph: Adjacency, hops: int, size: int) -> tuple[Tensor, Tensor]:
    """The ``size`` nearest nodes of every node, among those ``0 … hops - 1`` hops away.

    Ties: line all nodes up by degree, then id. Among equally distant nodes, a row takes first those
    that stand before its own node, closest first, and then those after it, closest first. So hubs
    come last, and the leaves of one hub do not all name the same few nodes. A row reads at most
    ``size`` entries of ``size`` neighbour lists, whatever the degrees are.

    Returns:
        offsets: int32 [N, size], member id - own id, nearest first; 0 in padding.
        distances: int8 [N, size], hop counts; -1 in padding, which comes last.
    """
    offsets, distances = _nearest(graph, np.argsort(graph.degree, kind="stable"), hops, size, True)
    return torch.from_numpy(offsets), torch.from_numpy(distances)


def rarest_nodes(graph: Adjacency, hops: int, size: int) -> tuple[Tensor, Tensor]:
    """The same tables, under a tie rule that renumbering keeps.

    Among equally distant nodes, those of lowest degree come first, and then the order of their
    Weisfeiler-Leman colours. All rows thus prefer the same nodes, so that two hubs' rows still
    overlap if their neighbourhoods do. Nodes of one colour are taken together or not at all.
    """
    colours = _colours(graph)
    order = np.lexsort((colours, graph.degree))
    offsets, distances = _nearest(graph, order, hops, size + 1, False)
    colour = colours[offsets + np.arange(graph.num_nodes, dtype=np.int32)[:, None]]
    split = (distances == distances[:, -1:]) & (colour == colour[:, -1:])
    offsets[split], distances[split] = 0, -1
    return torch.from_numpy(offsets[:, :-1].copy()), torch.from_numpy(distances[:, :-1].copy())


def _colours(graph: Adjacency) -> Array:
    """A hash of each node's surroundings, from some rounds of colour refinement."""
    colours, linked = graph.degree.astype(np.uint64), graph.degree > 0
    for _ in range(_ROUNDS):
        sent = (colours + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        sent ^= sent >> np.uint64(29)
        colours = sent * np.uint64(0xBF58476D1CE4E5B9)
        colours[linked] += np.add.reduceat(sent[graph.indices], graph.indptr[:-1][linked])
    return colours


def _nearest(
    graph: Adjacency, order: Array, hops: int, size: int, from_own: bool
) -> tuple[Array, Array]:
    n, levels = graph.num_nodes, min(hops, size, _MOST_LEVELS)
    offsets = np.zeros((n, size), np.int32)
    distances = np.full((n, size), -1, np.int8)
    arguments = *graph.renumbered(order), order, levels, from_own, offsets, distances
    over_rows_with_bar("Nearest nodes", _search, n, *arguments, work=4 * n * size**2)
    return offsets, distances


@kernel
def _search(
    start: int, stop: int, indptr: Array, indices: Array, order: Array, hops: int, from_own: bool,
    offsets: Array, distances: Array,
) -> None:  # fmt: skip
    """Breadth-first search in a graph whose ids are positions in ``order``, which undoes that."""
    size = offsets.shape[1]
    members, keys = np.empty(size, np.int64), np.empty(size, np.int64)
    seen_by = np.full(len(order), -1, np.int32)
    for i in range(start, stop):
        members[0], seen_by[i], distances[order[i], 0] = i, i, 0
        pivot = i if from_own else -1  # ties go down the line from here, and then up
        frontier, level, count = 0, 1, 1  # members[frontier:level] are one hop nearer than the rest
        for hop in range(1, hops):
            for parent in members[frontier:level]:
                first, end = indptr[parent], indptr[parent + 1]
                middle = first_at_least(indices, first, end, pivot)
                for step in range(min(end - first, size)):  # in the order of the tie rule
                    j = indices[middle - 1 - step if step < middle - first else first + step]
                    key = pivot - j if j <= pivot else j
                    if seen_by[j] == i:
                        continue
                    if count == size and key > keys[size - 1]:
                        break
                    seen_by[j] = i
                    count = min(count + 1, size)
                    at = count - 1
                    while at > level and keys[at - 1] > key:
                        members[at], keys[at] = members[at - 1], keys[at - 1]
                        at -= 1
                    members[at], keys[at] = j, key
            for at in range(level, count):
                offsets[order[i], at] = order[members[at]] - order[i]
                distances[order[i], at] = hop
            if count in (level, size):
                break
            frontier, level = level, count
