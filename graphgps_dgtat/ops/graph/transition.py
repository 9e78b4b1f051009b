"""Products of the random walk's transition matrix T = D⁻¹A with a block of vectors."""

import math

import numpy as np
from numpy.typing import DTypeLike

from graphgps_dgtat.ops.graph.adjacency import Adjacency
from graphgps_dgtat.ops.kernels.simd import LANES, add_to, load, prefetch, store, zeros
from graphgps_dgtat.ops.kernels.threads import Array, kernel, over_rows

#: A cache line of float32. The width of a block is a multiple of it.
LINE = 16
#: How many entries ahead a neighbour's row is requested from memory.
_LOOK_AHEAD = 16


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line. NumPy's own do not, which costs each row one line more."""
    memory = np.zeros(math.prod(shape) + LINE, dtype)
    skip = -memory.ctypes.data % 64 // memory.itemsize
    return memory[skip : skip + math.prod(shape)].reshape(shape)


def transition(
    graph: Adjacency,
    x: Array,
    out: Array,
    scale: float = 1.0,
    own: float = 0.0,
    keep: float = 0.0,
) -> Array:
    """Set ``out = scale · T x + own · x + keep · out``, and return it.

    Both are finite, contiguous, of one float type and [N, a multiple of ``LINE``]; they are read
    fastest if they come from ``aligned_zeros``. A lone node's row of T is zero.
    """
    if x.shape != out.shape or len(x) != graph.num_nodes or x.shape[1] % LINE:
        raise ValueError(
            f"expected two blocks [{graph.num_nodes}, a multiple of {LINE}], "
            f"got {x.shape} and {out.shape}"
        )
    work = (len(graph.indices) + len(x)) * x.shape[1]
    over_rows(transition_rows, len(x), *graph, x, out, scale, own, keep, work=work)
    return out


@kernel
def transition_rows(
    start: int, stop: int, indptr: Array, indices: Array, x: Array, out: Array, scale: float,
    own: float, keep: float,
) -> None:  # fmt: skip
    """``transition`` on a range of rows, for use inside other kernels."""
    width, last = x.shape[1], len(indices) - 1
    total = np.zeros(width, x.dtype)
    for i in range(start, stop):
        for slot in range(indptr[i], indptr[i + 1]):
            j, later = indices[slot], indices[min(slot + _LOOK_AHEAD, last)]
            for line in range(0, width, LINE):
                for column in line, line + LANES:
                    prefetch(x, (later, column))
                    add_to(total, (column,), load(x, (j, column)))
        share = scale / max(indptr[i + 1] - indptr[i], 1)
        for column in range(0, width, LANES):
            here = i, column
            fresh = load(total, (column,)) * share + load(x, here) * own
            store(out, here, fresh + load(out, here) * keep)
            store(total, (column,), zeros(total))
