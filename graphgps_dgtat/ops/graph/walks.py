"""Random-walk probabilities T^t[i, j], with T = D⁻¹A, on the diagonal and on edges."""

import logging

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from graphgps_dgtat.ops.graph.adjacency import Adjacency, edge_array, first_at_least
from graphgps_dgtat.ops.graph.transition import LINE, aligned_zeros, transition, transition_rows
from graphgps_dgtat.ops.kernels.simd import prefetch
from graphgps_dgtat.ops.kernels.threads import Array, kernel, over_rows, over_rows_with_bar

log = logging.getLogger(__name__)

#: Long walks are exact up to this many additions: nodes × (nodes + entries) × steps.
EXACT_WORK = 1e11
#: Random vectors behind an estimate. Its error falls with the square root of their number.
PROBES = 128
#: An edge table with more values than this (2 GiB of float32) is stored in float16.
FLOAT32_VALUES = 2**29

_EDGES_PER_BLOCK = 2**21


def walk_probabilities(graph: Adjacency, edge_index: Tensor, length: int) -> tuple[Tensor, Tensor]:
    """Steps ``t = 0 … length - 1`` of the walk that starts at i. A lone node's walk ends at once.

    Steps 0 to 2 on edges, and 0 to 3 on the diagonal, are exact at any size. So are later ones
    within ``EXACT_WORK``; beyond, they are Monte Carlo estimates from a fixed seed.

    Args:
        edge_index: [2, E]; each column j -> i is an edge of ``graph`` or a self-loop.

    Returns:
        returns: float32 [N, length], T^t[i, i].
        on_edges: [E, length], T^t[i, j]; float32, or float16 past ``FLOAT32_VALUES``.
    """
    edges = edge_array(edge_index)
    returns = np.zeros((graph.num_nodes, length), np.float32)
    returns[:, 0] = 1
    dtype = np.float32 if edges.shape[1] * length <= FLOAT32_VALUES else np.float16
    on_edges = np.zeros((edges.shape[1], length), dtype)
    closed_forms = length <= (3 if edges.size else 4)  # they reach a step further on the diagonal
    if not closed_forms and walks_are_exact(graph, length):
        _exact_steps(graph, edges, returns, on_edges)
    else:
        _first_steps(graph, edges, returns, on_edges)
        if not closed_forms:
            log.info("Estimating walks of 3 steps and more from %d random vectors", PROBES)
            _estimate_later_steps(graph, edges, returns, on_edges)
    loops = np.flatnonzero(edges[0] == edges[1])
    on_edges[loops] = returns[edges[0, loops]]
    return torch.from_numpy(returns), torch.from_numpy(on_edges)


def walks_are_exact(graph: Adjacency, length: int) -> bool:
    return graph.num_nodes * (graph.num_nodes + len(graph.indices)) * (length - 1) <= EXACT_WORK


def _edge_blocks(edges: Array) -> list[slice]:
    return [slice(e, e + _EDGES_PER_BLOCK) for e in range(0, edges.shape[1], _EDGES_PER_BLOCK)]


def _slots(graph: Adjacency, rows: Array, columns: Array) -> Array:
    """Where each pair is in ``graph.indices``; a self-loop gets some slot up to ``entries``."""
    slots = np.empty(len(rows), np.int64)
    over_rows(_find_slots, len(rows), *graph, rows, columns, slots, work=50 * len(rows))
    return slots


@kernel
def _find_slots(
    start: int, stop: int, indptr: Array, indices: Array, rows: Array, columns: Array,
    slots: Array,
) -> None:  # fmt: skip
    for e in range(start, stop):
        slots[e] = first_at_least(indices, indptr[rows[e]], indptr[rows[e] + 1], columns[e])


