"""One graph, or a collection, from parsed columns: fitted on a split, then turned into tensors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.data.dataset import Columns, Dataset, Level, Split
from graphgps_dgtat.data.own.assembly import Schema, digest_of, fit_features, make_dataset
from graphgps_dgtat.data.own.edges import Edges
from graphgps_dgtat.data.own.features import Features
from graphgps_dgtat.data.own.labels import Labels
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.table import check_size
from graphgps_dgtat.data.packed import PackedGraphs


@dataclass(frozen=True)
class ParsedGraphs:
    """N nodes in G graphs. Edges, labels and splits are in the order of the two ``*_rows``."""

    node_features: Features
    edge_features: Features
    graph_features: Features
    #: [N] and [G]: each node's and each graph's row in its table. A graph's nodes are adjacent.
    node_rows: np.ndarray
    graph_rows: np.ndarray
    #: [N]: each node's graph.
    member: np.ndarray
    edges: Edges
    labels: Labels
    level: Level
    options: TableOptions

    def dataset(self, name: str, schema: Schema, **fields: Any) -> Dataset:
        bare = self._graphs(
            torch.empty(len(self.member), 0),
            torch.from_numpy(self.edges.pairs),
            None,
            self.labels.y,
        )
        columns = Columns(self.fit, self.transform, digest_of(self._values()))
        schema = schema | {"direction": self.edges.direction}
        return make_dataset(name, bare, self.level, self.labels, schema, columns, **fields)

    def fit(self, split: Split) -> Schema:
        """An edge is among the training rows if either of its ends is."""
        rows, graphs = split.train.numpy(), np.arange(len(self.graph_rows))
        if self.level == "node" and len(graphs) == 1:
            nodes = np.sort(rows)
        else:
            nodes, graphs = np.flatnonzero(np.isin(self.member, rows)), np.sort(rows)
        edges, options, on_nodes = self.edges, self.options, self.level == "node"
        pairs = np.isin(edges.pairs, nodes).any(axis=0)
        listed = np.unique(edges.rows[pairs[edges.pair_of_row]])
        repeated = edges.totals.columns["log count"].values[pairs].any()
        return {
            "nodes": fit_features(
                self.node_features,
                self.node_rows,
                nodes,
                options,
                self.labels if on_nodes else None,
            ),
            "graphs": fit_features(
                *(self.graph_features, self.graph_rows, graphs, options),
                None if on_nodes else self.labels,
            ),
            "edges": self.edge_features.fit(listed, options.standardize),
            "repeats": edges.totals.fit(np.flatnonzero(pairs), True) if repeated else [],
            **self.labels.fit(nodes if on_nodes else graphs),
        }

    def transform(self, schema: Schema) -> Sequence[Data]:
        x = self.node_features.transform(schema["nodes"])[self.node_rows]
        if (shared := self.graph_features.transform(schema["graphs"])).shape[1]:
            source = self.node_features.table.source
            check_size(f"The features of {source}", len(x), x.shape[1] + shared.shape[1])
            x = np.hstack([x, shared[self.graph_rows[self.member]]])
        edge_index, edge_attr = self.edges.merged(
            self.edge_features.transform(schema["edges"]),
            self.edges.totals.transform(schema["repeats"]),
        )
        features = torch.from_numpy(x) if x.shape[1] else torch.ones(len(x), 1)
        return self._graphs(features, edge_index, edge_attr, self.labels.transform(schema))

    def _graphs(
        self, x: Tensor, edge_index: Tensor, edge_attr: Tensor | None, y: Tensor
    ) -> Sequence[Data]:
        """Take apart graphs whose nodes, and so whose edges, lie one after another."""
        if len(self.graph_rows) == 1:
            return [Data(x, edge_index, edge_attr, y, num_nodes=len(x))]
        node_ptr = np.concatenate([[0], np.bincount(self.member).cumsum()])
        edge_ptr = np.searchsorted(edge_index[1].numpy(), node_ptr)
        return PackedGraphs(
            x=x,
            edge_index=edge_index - torch.from_numpy(node_ptr[:-1].repeat(np.diff(edge_ptr))),
            edge_attr=edge_attr,
            y=y,
            node_ptr=torch.from_numpy(node_ptr),
            edge_ptr=torch.from_numpy(edge_ptr),
            node_labels=self.level == "node",
        )

    def _values(self) -> Iterator[np.ndarray]:
        for features, rows in (
            (self.node_features, self.node_rows),
            (self.graph_features, self.graph_rows),
            (self.edge_features, self.edges.rows),
        ):
            yield from (column.values[rows] for column in features.columns.values())
        yield self.edges.pair_of_row
