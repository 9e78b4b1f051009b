"""Optional changes to a whole data set. Each returns a new one and leaves its input as it was."""

import copy
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

#: Edges handled at a time, which bounds the size of temporary arrays.
_CHUNK = 1 << 20


def undirected(dataset: Dataset) -> Dataset:
    """List every edge once in each direction, and drop self-loops.

    An edge keeps the features of its first listing, and an added direction takes those of its
    reverse: nothing is summed. Graphs that are already like this keep their own tensors.
    """
    graphs: Sequence[Data]
    if isinstance(dataset.graphs, PackedGraphs):
        graphs = _undirected_pack(dataset.graphs)
    else:
        graphs = [_undirected_graph(graph) for graph in dataset.graphs]
    log.info(
        "Undirected, without self-loops or repeats: %s directed edges before, %s after",
        f"{count_edges(dataset.graphs):,}",
        f"{count_edges(graphs):,}",
    )
    return replace(dataset, graphs=graphs)


def normalize_features(dataset: Dataset) -> Dataset:
    """x_i / Σ_f |x_if|: rows of counts sum to 1, signs are kept, and zero rows stay zero."""
    if not dataset.graphs[0].x.is_floating_point():
        raise InputError(
            f"The features of {dataset.name} are category ids, which cannot be scaled. "
            "Set dgtat.normalize_features to False."
        )

    def scale(x: Tensor) -> Tensor:
        total = torch.linalg.vector_norm(x, ord=1, dim=1, keepdim=True)
        return x / total.masked_fill_(total == 0, 1)

    return _map_features(dataset, scale)


def pad_featureless(dataset: Dataset) -> Dataset:
    """Give nodes without any features one column of zeros."""
    if dataset.graphs[0].x.size(1):
        return dataset
    return _map_features(dataset, lambda x: torch.zeros(len(x), 1))


def count_edges(graphs: Sequence[Data]) -> int:
    """Columns of ``edge_index``, over all graphs."""
    if isinstance(graphs, PackedGraphs):
        return graphs.edge_index.size(1)
    return sum(graph.edge_index.size(1) for graph in graphs)


def _map_features(dataset: Dataset, change: Callable[[Tensor], Tensor]) -> Dataset:
    """Apply a function that treats each row of ``x`` alone."""
    graphs = dataset.graphs
    if isinstance(graphs, PackedGraphs):
        return replace(dataset, graphs=replace(graphs, x=change(graphs.x)))
    return replace(dataset, graphs=[copy.copy(g).update({"x": change(g.x)}) for g in graphs])


def _undirected_pack(graphs: PackedGraphs) -> PackedGraphs:
    """Clean the disjoint union; its edges come back sorted, and so graph by graph."""
    first_nodes = graphs.node_ptr[:-1]
    union = Data(
        edge_index=graphs.edge_index + graphs.per_edge(first_nodes),
        edge_attr=graphs.edge_attr,
        num_nodes=len(graphs.x),
    )
    clean = _undirected_graph(union)
    if clean is union:
        return graphs
    edge_ptr = torch.searchsorted(clean.edge_index[0], graphs.node_ptr)
    edge_index = clean.edge_index - first_nodes.repeat_interleave(edge_ptr.diff())
    return replace(graphs, edge_index=edge_index, edge_attr=clean.edge_attr, edge_ptr=edge_ptr)


def _undirected_graph(graph: Data) -> Data:
    nodes, edges = graph.num_nodes, graph.edge_index.numpy()
    pairs = _distinct_pairs(edges, nodes)
    if pairs is None:
        return graph
    clean = copy.copy(graph)
    # The sort keys, source * nodes + target, are built in the row that ends up as the targets.
    source, keys = both = np.empty((2, 2 * len(pairs)), dtype=np.int64)
    forward, backward = np.split(keys, 2)
    np.remainder(pairs, nodes, out=backward)
    backward *= nodes
    backward += np.floor_divide(pairs, nodes, out=forward)
    forward[:] = pairs
    del pairs
    keys.sort()
    if features := [name for name in ("edge_attr", "edge_weight") if name in graph]:
        listed = np.concatenate([edges[0] * nodes + edges[1], edges[1] * nodes + edges[0]])
        distinct, first = np.unique(listed, return_index=True)
        origin = torch.from_numpy(first[np.searchsorted(distinct, keys)] % edges.shape[1])
        clean.update({name: graph[name][origin] for name in features})
    np.floor_divide(keys, nodes, out=source)
    keys %= nodes
    clean.edge_index = torch.from_numpy(both)
    return clean


def _distinct_pairs(edges: np.ndarray, nodes: int) -> np.ndarray | None:
    """``low * nodes + high`` for each pair of neighbours, or None if the edges need no change."""
    keys = np.empty(edges.shape[1], dtype=np.int64)
    chunks = [slice(start, start + _CHUNK) for start in range(0, len(keys), _CHUNK)]
    for chunk in chunks:
        source, target = edges[:, chunk].astype(np.int64, copy=False)
        pair = np.minimum(source, target) * nodes + np.maximum(source, target)
        keys[chunk] = np.where(source == target, -1, 2 * pair + (source > target))
    keys.sort()
    # The lowest bit is the direction, so clean edges sort into twins that differ in it alone.
    if len(keys) % 2 == 0 and all((keys[c][::2] ^ keys[c][1::2] == 1).all() for c in chunks):
        return None
    keys >>= 1
    keep = keys >= 0
    keep[1:] &= keys[1:] != keys[:-1]
    return keys[keep]
