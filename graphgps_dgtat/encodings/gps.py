"""The precomputed encodings of GraphGPS, which differ from DGTAT's in their conventions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from scipy import sparse, special
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.ops.graph.adjacency import edge_array, simple_adjacency
from graphgps_dgtat.ops.graph.low_frequencies import low_frequencies

#: Walks are followed from this many start nodes at a time.
_STARTS_PER_BLOCK = 128
#: The time is cubic in the nodes, and at this many each matrix takes 0.8 GB.
MOST_NODES = 10_000
#: The width of ``gps_electrostatic``.
ELECTROSTATIC_COLUMNS = 10


def _peak(vectors: np.ndarray) -> np.ndarray:
    return np.abs(vectors).max(0)


def _soft_peak(vectors: np.ndarray) -> np.ndarray:
    return (special.softmax(np.abs(vectors), axis=0) * np.abs(vectors)).sum(0)


#: Scalings of unit eigenvectors v [N, m], given the roots r [m] of their eigenvalues (1 for zero).
EIGENVECTOR_NORMS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "L1": lambda v, r: v / np.abs(v).sum(0),
    "L2": lambda v, r: v,
    "abs-max": lambda v, r: v / _peak(v),
    "wavelength": lambda v, r: v * np.pi / (2 * _peak(v) * r),
    "wavelength-asin": lambda v, r: np.arcsin(v / _peak(v)) / r,
    "wavelength-soft": lambda v, r: v / (_soft_peak(v) * r),
}


@dataclass
class AddLapPE(Encoding):
    """The lowest eigenpairs of the simple undirected graph's Laplacian, trivial ones included.

    Adds ``gps_eigenvectors`` and, equal in every row, their eigenvalues ``gps_frequencies``, both
    ``[N, frequencies]``. A graph with too few nodes is padded with vectors of 0 and values of -1.

    Args:
        laplacian: "none" is D - A, "sym" I - D^-1/2 A D^-1/2, and "rw" I - D⁻¹ A.
        norm: a key of ``EIGENVECTOR_NORMS``.
    """

    frequencies: int = 10
    laplacian: Literal["none", "sym", "rw"] = "sym"
    norm: str = "L2"

    def compute(self, data: Data) -> dict[str, Tensor]:
        graph = simple_adjacency(data.edge_index, data.num_nodes)
        values, vectors = low_frequencies(graph, self.frequencies, self.laplacian != "none")
        if self.laplacian == "rw":
            vectors = vectors / np.sqrt(graph.degree.clip(min=1))[:, None]
            vectors /= np.linalg.norm(vectors, axis=0)
        vectors = EIGENVECTOR_NORMS[self.norm](
            vectors, np.sqrt(np.where(values > 1e-12, values, 1))
        )
        padded_vectors = np.zeros((graph.num_nodes, self.frequencies), np.float32)
        padded_values = np.full_like(padded_vectors, -1)
        padded_vectors[:, : len(values)], padded_values[:, : len(values)] = vectors, values
        return {
            "gps_eigenvectors": torch.from_numpy(padded_vectors),
            "gps_frequencies": torch.from_numpy(padded_values),
        }


@dataclass
class AddRWSE(Encoding):
    """Adds ``gps_rwse`` ``[N, len(steps)]``: the diagonal of (D⁻¹ A)^t for each t of ``steps``.

    Edges count as they are stored, with their directions, loops and repeats. D is the out-degree,
    and a walk ends at a node without out-edges.
    """

    steps: tuple[int, ...]

    def compute(self, data: Data) -> dict[str, Tensor]:
        returns = np.ones((data.num_nodes, max(self.steps) + 1), np.float32)
        for t, ends, columns in _walks(data, max(self.steps)):
            returns[ends, t] = columns[ends].diagonal()
        return {"gps_rwse": torch.from_numpy(returns.take(self.steps, axis=1))}


@dataclass
class AddEdgeWalks(Encoding):
    """Adds ``gps_edge_walks`` ``[E, len(steps)]``: entry (i, j) of (D⁻¹ A)^t for each edge i -> j.

    GNN+ appends these to the edge features. The walks are those of ``AddRWSE``.
    """

    steps: tuple[int, ...]

    def compute(self, data: Data) -> dict[str, Tensor]:
        start, end = edge_array(data.edge_index)
        chances = np.zeros((len(start), max(self.steps) + 1), np.float32)
        chances[:, 0] = start == end
        for t, ends, columns in _walks(data, max(self.steps)):
            edges = (ends.start <= end) & (end < ends.stop)
            chances[edges, t] = columns[start[edges], end[edges] - ends.start]
        return {"gps_edge_walks": torch.from_numpy(chances.take(self.steps, axis=1))}


def _walks(data: Data, longest: int) -> Iterator[tuple[int, slice, np.ndarray]]:
    """Yield t, a block of nodes, and their columns of (D⁻¹ A)^t, for t from 1 to ``longest``."""
    nodes, (start, end) = data.num_nodes, edge_array(data.edge_index)
    chance = 1 / np.bincount(start)[start]
    if nodes <= _STARTS_PER_BLOCK:  # setting up a sparse matrix would cost more than it saves
        step = np.zeros((nodes, nodes))
        np.add.at(step, (start, end), chance)
    else:
        step = sparse.csr_array((chance, (start, end)), shape=(nodes, nodes))
    for first in range(0, nodes, _STARTS_PER_BLOCK):
        block = slice(first, min(first + _STARTS_PER_BLOCK, nodes))
        columns = np.eye(nodes, block.stop - first, -first)
        for t in range(1, longest + 1):
            columns = step @ columns
            yield t, block, columns


def _spectrum(data: Data) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A of the simple undirected graph, and the eigenpairs of D - A that are not zero."""
    if data.num_nodes > MOST_NODES:
        raise InputError(
            f"HKdiagSE and ElstaticSE take graphs of up to {MOST_NODES:,} nodes, and this one has "
            f"{data.num_nodes:,}. Use RWSE or LapPE."
        )
    graph = simple_adjacency(data.edge_index, data.num_nodes)
    adjacency = graph.to_scipy().toarray().astype(np.float64)
    values, vectors = np.linalg.eigh(np.diag(graph.degree) - adjacency)
    return adjacency, values[values > 1e-8], vectors[:, values > 1e-8]


