"""Products of the random walk's transition matrix T = D⁻¹A with a block of vectors."""

import numpy as np

from graphgps_dgtat.ops.adjacency import Adjacency
from graphgps_dgtat.ops.lanes import LANES, blend, prefetch
from graphgps_dgtat.ops.threads import kernel, over_rows

#: How many entries ahead a neighbour's row is requested from memory.
_LOOK_AHEAD = 16


def transition(
    graph: Adjacency,
    x: np.ndarray,
    out: np.ndarray,
    scale: float = 1.0,
    own: float = 0.0,
    keep: float = 0.0,
) -> np.ndarray:
    """Set ``out = scale · T x + own · x + keep · out``, and return it.

    Both are finite, contiguous, of one float type and [N, a multiple of ``LANES``]; they are read
    fastest if they come from ``aligned_zeros``. A lone node's row of T is zero.
    """
    if x.shape != out.shape or len(x) != graph.num_nodes or x.shape[1] % LANES:
        raise ValueError(
            f"expected two blocks [{graph.num_nodes}, a multiple of {LANES}], "
            f"got {x.shape} and {out.shape}"
        )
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
    width, last = x.shape[1], len(indices) - 1
    total = np.zeros(width, x.dtype)
    for i in range(start, stop):
        for slot in range(indptr[i], indptr[i + 1]):
            row, later = indices[slot] * width, indices[min(slot + _LOOK_AHEAD, last)] * width
            for column in range(0, width, LANES):
                prefetch(x, later + column)
                prefetch(x, later + column + LANES // 2)  # float64 takes two cache lines
                blend(total, column, 1.0, x, row + column, 1.0)
        share = scale / max(indptr[i + 1] - indptr[i], 1)
        for column in range(0, width, LANES):
            here = i * width + column
            blend(total, column, share, x, here, own)
            blend(out, here, keep, total, column, 1.0)
            blend(total, column, 0.0, total, column, 0.0)
