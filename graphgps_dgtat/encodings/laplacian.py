"""Laplacian eigenvectors for TokenGT, GT and NAGphormer."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.ops.graph.adjacency import Adjacency, simple_adjacency
from graphgps_dgtat.ops.graph.spectrum import laplacian_eigenpairs


@dataclass
class AddLaplacianVectors(Encoding):
    """Adds ``lap_vectors`` [N, count]: unit eigenvectors of I − D^-1/2 A D^-1/2, lowest first.

    The graph is made simple and undirected, degrees are floored at 1, and missing columns are zero.
    With all eigenvectors, the rows of a graph of at most ``count`` nodes are orthonormal.

    Args:
        skip_trivial: leave out the vectors that only mark a component or a lone node. On a graph
            of many components they would fill every column.
    """

    count: int
    skip_trivial: bool = False

    def compute(self, data: Data) -> dict[str, Tensor]:
        graph = simple_adjacency(data.edge_index, data.num_nodes)
        if self.skip_trivial:
            vectors = laplacian_eigenpairs(graph, self.count)[1]
        else:
            vectors = _lowest_of_all(graph, self.count)
        return {"lap_vectors": vectors.to(data.edge_index.device)}


def _lowest_of_all(graph: Adjacency, count: int) -> Tensor:
    """Each component with an edge has √degree at eigenvalue 0; each lone node, itself at 1."""
    degree, labels = graph.degree, graph.components()
    volumes = np.bincount(labels, weights=degree)
    largest = np.argsort(-volumes, kind="stable")[: min(count, np.count_nonzero(volumes))]
    null = np.sqrt((labels[:, None] == largest) * degree[:, None] / volumes[largest])
    lone = np.arange(graph.num_nodes)[:, None] == np.flatnonzero(degree == 0)[:count]
    values, vectors = (part.numpy() for part in laplacian_eigenpairs(graph, count - len(largest)))
    values = np.where(vectors.any(axis=0), values, np.inf)  # padding goes last
    order = np.argsort(np.r_[np.zeros(len(largest)), values, np.ones(lone.shape[1])], kind="stable")
    columns = np.hstack([null, vectors, lone], dtype=np.float32)
    return torch.from_numpy(columns.take(order[:count], axis=1))
