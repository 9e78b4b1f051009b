"""Refuse data that would crash a model, or spoil a score, before any long work starts."""

from itertools import combinations

import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.data.dataset import SEQUENCE_LENGTH, Dataset, Split
from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.errors import InputError


def check_dataset(dataset: Dataset) -> None:
    """Raise ``InputError`` unless the data keeps every promise that ``Dataset`` makes."""
    graphs = dataset.graphs
    if len(graphs) == 0:
        raise InputError(f"{dataset.name} holds no graphs.")
    sound = isinstance(graphs, PackedGraphs) and _is_sound(graphs, dataset)
    columns = _columns(graphs[0])
    for index in range(1 if sound else len(graphs)):
        graph = graphs[index]
        fault = _graph_fault(graph) or _label_fault(graph, dataset)
        if not fault and _columns(graph) != columns:
            fault = f"it has {_columns(graph)}, but graph 0 has {columns}. All must be alike."
        if fault:
            where = dataset.name if len(graphs) == 1 else f"{dataset.name}, graph {index}"
            raise InputError(f"{where}: {fault}")
    for split in dataset.splits:
        check_split(split, dataset.split_rows, whole=False)


def check_split(split: Split, rows: int, *, whole: bool = True) -> None:
    """Refuse ids outside ``range(rows)`` and rows used twice.

    Args:
        whole: also refuse a split without training or validation rows.
    """
    parts = {"training": split.train, "validation": split.val, "test": split.test}
    name = f"The split ({split.origin})"
    counts = {}
    for part, ids in parts.items():
        if whole and len(ids) == 0 and part != "test":
            raise InputError(
                f"{name} has no labelled {part} rows. Give that part some, "
                "or draw a split with dataset.split_mode random."
            )
        if (stray := _outside(ids, 0, rows)) is not None:
            raise InputError(f"{name} has {part} row {stray}, but there are only {rows} rows.")
        counts[part] = torch.bincount(ids, minlength=rows)
        if (counts[part] > 1).any():
            raise InputError(f"{name} lists {part} row {int(counts[part].argmax())} twice.")
    for one, other in combinations(parts, 2):
        if len(shared := (counts[one] * counts[other]).nonzero()):
            raise InputError(
                f"{name} has {len(shared)} row(s) in both its {one} and its {other} part, "
                f"the first being row {int(shared[0])}. A row may be in one part only."
            )


def _is_sound(graphs: PackedGraphs, dataset: Dataset) -> bool:
    """Whether all values are, so that graph 0 can vouch for the types and shapes."""
    sizes, rows = graphs.node_ptr.diff(), len(graphs.x) if graphs.node_labels else len(graphs)
    ends = [(graphs.edge_index, graphs.edge_ptr)]
    if graphs.pairs is not None and graphs.pair_ptr is not None:
        ends, rows = [*ends, (graphs.pairs, graphs.pair_ptr)], graphs.pairs.size(1)
    if len(graphs.y) != rows or sizes.min() <= 0 or _label_value_fault(graphs.y, dataset):
        return False
    within = ((ids >= 0) & (ids < sizes.repeat_interleave(ptr.diff())) for ids, ptr in ends)
    return all(map(torch.all, within)) and _finite(graphs.x) and _finite(graphs.edge_attr)


def _graph_fault(graph: Data) -> str | None:
    nodes, x, edges = graph.num_nodes, graph.x, graph.edge_index
    if not nodes:
        return "the graph has no nodes. Remove it from the data."
    if x is None or x.dim() != 2 or len(x) != nodes or x.dtype not in (torch.float32, torch.int64):
        return f"x must be float32 or int64 [{nodes}, features], but is {_describe(x)}."
    if edges is None or edges.dim() != 2 or len(edges) != 2 or edges.dtype != torch.int64:
        return f"edge_index must be int64 [2, edges], but is {_describe(edges)}."
    if (stray := _outside(edges, 0, nodes)) is not None:
        return (
            f"an edge mentions node {stray}, but there are {nodes} nodes "
            f"(ids 0 to {nodes - 1}). Correct the edge, or add the node."
        )
    if graph.edge_attr is not None and len(graph.edge_attr) != edges.size(1):
        return f"there are {edges.size(1)} edges, but {len(graph.edge_attr)} rows of edge features."
    for kind, features in (("node", x), ("edge", graph.edge_attr)):
        if not _finite(features):
            row = int((~features.isfinite()).nonzero()[0, 0])
            return f"{kind} {row} has a feature that is NaN or infinite. Fill it in, or drop it."
    return None


def _label_fault(graph: Data, dataset: Dataset) -> str | None:
    y, rows = graph.y, graph.num_nodes if dataset.level == "node" else 1
    if dataset.level == "edge":
        pairs = graph.get("edge_index_labeled")
        if pairs is None or _outside(pairs, 0, graph.num_nodes) is not None:
            return "edge_index_labeled must hold pairs of the graph's nodes, [2, pairs]."
        rows = pairs.size(1)
    if dataset.task == "sequence":
        expected = f"int64 {[rows, max(SEQUENCE_LENGTH, 0 if y is None else y.numel())]}"
    elif dataset.task in ("multiclass", "binary", "link", "link_pred"):
        expected = f"int64 {[rows]}"
    else:
        expected = f"float32 {[rows, dataset.outputs]}"
    if _describe(y) != expected:
        return f"y must be {expected} for a {dataset.task} task, but is {_describe(y)}."
    return _label_value_fault(y, dataset)


def _label_value_fault(y: Tensor, dataset: Dataset) -> str | None:
    if dataset.task == "regression":
        return "a target is infinite. Mark a missing one with NaN." if y.isinf().any() else None
    if dataset.task == "multilabel":
        known = ((y == 0) | (y == 1) | y.isnan()).all()
        return None if known else "multi-label targets must be 0, 1, or NaN where missing."
    if dataset.task == "sequence":
        return "the ids of words cannot be negative." if (y < 0).any() else None
    classes = (dataset.outputs if dataset.task == "multiclass" else 2) + len(dataset.unseen_classes)
    if (stray := _outside(y, -1, classes)) is not None:
        return f"label {stray} is not a class from 0 to {classes - 1}, nor -1 for no label."
    return None


def _outside(ids: Tensor, start: int, stop: int) -> int | None:
    """An id that is not in ``range(start, stop)``, if there is one."""
    if ids.numel() == 0:
        return None
    return next((int(end) for end in ids.aminmax() if not start <= end < stop), None)


def _finite(values: Tensor | None) -> bool:
    if values is None or values.numel() == 0 or not values.is_floating_point():
        return True
    return all(end.isfinite() for end in values.aminmax())  # NaN spreads, and no mask is made


def _describe(value: Tensor | None) -> str:
    if value is None:
        return "missing"
    return f"{str(value.dtype).removeprefix('torch.')} {list(value.shape)}"


def _columns(graph: Data) -> str:
    """What graphs must share to be batched: the type and shape of one row of features."""

    def row(values: Tensor | None) -> str:
        return _describe(None if values is None else values.new_empty(values.shape[1:]))

    return f"node features {row(graph.x)} and edge features {row(graph.edge_attr)}"
