"""Tasks on pairs of one graph's nodes: which links are missing, and what label an edge has.

A row is a column of ``edge_index_labeled``. Whatever is hidden is hidden for the unordered pair, so
that no row can read its answer off its reverse or off a repeat.
"""

from copy import copy

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch_geometric.data import Data
from torch_geometric.utils import scatter

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.errors import InputError

_FEWEST_LINKS = 10


def keys_of(pairs: Tensor) -> Tensor:
    """Number the unordered pairs [2, P] from 0, for any number of nodes; self-loops below 0."""
    low, high = pairs.aminmax(dim=0)
    return torch.where(low < high, high * (high - 1) // 2 + low, -1 - low)


def pairs_of(keys: Tensor) -> Tensor:
    """The pairs [2, P], lower end first, of keys that are no self-loops."""
    high = ((1 + (1 + 8 * keys.double()).sqrt()) / 2).long()
    return torch.stack([keys - high * (high - 1) // 2, high])


def as_links(dataset: Dataset) -> Dataset:
    """The task of predicting the links of a data set of one graph. Its labels and splits go."""
    if len(dataset.graphs) > 1:
        raise InputError(
            f"dataset.task link_pred takes one graph, and {dataset.name} has "
            f"{len(dataset.graphs):,}. Train on one of them."
        )
    graph = copy(dataset.graphs[0])
    keys = keys_of(graph.edge_index).unique()
    graph.edge_index_labeled = pairs_of(keys[keys >= 0])
    graph.y = torch.ones_like(graph.edge_index_labeled[0])
    return Dataset(dataset.name, [graph], "edge", "link_pred", 1)


def check_links(dataset: Dataset) -> None:
    """Refuse a graph in which there is nothing to tell apart."""
    graph = dataset.graphs[0]
    links = len(keys_of(graph.edge_index_labeled[:, graph.y == 1]).unique())
    if links < _FEWEST_LINKS:
        raise InputError(
            f"{dataset.name} has only {links} link(s) between different nodes. It takes "
            f"{_FEWEST_LINKS} to train, validate and test on, and hundreds to learn much."
        )
    if links == graph.num_nodes * (graph.num_nodes - 1) // 2:
        raise InputError(
            f"Every two nodes of {dataset.name} are linked, so no link is missing. To predict a "
            "property of the edges, give them a column label, and set dataset.task edge."
        )


def non_links(links: Tensor, nodes: int, count: int, random: np.random.Generator) -> Tensor:
    """``count`` different pairs [2, count], or all there are, drawn evenly from the unlinked ones.

    Args:
        links: the keys to avoid.
    """
    links = links[links >= 0].unique()
    free = nodes * (nodes - 1) // 2 - len(links)
    ranks = torch.from_numpy(random.choice(free, min(count, free), replace=False))
    passed = torch.searchsorted(links - torch.arange(len(links)), ranks, right=True)
    return pairs_of(ranks + passed)


def by_pair(dataset: Dataset, rows: Tensor) -> tuple[Tensor, int]:
    """A number for the unordered pair of each of ``rows``, and how many numbers there are."""
    keys = keys_of(dataset.graphs[0].edge_index_labeled[:, rows])
    distinct, number = keys.unique(return_inverse=True)
    return number, len(distinct)


def rows_of_pairs(split: Split, rows: Tensor, number: Tensor) -> Split:
    """From a split of those numbers to one of the rows."""
    train, val, test = (rows[torch.isin(number, part)] for part in split.parts.values())
    return Split(train, val, test, split.origin)


def only_links(graph: Data, shown: Tensor) -> Data:
    """A copy with only the edges whose keys are ``shown``, and the self-loops."""
    keys = keys_of(graph.edge_index)
    kept = torch.isin(keys, shown) | (keys < 0)
    edge_attr = None if graph.edge_attr is None else graph.edge_attr[kept]
    return copy(graph).update({"edge_index": graph.edge_index[:, kept], "edge_attr": edge_attr})


def label_inputs(dataset: Dataset, shown: Tensor) -> dict[str, Tensor]:
    """The labels of the rows ``shown``, summed up for each node and for each edge.

    A label is a one-hot row, or standardised targets. A node gets the mean of those of its edges,
    and the logarithms of their sum and number; with a direction, for outgoing and incoming apart.
    """
    graph = dataset.graphs[0]
    (source, target), labels = graph.edge_index_labeled[:, shown], _as_columns(dataset, shown)
    ends = [(source, labels), (target, labels)]
    if not is_directed(dataset):
        ends = [(torch.cat([source, target]), labels.repeat(2, 1))]
    at_nodes = []
    for node, rows in ends:
        total = scatter(rows, node, dim_size=graph.num_nodes)
        at_nodes += [total[:, :-1] / (total[:, -1:] + 1), total.sign() * total.abs().log1p()]
    both = torch.cat([graph.edge_index, graph.edge_index_labeled[:, shown]], dim=1)
    keys, number = keys_of(both).unique(return_inverse=True)
    edges = graph.edge_index.size(1)
    means = scatter(labels, number[edges:], dim_size=len(keys), reduce="mean")
    return {"labels_at_nodes": torch.cat(at_nodes, dim=1), "labels_at_edges": means[number[:edges]]}


def mean_label_of_ends(dataset: Dataset, shown: Tensor, rows: Tensor) -> Tensor:
    """A simple guess for ``rows``, as logits or targets: the mean label shown at their two ends.

    Each end counts one more edge, with the mean of all labels.
    """
    graph, labels = dataset.graphs[0], _as_columns(dataset, shown)
    ends = graph.edge_index_labeled[:, shown].flatten()
    total = scatter(labels.repeat(2, 1), ends, dim_size=graph.num_nodes) + labels.mean(0)
    means = (total[:, :-1] / total[:, -1:])[graph.edge_index_labeled[:, rows]].mean(0)
    if dataset.task == "regression":
        mean, deviation = _scale(dataset)
        return mean + deviation * means
    if dataset.task == "multiclass":
        return means.clamp(min=1e-9).log()
    return means[:, -dataset.outputs :].logit(1e-6)


def is_directed(dataset: Dataset) -> bool:
    """Whether (i, j) and (j, i) may have different labels. Links have no direction."""
    return dataset.task != "link_pred" and dataset.schema.get("direction", "none") != "none"


def _as_columns(dataset: Dataset, rows: Tensor) -> Tensor:
    """[rows, classes or targets, and then a 1]. A class that the model lacks is all zeros."""
    y = dataset.graphs[0].y[rows]
    if y.is_floating_point():
        mean, deviation = _scale(dataset)
        columns = ((y - mean) / deviation).nan_to_num(0)
    else:
        columns = (y[:, None] == torch.arange(max(2, dataset.outputs))).float()
    return F.pad(columns, (0, 1), value=1)


def _scale(dataset: Dataset) -> tuple[Tensor, Tensor]:
    scale = dataset.schema.get("target_scale", {"mean": 0.0, "deviation": 1.0})
    return torch.tensor(scale["mean"]), torch.tensor(scale["deviation"])
