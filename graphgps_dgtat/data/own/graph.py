"""One graph, or a collection, from parsed columns: fitted on a split, then turned into tensors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.data.dataset import Columns, Dataset, Level, Split
from graphgps_dgtat.data.own.assembly import Schema, digest_of, make_dataset
from graphgps_dgtat.data.own.edges import Edges
from graphgps_dgtat.data.own.features import Features
from graphgps_dgtat.data.own.giveaways import without_giveaways
from graphgps_dgtat.data.own.labels import Labels
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.table import check_size
from graphgps_dgtat.data.packed import PackedGraphs


@dataclass(frozen=True)
class ParsedGraphs:
    """N nodes in G graphs. A graph's nodes are adjacent, and all fields are in one order."""

    node_features: Features
    edge_features: Features
    graph_features: Features
    #: [N]: each node's graph.
    member: np.ndarray
    edges: Edges
    labels: Labels
    level: Level
    options: TableOptions
    #: With a column of times, the edges of one graph as they were at some time.
    edges_at: Callable[[float], Edges] | None = None
    #: With that column, the time of each row that is split.
    times: np.ndarray | None = None

    def dataset(self, name: str, schema: Schema, **fields: Any) -> Dataset:
        pairs, y = torch.from_numpy(self.edges.pairs), torch.from_numpy(self.labels.values)
        bare = self._graphs(torch.empty(len(self.member), 0), pairs, None, y)
        tables = self.node_features, self.graph_features, self.edge_features
        rows: list[Any] = [slice(None), slice(None), self.edges.rows]
        values = (
            c.values[at] for t, at in zip(tables, rows, strict=True) for c in t.columns.values()
        )
        digest = digest_of(chain(values, [self.edges.pair_of_row]))
        labelled = self.graph_features if self.level == "graph" else self.node_features
        fields["columns"] = Columns(self.fit, self.transform, digest, labelled.cells)
        fields["times"] = None if self.times is None else torch.from_numpy(self.times)
        schema = schema | {"direction": self.edges.direction}
        return make_dataset(name, bare, self.level, self.labels, schema, **fields)

    def fit(self, split: Split) -> Schema:
        """An edge is among the training rows if either of its ends is, and it is not later."""
        train, edges, scaled = np.sort(split.train.numpy()), self.edges, self.options.standardize
        steps: Schema = {}
        if self.edges_at and self.times is not None:
            ends = {"train": train, "val": np.concatenate([train, split.val.numpy()])}
            steps["until"] = {
                part: float(np.nanmax(self.times[rows])) for part, rows in ends.items()
            }
            edges = self.edges_at(steps["until"]["train"])
        rows = {"nodes": np.flatnonzero(np.isin(self.member, train)), "graphs": train}
        if self.level == "node" and not self.member.any():
            rows = {"nodes": train, "graphs": np.arange(1)}
        labelled = f"{self.level}s"
        for table, features in ("nodes", self.node_features), ("graphs", self.graph_features):
            y = self.labels.as_targets(rows[table]) if table == labelled else None
            steps[table] = features.fit(rows[table], scaled, y)
            if table == labelled and not self.options.features:
                steps[table] = without_giveaways(steps[table], features, self.labels, rows[table])
        pairs = np.isin(edges.pairs[0], rows["nodes"]) | np.isin(edges.pairs[1], rows["nodes"])
        repeated = edges.totals.columns["log count"].values[pairs].any()
        steps["edges"] = self.edge_features.fit(
            np.unique(edges.rows[pairs[edges.pair_of_row]]), scaled
        )
        steps["repeats"] = edges.totals.fit(np.flatnonzero(pairs), True) if repeated else []
        return steps | self.labels.fit(rows[labelled], scaled)

    def transform(self, schema: Schema) -> Sequence[Data]:
        """If the schema has a time ``at``, edges after it are left out."""
        earlier = "at" in schema
        edges = self.edges_at(schema["at"]) if earlier and self.edges_at else self.edges
        x = self.node_features.transform(schema["nodes"], earlier)
        if (shared := self.graph_features.transform(schema["graphs"])).shape[1]:
            source = self.node_features.table.source
            check_size(f"The features of {source}", len(x), x.shape[1] + shared.shape[1])
            x = np.hstack([x, shared[self.member]])
        edge_index, edge_attr = edges.merged(
            self.edge_features.transform(schema["edges"], earlier),
            edges.totals.transform(schema["repeats"]),
        )
        features = torch.from_numpy(x) if x.shape[1] else torch.ones(len(x), 1)
        return self._graphs(features, edge_index, edge_attr, self.labels.transform(schema))

    def _graphs(
        self, x: Tensor, edge_index: Tensor, edge_attr: Tensor | None, y: Tensor
    ) -> Sequence[Data]:
        """Take apart graphs whose nodes, and so whose edges, lie one after another."""
        if not self.member.any():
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
