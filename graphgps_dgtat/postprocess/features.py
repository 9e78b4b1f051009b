"""A data set as a plain table: for each predicted row, its columns and those of its neighbours."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch_geometric.utils import scatter

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.packed import PackedGraphs

#: [rows, columns]: a tensor of numbers, or the Morgan counts of molecules as a SciPy CSR matrix.
Table = Any

#: More columns than this are replaced by their first principal components.
_MOST_COLUMNS, _COMPONENTS = 128, 64
_FITTED_ROWS = 20_000


@dataclass(frozen=True)
class RowFeatures:
    """[x, T x, T² x], where T is the mean over neighbours, and x ends with the degree's log.

    A graph's row is the mean of its nodes' rows, and the log of their number. A molecule's row is
    its Morgan counts.
    """

    #: [columns, components], for wide features.
    projection: Tensor | None = None
    #: What each column of x is divided by: its deviation, or 1 if it only says yes or no.
    scale: Tensor | None = None

    @classmethod
    def fit(cls, dataset: Dataset, train: Tensor) -> "RowFeatures":
        if dataset.fingerprints is not None:
            return cls()
        if "train" in dataset.earlier:
            nodes, graph = dataset.earlier["train"]
            dataset, train = replace(dataset, graphs=[graph]), torch.searchsorted(nodes, train)
        packed, projection = _packed(dataset), None
        if dataset.level == "graph":
            train = torch.isin(_graph_of(packed), train).nonzero().flatten()
        train = sample(train, _FITTED_ROWS)
        if packed.x.size(1) > _MOST_COLUMNS:
            from sklearn.utils.extmath import randomized_svd

            x = packed.x[train].float()
            axes = randomized_svd((x - x.mean(0)).numpy(), _COMPONENTS, n_iter=3, random_state=0)[2]
            projection = torch.from_numpy(axes.T.copy())
        x = cls(projection)._own(packed, adjacency(dataset))[train]
        two_values = ((x == x.amin(0)) | (x == x.amax(0))).all(0)
        return cls(projection, x.std(0, correction=0).clamp(min=1e-6).masked_fill(two_values, 1))

    def __call__(self, dataset: Dataset) -> Table:
        if dataset.fingerprints is not None:
            return dataset.fingerprints
        return over_time(dataset, lambda then, _: self._table(then))

    def _table(self, dataset: Dataset) -> Tensor:
        packed, links = _packed(dataset), adjacency(dataset)
        hops = [self._own(packed, links)]
        for _ in range(2):
            hops.append(times(links, hops[-1]) / degrees(links).clamp(min=1))
        table = torch.cat(hops, dim=1)
        if dataset.level == "node":
            return table
        means = scatter(table, _graph_of(packed), dim_size=len(packed), reduce="mean")
        return torch.cat([means, packed.node_ptr.diff().log1p()[:, None]], dim=1)

    def _own(self, packed: PackedGraphs, links: sparse.csr_array) -> Tensor:
        x = packed.x.float() if self.projection is None else packed.x.float() @ self.projection
        x = torch.cat([x, degrees(links).log1p()], dim=1)
        return x if self.scale is None else x / self.scale


def over_time(dataset: Dataset, table_of: Callable[[Dataset, Tensor | slice], Tensor]) -> Tensor:
    """``table_of(graph, its nodes)``. With a split by time, no row is from a later part's graph."""
    table = table_of(dataset, slice(None))
    for part in ("val", "train"):
        if part in dataset.earlier:
            nodes, graph = dataset.earlier[part]
            table[nodes] = table_of(replace(dataset, graphs=[graph]), nodes)
    return table


def adjacency(dataset: Dataset) -> sparse.csr_array:
    """[nodes, nodes] over all graphs, with a 1 in row i for each other node that sends to i."""
    packed = _packed(dataset)
    pairs = packed.edge_index + packed.per_edge(packed.node_ptr[:-1])
    source, target = pairs[:, pairs[0] != pairs[1]].numpy()
    entries = np.ones(len(source), bool), (target, source)
    return sparse.csr_array(entries, shape=(len(packed.x),) * 2).astype(np.float32)


def degrees(links: sparse.csr_array) -> Tensor:
    """[nodes, 1]."""
    return torch.from_numpy(np.diff(links.indptr)).float()[:, None]


def times(links: sparse.csr_array, values: Tensor) -> Tensor:
    return torch.from_numpy(links @ values.numpy())


def label_table(y: Tensor, outputs: int) -> Tensor:
    """Labels as [rows, outputs], with NaN where there is none. Classes become 0 and 1."""
    if y.is_floating_point():
        return y.double()
    classes = torch.arange(outputs) if outputs > 1 else torch.tensor([1])
    known = (y >= 0) & (y < max(2, outputs))
    return (y[:, None] == classes).double().where(known[:, None], torch.nan)


def only(y: Tensor, rows: Tensor) -> Tensor:
    """A table of labels with NaN outside ``rows``."""
    return torch.full_like(y, torch.nan).index_copy_(0, rows, y[rows])


def sample(rows: Tensor, most: int) -> Tensor:
    """At most so many of ``rows``, in their order, and the same in every call."""
    order = torch.randperm(len(rows), generator=torch.Generator().manual_seed(0))
    return rows[order[:most].sort().values]


def _packed(dataset: Dataset) -> PackedGraphs:
    graphs = dataset.graphs
    return graphs if isinstance(graphs, PackedGraphs) else PackedGraphs.join(graphs)


def _graph_of(packed: PackedGraphs) -> Tensor:
    return torch.repeat_interleave(packed.node_ptr.diff())
