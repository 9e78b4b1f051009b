"""GraphGPS's structural encodings that take the whole spectrum of the Laplacian D - A."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.ops.graph.adjacency import simple_adjacency

#: The time is cubic in the nodes, and at this many each matrix takes 0.8 GB.
MOST_NODES = 10_000
#: The width of ``gps_electrostatic``.
ELECTROSTATIC_COLUMNS = 10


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
            statistic
            for table in (potential, potential.T)
            for statistic in (
                table.min(0),
                potential.max(0),
                table.mean(0),
                table.std(0, ddof=ddof),
            )
        ]
        table = np.stack([*columns, local.sum(0), local.sum(1)], axis=1)
        return {"gps_electrostatic": torch.from_numpy(table).float()}