@dataclass
class AddHeatKernel(Encoding):
    """Adds ``gps_heat`` ``[N, len(times)]``: Σ_k exp(-t λ_k) v_k[i]², over λ_k > 0."""

    times: tuple[float, ...]

    def compute(self, data: Data) -> dict[str, Tensor]:
        _, values, vectors = _spectrum(data)
        heat = vectors**2 @ np.exp(-np.outer(values, self.times))
        return {"gps_heat": torch.from_numpy(heat).float()}


@dataclass
class AddElectrostatic(Encoding):
    """Adds ``gps_electrostatic`` ``[N, 10]``: statistics of G_ij = L⁺_ij - L⁺_jj.

    For node i: the minimum, maximum, mean and deviation of column i; the same of row i, but with
    the column's maximum again, as in GraphGPS; and the sums of column and row i of D⁻¹ A ⊙ G.
    """

    def compute(self, data: Data) -> dict[str, Tensor]:
        adjacency, values, vectors = _spectrum(data)
        inverse = (vectors / values) @ vectors.T
        potential = inverse - inverse.diagonal()
        local = potential * adjacency / adjacency.sum(1, keepdims=True).clip(min=1)
        ddof = min(1, len(potential) - 1)
        columns = [
            column
            for table in (potential, potential.T)
            for column in (table.min(0), potential.max(0), table.mean(0), table.std(0, ddof=ddof))
        ]
        table = np.stack([*columns, local.sum(0), local.sum(1)], axis=1)
        return {"gps_electrostatic": torch.from_numpy(table).float()}
