"""Many graphs in a few tensors, so that a collection is stored, checked and cleaned in one go."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import overload

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import cumsum


@dataclass(frozen=True, eq=False, repr=False)
class PackedGraphs(Sequence[Data]):
    """G graphs with N nodes and E edges in all. Indexing gives a new ``Data`` that holds views."""

    #: [N, features]
    x: Tensor
    #: [2, E]; node ids start from 0 in every graph.
    edge_index: Tensor
    #: [E] or [E, features]
    edge_attr: Tensor | None
    #: G rows; N if ``node_labels``; P if there are ``pairs``.
    y: Tensor
    #: [G + 1] each: where a graph's nodes, and its edges, start.
    node_ptr: Tensor
    edge_ptr: Tensor
    node_labels: bool = False
    #: [2, P] and [G + 1]: ``edge_index_labeled``, and where each graph's part of it starts.
    pairs: Tensor | None = None
    pair_ptr: Tensor | None = None

    @classmethod
    def join(cls, graphs: Sequence[Data], node_labels: bool = False) -> "PackedGraphs":
        """Pack the features, edges and labels of one or more graphs."""

        def joined(key: str, dim: int = 0) -> Tensor:
            parts = [graph[key] for graph in graphs]
            return parts[0] if len(parts) == 1 else torch.cat(parts, dim)

        links = "edge_index_labeled" in graphs[0]
        return cls(
            x=joined("x"),
            edge_index=joined("edge_index", dim=1),
            edge_attr=joined("edge_attr") if "edge_attr" in graphs[0] else None,
            y=joined("y"),
            node_ptr=cumsum(torch.tensor([len(graph.x) for graph in graphs])),
            edge_ptr=cumsum(torch.tensor([graph.edge_index.size(1) for graph in graphs])),
            node_labels=node_labels,
            pairs=joined("edge_index_labeled", dim=1) if links else None,
            pair_ptr=cumsum(torch.tensor([len(graph.y) for graph in graphs])) if links else None,
        )

    def per_edge(self, values: Tensor) -> Tensor:
        """Give each edge the value of its graph: [G] -> [E]."""
        return values.repeat_interleave(self.edge_ptr.diff())

    @cached_property
    def _starts(self) -> tuple[list[int], list[int]]:
        return self.node_ptr.tolist(), self.edge_ptr.tolist()

    def __len__(self) -> int:
        return len(self.node_ptr) - 1

    @overload
    def __getitem__(self, index: int) -> Data: ...

    @overload
    def __getitem__(self, index: slice) -> list[Data]: ...

    def __getitem__(self, index: int | slice) -> Data | list[Data]:
        node_starts, edge_starts = self._starts
        at = range(len(node_starts) - 1)[index]
        if isinstance(at, range):
            return [self[i] for i in at]
        nodes = slice(node_starts[at], node_starts[at + 1])
        edges = slice(edge_starts[at], edge_starts[at + 1])
        graph = Data(
            x=self.x[nodes],
            edge_index=self.edge_index[:, edges],
            edge_attr=None if self.edge_attr is None else self.edge_attr[edges],
            y=self.y[nodes] if self.node_labels else self.y[at : at + 1],
            num_nodes=nodes.stop - nodes.start,
        )
        if self.pairs is not None and self.pair_ptr is not None:
            labelled = slice(*self.pair_ptr[at : at + 2].tolist())
            graph.edge_index_labeled, graph.y = self.pairs[:, labelled], self.y[labelled]
        return graph
