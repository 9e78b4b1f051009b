"""Many graphs in a few tensors, so that a collection is stored, checked and cleaned in one go."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import overload

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data
from torch_geometric.utils import cumsum

#: The attributes that list node ids, in columns.
_NODE_IDS = ("edge_index", "edge_index_labeled")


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
    #: Further attributes by name: the rows of all graphs, and where each graph's start [G + 1].
    encodings: dict[str, tuple[Tensor, Tensor]] = field(default_factory=dict)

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

    def take(self, ids: Tensor) -> "PackedGraphs":
        """These graphs, in this order."""
        found: dict[int, tuple[Tensor, Tensor]] = {}

        def rows(values: Tensor, ptr: Tensor, dim: int = 0) -> tuple[Tensor, Tensor]:
            if id(ptr) not in found:
                sizes = ptr[ids + 1] - ptr[ids]
                new = cumsum(sizes)
                shift = (ptr[ids] - new[:-1]).repeat_interleave(sizes)
                found[id(ptr)] = torch.arange(len(shift)) + shift, new
            index, new = found[id(ptr)]
            return values.index_select(dim, index), new

        x, node_ptr = rows(self.x, self.node_ptr)
        edge_index, edge_ptr = rows(self.edge_index, self.edge_ptr, dim=1)
        pairs = pair_ptr = None
        if self.pairs is not None and self.pair_ptr is not None:
            pairs, pair_ptr = rows(self.pairs, self.pair_ptr, dim=1)
        return replace(
            self,
            x=x,
            edge_index=edge_index,
            edge_attr=None if self.edge_attr is None else rows(self.edge_attr, self.edge_ptr)[0],
            y=rows(self.y, self._label_ptr)[0],
            node_ptr=node_ptr,
            edge_ptr=edge_ptr,
            pairs=pairs,
            pair_ptr=pair_ptr,
            encodings={name: rows(*stored) for name, stored in self.encodings.items()},
        )

    def batch(self, ids: Sequence[int] | Tensor) -> Batch:
        """What ``Batch.from_data_list`` makes of these graphs, without a ``Data`` for each."""
        taken = self.take(torch.as_tensor(ids))
        batch, first = Batch(_base_cls=Data), taken.node_ptr[:-1]
        batch._slice_dict, batch._inc_dict = {}, {}
        for name, (values, ptr) in taken.attributes.items():
            of_nodes = name in _NODE_IDS
            batch[name] = values + first.repeat_interleave(ptr.diff()) if of_nodes else values
            batch._slice_dict[name] = ptr
            batch._inc_dict[name] = first if of_nodes else torch.zeros_like(first)
        sizes = taken.node_ptr.diff()
        batch.num_nodes, batch._store._num_nodes = len(taken.x), sizes.tolist()
        batch.batch, batch.ptr = torch.repeat_interleave(sizes), taken.node_ptr
        batch._num_graphs = len(taken)
        return batch

    @cached_property
    def _label_ptr(self) -> Tensor:
        if self.pair_ptr is not None:
            return self.pair_ptr
        return self.node_ptr if self.node_labels else torch.arange(len(self.node_ptr))

    @cached_property
    def attributes(self) -> dict[str, tuple[Tensor, Tensor]]:
        """Each attribute of a graph, and where each graph's part of it starts."""
        every = {
            "x": (self.x, self.node_ptr),
            "edge_index": (self.edge_index, self.edge_ptr),
            "edge_attr": (self.edge_attr, self.edge_ptr),
            "y": (self.y, self._label_ptr),
            "edge_index_labeled": (self.pairs, self._label_ptr),
        }
        return {
            name: (v, ptr) for name, (v, ptr) in every.items() if v is not None
        } | self.encodings

    def __len__(self) -> int:
        return len(self.node_ptr) - 1

    @overload
    def __getitem__(self, index: int) -> Data: ...

    @overload
    def __getitem__(self, index: slice) -> list[Data]: ...

    def __getitem__(self, index: int | slice) -> Data | list[Data]:
        at = range(len(self))[index]
        if isinstance(at, range):
            return [self[i] for i in at]
        parts = {}
        for name, (values, ptr) in self.attributes.items():
            start, stop = ptr.numpy()[at : at + 2].tolist()
            parts[name] = values[:, start:stop] if name in _NODE_IDS else values[start:stop]
        return Data(**parts, num_nodes=len(parts["x"]))
