"""The lowest non-zero eigenpairs of the normalised Laplacian L = I - D^-1/2 A D^-1/2."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.ops.graph.adjacency import Adjacency
from graphgps_dgtat.ops.graph.subspace import block_width, iterate_subspace

#: Components up to this size go to the dense solver.
DENSE_NODES = 400


def laplacian_eigenpairs(graph: Adjacency, count: int) -> tuple[Tensor, Tensor]:
    """The ``count`` lowest non-zero eigenvalues, ascending, and unit eigenvectors for them.

    Each component is solved alone and gives up its one zero eigenvalue, so a lone node supplies
    nothing, and a vector is exactly zero outside its component. A vector's largest entry is
    positive; of entries within 0.1% of that size, the first decides.

    Returns:
        values: float32 [count], and vectors: float32 [N, count], both padded with zeros.
    """
    lowest: list[tuple[float, np.ndarray, np.ndarray]] = []
    for nodes, component in _components(graph) if count else ():
        # No eigenvalue but the zero lies below 1 / (diameter × volume) (Chung, 1997, lemma 1.9).
        if len(lowest) == count and lowest[-1][0] * (len(nodes) - 1) * len(component.indices) <= 1:
            continue
        dense = len(nodes) <= max(DENSE_NODES, 5 * block_width(count))
        found, columns = (_solve_dense if dense else iterate_subspace)(component, count)
        lowest += [(value, nodes, column) for value, column in zip(found, columns.T, strict=True)]
        lowest = sorted(lowest, key=lambda pair: round(pair[0], 13))[:count]

    values = np.zeros(count, np.float32)
    vectors = np.zeros((graph.num_nodes, count), np.float32)
    for position, (value, nodes, column) in enumerate(lowest):
        size = np.abs(column)
        values[position] = value
        vectors[nodes, position] = (
            column if column[(size >= 0.999 * size.max()).argmax()] > 0 else -column
        )
    return torch.from_numpy(values), torch.from_numpy(vectors)


def _components(graph: Adjacency) -> Iterator[tuple[np.ndarray, Adjacency]]:
    """The ids and the graph of each component that has an edge, largest first."""
    labels = graph.components()
    sizes = np.bincount(labels)
    order = np.argsort(labels, kind="stable")
    if len(sizes) > 1:
        graph = graph.renumbered(order)
    ends = sizes.cumsum()
    for label in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 1)]:
        start, stop = ends[label] - sizes[label], ends[label]
        yield order[start:stop], graph.section(start, stop)


def _solve_dense(graph: Adjacency, count: int) -> tuple[np.ndarray, np.ndarray]:
    degree = graph.degree
    rows = np.repeat(np.arange(graph.num_nodes), degree)
    laplacian = np.eye(graph.num_nodes)
    laplacian[rows, graph.indices] = -((degree[rows] * degree[graph.indices]) ** -0.5)
    values, vectors = np.linalg.eigh(laplacian)
    return values[1 : count + 1], vectors[:, 1 : count + 1]
