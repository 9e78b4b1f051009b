"""Products of the random walk's transition matrix T = D⁻¹A with a block of vectors."""

import numpy as np

from graphgps_dgtat.ops.adjacency import Adjacency
from graphgps_dgtat.ops.threads import kernel, over_rows


def transition(
    graph: Adjacency,
    x: np.ndarray,
    out: np.ndarray,
    scale: float = 1.0,
    own: float = 0.0,
    keep: float = 0.0,
) -> np.ndarray:
    """Set ``out = scale · T x + own · x + keep · out``, and return it.

    Both are contiguous [N, width], of one float type, and finite. A lone node's row of T is zero.
    """
    work = (len(graph.indices) + len(x)) * x.shape[1]
    over_rows(transition_rows, len(x), *graph, x, out, scale, own, keep, work=work)
    return out


@kernel
def transition_rows(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    x: np.ndarray,
    out: np.ndarray,
    scale: float,
    own: float,
    keep: float,
) -> None:
    """``transition`` on a range of rows, for use inside other kernels."""
    width = x.shape[1]
    total = np.zeros(width, x.dtype)
    for i in range(start, stop):
        slot, end = indptr[i], indptr[i + 1]
        share = scale / max(end - slot, 1)
        while slot + 4 <= end:  # four rows at a time, so that their cache misses overlap
            a, b, c, d = indices[slot], indices[slot + 1], indices[slot + 2], indices[slot + 3]
            for column in range(width):
                total[column] += x[a, column] + x[b, column] + x[c, column] + x[d, column]
            slot += 4
        for rest in range(slot, end):
            a = indices[rest]
            for column in range(width):
                total[column] += x[a, column]
        for column in range(width):
            out[i, column] = share * total[column] + own * x[i, column] + keep * out[i, column]
            total[column] = 0
