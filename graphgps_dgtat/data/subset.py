"""A small part of a data set, on which to see quickly whether something works."""

from dataclasses import replace

import torch

from graphgps_dgtat.data.dataset import Dataset


def subset(dataset: Dataset, count: int) -> Dataset:
    """At most ``count`` evenly spaced graphs, or the best-connected nodes of the one graph.

    The splits are dropped, as too little of them may be left.
    """
    if dataset.split_rows <= count:
        return replace(dataset, splits=())
    if dataset.transductive:
        [graph] = dataset.graphs
        degrees = graph.edge_index.flatten().bincount(minlength=dataset.split_rows)
        kept = degrees.argsort(descending=True, stable=True)[:count].sort().values
        graphs = [graph.subgraph(kept)]
    else:
        kept = torch.arange(count) * len(dataset.graphs) // count
        graphs = [dataset.graphs[index] for index in kept.tolist()]
    by_row = dataset.ids is not None and len(dataset.ids) == dataset.split_rows
    ids = [dataset.ids[index] for index in kept.tolist()] if dataset.ids and by_row else None
    return replace(dataset, graphs=graphs, splits=(), ids=ids)
