"""A small part of a data set, on which to see quickly whether something works."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.data.dataset import Dataset, Split


def subset(dataset: Dataset, count: int) -> Dataset:
    """At most ``count`` evenly spaced graphs, or the best-connected nodes of the one graph.

    A task on pairs keeps its graph. The splits are dropped, as too little of them may be left.
    """
    if dataset.split_rows <= count or dataset.of_pairs:
        return replace(dataset, splits=())
    if dataset.transductive:
        degrees = dataset.graphs[0].edge_index.flatten().bincount(minlength=dataset.split_rows)
        kept = degrees.argsort(descending=True, stable=True)[:count].sort().values
    else:
        kept = torch.arange(count) * len(dataset.graphs) // count
    return take(dataset, kept)


def take(dataset: Dataset, kept: Tensor) -> Dataset:
    """These nodes of a single graph, or these graphs, without splits."""

    def taken(items: Sequence[Any]) -> list[Any]:
        return [items[index] for index in kept.tolist()]

    def cut(graphs: Sequence[Data]) -> list[Data]:
        return [graphs[0].subgraph(kept)] if dataset.transductive else taken(graphs)

    changes: dict[str, Any] = {"file_rows": None, "skipped": (), "targets": None}
    changes |= {"name_columns": {}, "earlier": {}}
    for name in ("times", "targets"):
        if (values := getattr(dataset, name)) is not None and len(values) == dataset.split_rows:
            changes[name] = values[kept]
    for name in ("ids", "graph_ids", "node_ids", "smiles", "canonical_smiles", "scaffolds"):
        values = getattr(dataset, name)
        changes[name] = taken(values) if len(values or ()) == dataset.split_rows else None
    if dataset.fingerprints is not None:
        changes["fingerprints"] = dataset.fingerprints[kept.numpy()]
    if whole := dataset.columns:
        changes["columns"] = replace(
            whole,
            fit=lambda split: whole.fit(
                Split(kept[split.train], kept[split.val], kept[split.test])
            ),
            cells=None,
            transform=lambda schema: cut(whole.transform(schema)),
        )
    return replace(dataset, graphs=cut(dataset.graphs), splits=(), **changes)
