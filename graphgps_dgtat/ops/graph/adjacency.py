"""The simple undirected graph behind an edge list."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.ops.kernels.threads import inner, kernel
from graphgps_dgtat.ops.transforms import reads_graph


class Adjacency(NamedTuple):
    """Compressed rows: node i's neighbours, ascending, are ``indices[indptr[i]:indptr[i + 1]]``.

    Every edge has one entry in each direction, and there are no self-loops.
    """

    indptr: np.ndarray  # int64 [N + 1]
    indices: np.ndarray  # int32 [entries]

    @property
    def num_nodes(self) -> int:
        return len(self.indptr) - 1

    @property
    def degree(self) -> np.ndarray:
        return self.indptr[1:] - self.indptr[:-1]

    def to_scipy(self) -> sparse.csr_array:
        """A as a float64 matrix."""
        entries = np.ones(len(self.indices)), self.indices, self.indptr
        # A csr_matrix narrows its indices to the 32 bits that older SciPy's graph searches need.
        return sparse.csr_array(sparse.csr_matrix(entries, shape=(self.num_nodes, self.num_nodes)))

    def renumbered(self, order: np.ndarray) -> "Adjacency":
        """The same graph, in which node ``order[i]`` has become node i."""
        return Adjacency(*_renumber(self.indptr, self.indices, order))

    def section(self, start: int, stop: int) -> "Adjacency":
        """The nodes ``start … stop - 1``, which must have no edge to any other."""
        indptr = self.indptr[start : stop + 1]
        indices = self.indices[indptr[0] : indptr[-1]]
        return Adjacency(indptr - indptr[0], indices - np.int32(start) if start else indices)

    def components(self) -> np.ndarray:
        """Each node's connected component, int64 [N], numbered in order of appearance."""
        return _components(self.indptr, self.indices)


def edge_array(edge_index: Tensor) -> np.ndarray:
    """``edge_index`` as the kernels take it: contiguous int64 [2, E], copied only if need be."""
    return edge_index.to("cpu", torch.int64).contiguous().numpy()


@reads_graph
def simple_adjacency(edge_index: Tensor, num_nodes: int) -> Adjacency:
    """Symmetrise ``edge_index`` [2, E], and drop self-loops and repeats, in linear time."""
    edges = check_edges(edge_index, num_nodes)
    return Adjacency(*neighbour_sets(edges, num_nodes)).renumbered(np.arange(num_nodes))


@reads_graph
def check_edges(edge_index: Tensor, num_nodes: int) -> np.ndarray:
    """``edge_array``, after refusing anything but edges between the nodes."""
    whole = not (edge_index.is_floating_point() or edge_index.dtype == torch.bool)
    if edge_index.dim() != 2 or edge_index.size(0) != 2 or not whole:
        raise InputError(
            f"edge_index must hold integers in the shape [2, edges], but it is {edge_index.dtype} "
            f"{list(edge_index.shape)}. Cast it with .long(), and transpose a list of pairs."
        )
    edges = edge_array(edge_index)
    for node in (edges.min(), edges.max()) if edges.size else ():
        if not 0 <= node < num_nodes:
            raise InputError(
                f"edge_index mentions node {node}, but the graph has {num_nodes} nodes. "
                "Number the nodes from 0, and check num_nodes."
            )
    return edges


@kernel
def neighbour_sets(edges: np.ndarray, num_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """Compressed rows without self-loops or repeats, but in no order."""
    indptr = np.zeros(num_nodes + 1, np.int64)
    for e in range(edges.shape[1]):
        indptr[edges[0, e]] += 1
        indptr[edges[1, e]] += 1
    for i in range(num_nodes):
        indptr[i + 1] += indptr[i]
    indices = np.empty(2 * edges.shape[1], np.int32)
    for e in range(edges.shape[1]):  # rows fill from the back, which leaves indptr at their starts
        for side in range(2):
            i = edges[side, e]
            indptr[i] -= 1
            indices[indptr[i]] = edges[1 - side, e]

    last_row = np.full(num_nodes, -1, np.int32)
    kept = 0
    for i in range(num_nodes):
        first, indptr[i] = indptr[i], kept
        last_row[i] = i
        for slot in range(first, indptr[i + 1]):
            j = indices[slot]
            if last_row[j] != i:
                last_row[j] = i
                indices[kept] = j
                kept += 1
    indptr[num_nodes] = kept
    return indptr, indices[:kept]


@kernel
def _renumber(
    indptr: np.ndarray, indices: np.ndarray, order: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Transpose in the new order: that sorts the rows, and changes nothing in a symmetric graph."""
    starts = np.zeros(len(indptr), np.int64)
    free = np.empty(len(order), np.int64)  # by old id
    for new, old in enumerate(order):
        free[old] = starts[new]
        starts[new + 1] = starts[new] + indptr[old + 1] - indptr[old]
    entries = np.empty(len(indices), np.int32)
    for new, old in enumerate(order):
        for j in indices[indptr[old] : indptr[old + 1]]:
            entries[free[j]] = new
            free[j] += 1
    return starts, entries


@kernel
def _components(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """SciPy's version copies the graph twice with float64 weights: 3 GB at 60 million edges."""
    labels = np.full(len(indptr) - 1, -1, np.int64)
    stack = np.empty(len(labels), np.int64)
    found = 0
    for root in range(len(labels)):
        if labels[root] >= 0:
            continue
        labels[root], stack[0], height = found, root, 1
        while height:
            height -= 1
            i = stack[height]
            for j in indices[indptr[i] : indptr[i + 1]]:
                if labels[j] < 0:
                    labels[j], stack[height] = found, j
                    height += 1
        found += 1
    return labels


@inner
def first_at_least(values: np.ndarray, start: int, stop: int, wanted: int) -> int:
    """Where ``wanted`` is, or would go, in the ascending ``values[start:stop]``."""
    while start < stop:
        middle = (start + stop) // 2
        if values[middle] < wanted:
            start = middle + 1
        else:
            stop = middle
    return start
