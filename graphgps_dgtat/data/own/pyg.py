"""PyG objects that the user already has."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData
from torch_geometric.data import Dataset as PyGDataset

from graphgps_dgtat.data.dataset import Columns, Dataset, Level, Split
from graphgps_dgtat.data.own.arrays import always_tested, array_table, check_edges, mask_splits
from graphgps_dgtat.data.own.assembly import Schema, begin_schema, make_dataset
from graphgps_dgtat.data.own.labels import read_labels
from graphgps_dgtat.data.own.options import Goal, TableOptions
from graphgps_dgtat.errors import InputError

_MASKS = ("train_mask", "val_mask", "test_mask")


def from_pyg(
    data: Data | Iterable[Data],
    *,
    name: str = "pyg",
    task: Goal | None = None,
    splits: Sequence[Split] = (),
    level: Level | None = None,
) -> Dataset:
    """Turn a ``Data``, a list of them or a PyG data set into a ``Dataset``, leaving it unchanged.

    Edges and features stay as they are, cast to 32-bit floats or, if they are integers, to
    64-bit category ids. Labels are read as a table's are: -1 and NaN mean that there is none.
    A data set that reads its graphs on demand is read into memory.

    Args:
        task: needed only where the labels leave it open.
        splits: positions of nodes or of graphs. Without any, a single graph's ``train_mask``,
            ``val_mask`` and ``test_mask`` are used; without those, training draws a split.
        level: needed only where a ``y`` of one value for each node could also be a graph's
            targets. Without it, ``dataset.task`` decides when the data set is prepared.
    """
    return _dataset(_listed(data), name, task, splits, level, None)


def is_pyg(data: Any) -> bool:
    first = data[0] if isinstance(data, list | tuple) and data else data
    return isinstance(first, Data | HeteroData | PyGDataset)


def write_pyg(data: Data | Iterable[Data], path: Path) -> Path:
    """Store what ``from_pyg`` reads, as plain tensors."""
    stored = []
    for at, graph in enumerate(_listed(data)):
        fields = _copy(f"Graph {at}", graph).to_dict()
        fields |= {key: graph[key] for key in ("y", *_MASKS) if isinstance(graph.get(key), Tensor)}
        stored.append(
            {k: v.detach().cpu().clone() if torch.is_tensor(v) else v for k, v in fields.items()}
        )
    torch.save(stored, path)
    return path


def read_pyg(path: Path, options: TableOptions, schema: Schema | None) -> Dataset:
    try:
        graphs = [Data(**fields) for fields in torch.load(path, "cpu", weights_only=True)]
    except Exception:  # a damaged file can fail in any way
        raise InputError(
            f"{path} is damaged, or was not written by fit. Pass PyG data to fit itself."
        ) from None
    level = schema["level"] if schema else None
    return _dataset(_listed(graphs), path.stem, options.task, (), level, schema)


def _listed(data: Data | Iterable[Data]) -> list[Data]:
    graphs = [data] if isinstance(data, Data | HeteroData) else list(data)
    if not graphs or not all(isinstance(graph, Data) for graph in graphs):
        raise InputError(
            "PyG data must be a Data or a data set of them; for a HeteroData, use to_homogeneous()."
        )
    return graphs


def _labels_of(source: str, graph: Data, stored: Schema | None) -> np.ndarray:
    if isinstance(graph.y, Tensor):
        return np.atleast_1d(graph.y.numpy(force=True))
    if not stored:
        raise InputError(f"{source} needs the tensors edge_index and y.")
    rows = graph.num_nodes if stored["level"] == "node" else 1
    return np.full((rows, len(stored["labels"]["columns"])), np.nan)


def _dataset(
    originals: list[Data],
    name: str,
    task: Goal | None,
    splits: Sequence[Split],
    level: Level | None,
    stored: Schema | None,
) -> Dataset:
    schema = begin_schema("PyG objects", stored)
    graphs = [_copy(f"{name}, graph {at}", graph) for at, graph in enumerate(originals)]
    _fill_edgeless(graphs)
    ys = [_labels_of(f"{name}, graph {at}", graph, stored) for at, graph in enumerate(originals)]
    per_node = all(len(y) == graph.num_nodes for y, graph in zip(ys, graphs, strict=True))
    same_size = len(ys) > 1 and {y.shape for y in ys} == {ys[0].shape[:1]}
    either = level is None and per_node and same_size
    level = level or ("node" if per_node and any(len(y) > 1 for y in ys) else "graph")
    rows = [y.reshape(len(y) if level == "node" else 1, -1) for y in ys]
    if len({y.shape[1] for y in rows}) > 1 or (
        level == "graph" and len(graphs) == 1 and not stored
    ):
        raise InputError(f"{name}: y needs a row for each node, or one for each of many graphs.")

    values = np.concatenate(rows)
    table = array_table(f"{name}: y", values, len(values))
    if not splits and len(graphs) == 1 and level == "node":
        only = originals[0]
        masks = {key: only[key].numpy(force=True) if key in only else None for key in _MASKS}
        splits = mask_splits(name, masks, len(values), node_axis=0)
    sizes = [len(part) for part in rows]
    # What a split names for each row of y: its graph, or else the node itself.
    owner = np.arange(len(graphs)).repeat(sizes) if len(graphs) > 1 else np.arange(len(values))
    # PyG's marks for no label. Beside 1 alone, -1 is a class.
    numbered = task != "regression" and values.shape[1] == 1 and (values == 0).any()
    numbered &= np.isin(values[values < 0], (-1, -100)).all() and not (values % 1 > 0).any()
    options = TableOptions(task=task, unlabelled=("-1", "-100") if numbered else ())
    tested = always_tested(splits, owner[-1] + 1)[owner]
    labels = read_labels(table, list(table.columns), options, schema.get("labels"), tested)

    def labelled(y: Tensor) -> list[Data]:
        own = zip(graphs, y.split(sizes), strict=True)
        return [copy(graph).update({"y": part.clone()}) for graph, part in own]

    columns = Columns(
        lambda split: labels.fit(np.flatnonzero(np.isin(owner, split.train)), standardize=False),
        lambda schema: labelled(labels.transform(schema)),
        digest="",
    )
    bare = labelled(torch.from_numpy(labels.values))
    dataset = make_dataset(name, bare, level, labels, schema, columns=columns, splits=splits)
    if dataset.task != "regression":  # nothing else is fitted
        dataset = dataset.transformed(dataset.schema)
    if either and level == "node":
        other = partial(from_pyg, originals, name=name, task=task, splits=splits, level="graph")
        return replace(dataset, at_graph_level=other)
    return dataset


def _fill_edgeless(graphs: list[Data]) -> None:
    """Give a graph without edges, such as a lone atom, no rows of the others' edge features."""
    features = next((graph.edge_attr for graph in graphs if graph.edge_index.numel()), None)
    for graph in graphs:
        if not graph.edge_index.numel():
            graph.edge_attr = None if features is None else features[:0]


def _copy(source: str, graph: Data) -> Data:
    if graph.edge_index is None:
        raise InputError(f"{source} needs the tensors edge_index and y.")
    edges = graph.edge_index if graph.edge_index.numel() else graph.edge_index.new_zeros(2, 0)
    if edges.dim() != 2 or len(edges) != 2:
        raise InputError(f"{source}: edge_index is {list(edges.shape)}, not [2, edges].")
    if graph.x is None and "num_nodes" not in graph:
        raise InputError(f"{source} has no x, so set its num_nodes.")
    nodes = graph.num_nodes
    check_edges(source, edges.numpy(force=True), nodes)
    return Data(
        x=torch.ones(nodes, 1) if graph.x is None else _features(graph.x),
        edge_index=edges.cpu().long(),
        edge_attr=None if graph.edge_attr is None else _features(graph.edge_attr),
        num_nodes=nodes,
    )


def _features(values: Tensor) -> Tensor:
    values = values.detach().cpu().to_dense()
    values = values[:, None] if values.dim() == 1 else values
    is_real = values.is_floating_point() or values.dtype == torch.bool
    return values.float() if is_real else values.long()