def _exact_steps(graph: Adjacency, edges: Array, returns: Array, on_edges: Array) -> None:
    """Compute the powers of T a block of columns at a time, in float64.

    A block reads only the rows that its walks can reach, so a batch of graphs takes linear time.
    """
    (n, length), linked = returns.shape, graph.degree > 0
    farthest = np.arange(n)
    farthest[linked] = np.maximum(farthest[linked], graph.indices[graph.indptr[1:][linked] - 1])
    cuts = np.r_[0, np.flatnonzero(np.maximum.accumulate(farthest) == np.arange(n)) + 1]
    firsts = np.arange(0, n, LINE)
    low = cuts[cuts.searchsorted(firsts, "right") - 1]
    high = cuts[cuts.searchsorted(np.minimum(firsts + LINE, n))]
    work = int((high - low + graph.indptr[high] - graph.indptr[low]).sum()) * LINE * (length - 1)
    by_slot = np.zeros((len(graph.indices) + 1, length), np.float32)
    arguments = *graph, low, high, returns, by_slot
    over_rows_with_bar("Random walks", _powers, len(firsts), *arguments, work=work)
    on_edges[:] = by_slot[_slots(graph, edges[0], edges[1])]


@kernel
def _powers(
    start: int, stop: int, indptr: Array, indices: Array, low: Array, high: Array,
    returns: Array, by_slot: Array,
) -> None:  # fmt: skip
    """The slot of neighbour i in row j receives T^t[i, j]. No edge leaves ``low … high - 1``."""
    n, length = returns.shape
    power, spare = np.empty((n, LINE)), np.empty((n, LINE))
    for block in range(start, stop):
        first = block * LINE
        last = min(first + LINE, n)
        power[low[block] : high[block]] = 0
        spare[low[block] : high[block]] = 0
        for j in range(first, last):
            power[j, j - first] = 1
        for t in range(1, length):
            transition_rows(low[block], high[block], indptr, indices, power, spare, 1.0, 0.0, 0.0)
            power, spare = spare, power
            for j in range(first, last):
                returns[j, t] = power[j, j - first]
                for slot in range(indptr[j], indptr[j + 1]):
                    by_slot[slot, t] = power[indices[slot], j - first]


def _first_steps(graph: Adjacency, edges: Array, returns: Array, on_edges: Array) -> None:
    """Closed forms, with c_ij = Σ 1/d_m over the common neighbours m of an edge's ends:

    T[i, j] = 1/d_i,  T²[i, j] = c_ij/d_i,  and  T^(t+1)[i, i] = Σ_j T^t[i, j]/d_j.
    """
    n, length = returns.shape
    degree = graph.degree
    inverse = 1 / np.maximum(degree, 1)
    common = np.zeros(len(graph.indices) + 1, np.float32)
    if length > 2:
        arguments = *graph, inverse, common, returns
        work = len(common) * (20 + 4 * len(common) / max(n, 1))
        over_rows_with_bar("Triangles", _count_common, n, *graph, inverse, common, work=work)
        over_rows_with_bar("Short walks", _mirror_and_return, n, *arguments, work=50 * len(common))
    for block in _edge_blocks(edges) if length > 1 else ():
        j, i = edges[0, block], edges[1, block]
        on_edges[block, 1] = step = inverse[i]
        if length > 2:
            on_edges[block, 2] = step * common[_slots(graph, j, i)]


