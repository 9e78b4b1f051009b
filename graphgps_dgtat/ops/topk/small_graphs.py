"""The top K in a batch of small graphs, where scoring every pair is quicker than any index."""

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.ops.attention.affinity import Affinity
from graphgps_dgtat.ops.attention.jaccard import TINY
from graphgps_dgtat.ops.kernels.simd import LANES, above, larger, load, smaller, store, where, zeros
from graphgps_dgtat.ops.kernels.threads import Array, inner, kernel, over_rows
from graphgps_dgtat.ops.pairs import arrays
from graphgps_dgtat.ops.topk.topology import Topology

#: A node costs the square of its graph's size; an index costs what a graph of this size does.
_BREAK_EVEN = 56


def are_small(affinity: Affinity, topology: Topology, most_nodes: int) -> bool:
    """Whether ``top_of_all_pairs`` pays. It does not on a few nodes of a large encoded graph."""
    sizes = np.diff(topology.ptr.numpy()).astype(np.float64)
    if sizes.max() > most_nodes or (sizes**3).sum() > _BREAK_EVEN**2 * sizes.sum():
        return False
    return affinity.position is None or affinity.position.members.numpy().max() < 4 * sizes.sum()


def top_of_all_pairs(affinity: Affinity, topology: Topology, count: int) -> tuple[Tensor, Tensor]:
    """What ``Search.scored`` gives without a budget."""
    s, p = affinity.both(len(topology.batch))
    scores = arrays(s.left, s.right, affinity.alpha * s.weight, *p)
    top, reached = (
        torch.full((len(s.left), count), -1),
        s.left.new_full((len(s.left), count), -np.inf),
    )
    inputs = *arrays(topology.ptr, *topology.neighbours), *scores, s.slope, affinity.beta.item()
    over_rows(_top, len(topology.ptr) - 1, *inputs, *arrays(top, reached), work=500 * len(top))
    return top, reached


@kernel
def _top(
    start: int, stop: int, ptr: Array, neighbour_ptr: Array, neighbours: Array, left: Array,
    right: Array, weight: Array, members: Array, weights: Array, slope: float, beta: float,
    top: Array, reached: Array,
) -> None:  # fmt: skip
    """A graph's tables are transposed, so that the lanes run over its nodes j."""
    for g in range(start, stop):
        first, size = ptr[g], ptr[g + 1] - ptr[g]
        width, low, high = size + -size % LANES, 2**31, 0
        for i in range(first, first + size):
            for slot in range(members.shape[1]):
                if weights[i, slot] > 0:
                    low, high = min(low, members[i, slot]), max(high, members[i, slot] + 1)
        points = np.zeros((len(weight), width), left.dtype)
        held = np.zeros((max(high - low, 1), width), left.dtype)
        sums, scores, ahead, ranks = np.zeros((4, width), left.dtype)
        for j in range(size):
            for c in range(len(weight)):
                points[c, j] = right[first + j, c]
            for slot in range(members.shape[1]):
                if weights[first + j, slot] > 0:
                    held[members[first + j, slot] - low, j] = weights[first + j, slot]
                    sums[j] += weights[first + j, slot]

        for i in range(first, first + size):
            for j in range(0, width, LANES):
                structural, common = zeros(left), zeros(left)
                for c in range(len(weight)):
                    z = load(points, (c, j)) + left[np.uint64(i), c]
                    structural += larger(z, z * slope) * weight[c]
                for slot in range(members.shape[1]):
                    member, own = members[np.uint64(i), slot], weights[np.uint64(i), slot]
                    if member < 0:
                        break
                    common += smaller(load(held, (member - low if own > 0 else 0, j)), own)
                either = larger(load(sums, (j,)) + sums[i - first] - common, TINY)
                store(scores, (j,), structural + common * beta / either)
            scores[i - first] = -np.inf
            for at in range(neighbour_ptr[i], neighbour_ptr[i + 1]):
                if first <= neighbours[at] < first + size:
                    scores[neighbours[at] - first] = -np.inf
            _rank(scores, size, i - first, ahead, ranks)
            for j in range(size):
                rank = np.int64(ranks[j])
                if rank < top.shape[1] and scores[j] > -np.inf:
                    top[i, rank], reached[i, rank] = first + j, scores[j]


@inner
def _rank(scores: Array, size: int, i: int, ahead: Array, ranks: Array) -> None:
    """Count the nodes that beat each one. Of equals, the next ids after i win, cyclically."""
    for j in range(size):
        ahead[j] = j - i + size * (j < i)
    none, one = zeros(scores), zeros(scores) + 1
    for j in range(0, size, LANES):
        own, steps, count = load(scores, (j,)), load(ahead, (j,)), none
        for k in range(size):
            other = none + scores[k]
            if_tied = where(above(steps, ahead[k]), one, 0)
            count += where(above(other, own), one, where(above(own, other), none, if_tied))
        store(ranks, (j,), count)
