"""A k-d tree for each graph, over the points that equation 2 scores."""

from typing import NamedTuple

import numpy as np

from graphgps_dgtat.ops.kernels.simd import LANES, larger, load, smaller, store, zeros
from graphgps_dgtat.ops.kernels.threads import kernel

_LEAF_SIZE = 12


class KDTree(NamedTuple):
    """Box b holds the nodes ``order[start[b]:stop[b]]``. Box g is the root of graph g.

    Equal points always stay together, and a box of nothing else is a leaf whatever its size, so
    masses of equal rows cost no more than one. Ids rise within every leaf.
    """

    order: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    #: The first of a box's two children; ``LEAF``, or ``POINT`` for a leaf of equal points.
    child: np.ndarray
    #: The lowest and highest coordinates in each box, [boxes, D].
    low: np.ndarray
    high: np.ndarray


LEAF, POINT = -1, -2


@kernel
def build_tree(points: np.ndarray, importance: np.ndarray, ptr: np.ndarray) -> KDTree:
    """Halve each box across the coordinate whose extent, times its importance, is greatest."""
    count, dims = points.shape
    graphs = len(ptr) - 1
    room = 2 * count + graphs  # pages that stay untouched cost nothing
    start, stop, child = np.empty((3, room), np.int64)
    low, high = np.empty((room, dims), points.dtype), np.empty((room, dims), points.dtype)
    order, spare = np.arange(count), np.empty(count, np.int64)
    for g in range(graphs):
        start[g], stop[g] = ptr[g], ptr[g + 1]
    box, made = 0, graphs
    while box < made:
        first, last = start[box], stop[box]
        for c in range(0, dims, LANES):
            least, most = zeros(points) + np.inf, zeros(points) - np.inf
            for at in range(first, last):
                point = load(points, (order[at], c))
                least, most = smaller(point, least), larger(point, most)
            store(low, (box, c), least)
            store(high, (box, c), most)
        axis, widest = 0, 0.0
        for c in range(dims):
            extent = (high[box, c] - low[box, c]) * abs(importance[c])
            if extent > widest:
                axis, widest = c, extent
        child[box] = POINT if widest == 0 else LEAF
        if widest > 0 and last - first > _LEAF_SIZE:
            middle = (np.float64(low[box, axis]) + high[box, axis]) / 2
            cut, above = first, 0
            for at in range(first, last):  # a stable partition
                j = order[at]
                order[cut] = spare[above] = j
                below = points[j, axis] < middle
                cut, above = cut + below, above + 1 - below
            for at in range(above):
                order[cut + at] = spare[at]
            if first < cut < last:
                child[box] = made
                start[made], stop[made], start[made + 1], stop[made + 1] = first, cut, cut, last
                made += 2
        box += 1
    return KDTree(order, start[:made], stop[:made], child[:made], low[:made], high[:made])