@kernel
def _count_common(
    start: int, stop: int, indptr: Array, indices: Array, inverse: Array,
    common: Array,
) -> None:  # fmt: skip
    """Fill c_ij in the row of the end with more neighbours, by reading the shorter list only."""
    marks = np.zeros(len(inverse) // 8 + 1, np.uint8)  # a bit for each node, to stay in the cache
    for i in range(start, stop):
        neighbours = indices[indptr[i] : indptr[i + 1]]
        for m in neighbours:
            marks[m >> 3] |= 1 << (m & 7)
            prefetch(indices, (indptr[m],))
        for at, j in enumerate(neighbours):
            if (inverse[i], i) < (inverse[j], j):
                total = 0.0
                for m in indices[indptr[j] : indptr[j + 1]]:
                    if marks[np.uint32(m >> 3)] >> (m & 7) & 1:
                        total += inverse[m]
                common[indptr[i] + at] = total
        for m in neighbours:
            marks[m >> 3] = 0


@kernel
def _mirror_and_return(
    start: int, stop: int, indptr: Array, indices: Array, inverse: Array,
    common: Array, returns: Array,
) -> None:  # fmt: skip
    """Copy c_ij to the other end's row, and sum up the returns after two and three steps."""
    for i in range(start, stop):
        two, three = 0.0, 0.0
        for slot in range(indptr[i], indptr[i + 1]):
            j = indices[slot]
            if (inverse[i], i) > (inverse[j], j):
                common[slot] = common[first_at_least(indices, indptr[j], indptr[j + 1], i)]
            two += inverse[j]
            three += inverse[j] * common[slot]
        returns[i, 2] = inverse[i] * two
        if returns.shape[1] > 3:
            returns[i, 3] = inverse[i] * three


def _estimate_later_steps(graph: Adjacency, edges: Array, returns: Array, on_edges: Array) -> None:
    """Let two half-walks meet. With random signs R [N, PROBES] and Y_a = T^a D^-1/2 R,

        T^(a+b)[i, j] = d_j · E⟨Y_a[i], Y_b[j]⟩ / PROBES,

    and the estimate's variance is at most 2 · T^2a[i, i] · T^2b[j, j] · (d_j / d_i) / PROBES. So
    the error shrinks with the probabilities, where counting simulated walks would give mostly
    zeros. Clipping to [0, 1] can only bring an estimate nearer.
    """
    n, length = returns.shape
    degree = np.maximum(graph.degree, 1).astype(np.float32)
    shorter, longer = (aligned_zeros((n, PROBES), np.float32) for _ in range(2))
    np.random.default_rng(0).random(dtype=np.float32, out=shorter)
    shorter -= 0.5
    np.copysign(degree[:, None] ** -0.5, shorter, out=shorter)
    transition(graph, shorter, longer)
    for a in tqdm(range(1, (length + 1) // 2), desc="Random walks", leave=False, disable=None):
        shorter, longer = longer, transition(graph, longer, shorter)  # Y_a and Y_(a+1)
        for t, other in (2 * a, shorter), (2 * a + 1, longer):
            if 4 <= t < length:
                products = np.einsum("np,np->n", shorter, other)
                returns[:, t] = np.clip(products * degree / PROBES, 0, 1)
        first, last = max(2 * a, 3), min(2 * a + 2, length)
        for block in _edge_blocks(edges):
            j, i = edges[0, block], edges[1, block]
            pair = np.empty((len(i), 2), np.float32)
            over_rows(_meet, len(i), i, j, shorter, longer, degree, pair, work=len(i) * PROBES)
            estimates = torch.from_numpy(pair)[:, first - 2 * a : last - 2 * a]
            torch.from_numpy(on_edges)[block, first:last] = estimates  # torch casts to half faster


@kernel
def _meet(
    start: int, stop: int, targets: Array, sources: Array, shorter: Array, longer: Array,
    degree: Array,
    pair: Array,
) -> None:  # fmt: skip
    """Steps 2a and 2a + 1 on each edge. Edges usually come sorted by source, which gets Y_(a+1)."""
    probes = shorter.shape[1]
    for e in range(start, stop):
        later = targets[min(e + 8, stop - 1)]
        for probe in range(0, probes, LINE):
            prefetch(shorter, (later, probe))
        i, j = np.uint64(targets[e]), np.uint64(sources[e])  # unsigned: no wrap-around test
        even, odd = np.float32(0), np.float32(0)
        for probe in range(probes):
            even += shorter[i, probe] * shorter[j, probe]
            odd += shorter[i, probe] * longer[j, probe]
        pair[e, 0] = min(max(even * degree[j] / probes, 0), 1)
        pair[e, 1] = min(max(odd * degree[j] / probes, 0), 1)
