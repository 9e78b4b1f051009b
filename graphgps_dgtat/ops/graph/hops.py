"""Each node's nearest nodes, and how many hops away they are."""

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.ops.graph.adjacency import Adjacency, first_at_least
from graphgps_dgtat.ops.kernels.progress import over_rows_with_bar
from graphgps_dgtat.ops.kernels.threads import kernel

#: Hop counts are stored as int8. The weight exp(-hops²/2) is zero in float64 from 39 hops on.
_MOST_LEVELS = 128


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
    n = graph.num_nodes
    order = np.argsort(graph.degree, kind="stable")
    offsets = np.zeros((n, size), np.int32)
    distances = np.full((n, size), -1, np.int8)
    arguments = *graph.renumbered(order), order, min(hops, size, _MOST_LEVELS), offsets, distances
    over_rows_with_bar("Nearest nodes", _search, n, *arguments, work=4 * n * size**2)
    return torch.from_numpy(offsets), torch.from_numpy(distances)


@kernel
def _search(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    order: np.ndarray,
    hops: int,
    offsets: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Breadth-first search in a graph whose ids are places in the line; ``order`` undoes that."""
    size = offsets.shape[1]
    members, keys = np.empty(size, np.int64), np.empty(size, np.int64)
    seen_by = np.full(len(order), -1, np.int32)
    for i in range(start, stop):
        members[0], seen_by[i], distances[order[i], 0] = i, i, 0
        frontier, level, count = 0, 1, 1  # members[frontier:level] are one hop nearer than the rest
        for hop in range(1, hops):
            for parent in members[frontier:level]:
                first, end = indptr[parent], indptr[parent + 1]
                middle = first_at_least(indices, first, end, i)
                for step in range(min(end - first, size)):  # in the order of the tie rule
                    j = indices[middle - 1 - step if step < middle - first else first + step]
                    key = i - j if j <= i else j
                    if seen_by[j] == i:
                        continue
                    if count == size and key > keys[size - 1]:
                        break
                    seen_by[j] = i
                    count = min(count + 1, size)
                    place = count - 1
                    while place > level and keys[place - 1] > key:
                        members[place], keys[place] = members[place - 1], keys[place - 1]
                        place -= 1
                    members[place], keys[place] = j, key
            for place in range(level, count):
                offsets[order[i], place] = order[members[place]] - order[i]
                distances[order[i], place] = hop
            if count in (level, size):
                break
            frontier, level = level, count
