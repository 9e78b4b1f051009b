"""Shortest paths between all pairs of nodes, for Graphormer's attention bias."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from scipy.sparse import csgraph, csr_array
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.ops.graph.adjacency import edge_array
from graphgps_dgtat.ops.graph.path_types import path_types


@dataclass
class AddShortestPaths(Encoding):
    """Adds tables over the n² pairs (i, j), flattened by rows so that graphs of any size batch.

    Paths lead from i to j along the stored edges.

    - ``path_hops`` [n²] uint8: the length, capped at ``distances - 1``; ``distances`` if there is
      no path.
    - ``path_last_edge`` [n²] int32, with ``edges``: the column of ``edge_index`` that ends one
      shortest path; -1 if that is empty or there is none.
    """

    distances: int = 20
    edges: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.distances <= 255:
            raise ValueError(f"distances must lie between 1 and 255, got {self.distances}")

    def compute(self, data: Data) -> dict[str, Tensor]:
        n, device = data.num_nodes, data.edge_index.device
        sources, targets = data.edge_index.cpu().numpy().astype(np.int32)
        adjacency = csr_array((np.ones(len(sources)), (sources, targets)), shape=(n, n))
        lengths, before = csgraph.dijkstra(adjacency, unweighted=True, return_predecessors=True)
        apart = np.isinf(lengths)
        hops = np.minimum(lengths, self.distances - 1, out=lengths).astype(np.uint8)
        hops[apart] = self.distances
        fields = {"path_hops": hops}
        if self.edges:
            column = np.zeros((n, n), dtype=np.int32)
            column[sources, targets] = np.arange(len(sources))
            last = column[before.clip(min=0), np.arange(n)]
            fields["path_last_edge"] = np.where(before < 0, -1, last)
        return {name: torch.from_numpy(table.ravel()).to(device) for name, table in fields.items()}


@dataclass
class AddPathTypes(Encoding):
    """Adds ``path_types`` [n², distances] uint8, if the graph has ``edge_attr``: one id per edge.

    Row (i, j) holds the ids of the first ``distances - 1`` edges of a shortest path from i to j,
    and then zeros. Ties go to the path that a search along the edges in stored order finds first.
    """

    distances: int = 20

    reads: ClassVar[tuple[str, ...]] = ("edge_index", "edge_attr")

    def compute(self, data: Data) -> dict[str, Tensor]:
        if data.edge_attr is None:
            return {}
        types = data.edge_attr.flatten().cpu().numpy().astype(np.uint8)
        table = path_types(edge_array(data.edge_index), types, data.num_nodes, self.distances)
        return {"path_types": torch.from_numpy(table).flatten(0, 1)}
