"""Molecule and node data sets of the Open Graph Benchmark (Hu et al., 2020).

Their CSV files are read directly: the ``ogb`` package's loaders prompt, delete folders and write
beside the raw files.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch_geometric.utils import cumsum

from graphgps_dgtat.data.benchmarks.benchmark import Benchmark, Layout
from graphgps_dgtat.data.benchmarks.store import Contents
from graphgps_dgtat.data.dataset import Level, Split, Task
from graphgps_dgtat.data.packed import PackedGraphs

_URL = "https://snap.stanford.edu/ogb/data"


def molecules(stem: str, task: Task, metric: str, archive: str | None = None) -> Benchmark:
    """``ogbg-mol<stem>``, with its scaffold split."""
    name = f"ogbg-mol{stem}"
    layout = _layout(name, "graph", task, "scaffold", ("node-feat", "edge-feat"), one_way=True)
    urls = [f"{_URL}/graphproppred/csv_mol_download/{archive or stem}.zip"]
    return Benchmark(name, [layout], urls, collection=True, level="graph", task=task, metric=metric)


def nodes(stem: str, task: Task, split: str, features: str, *, one_way: bool) -> Benchmark:
    """``ogbn-<stem>``. With ``one_way``, its files list each undirected edge once."""
    name = f"ogbn-{stem}"
    layout = _layout(name, "node", task, split, [features], one_way=one_way)
    metric = "auc" if task == "multilabel" else "accuracy"
    return Benchmark(name, [layout], [f"{_URL}/nodeproppred/{stem}.zip"], task=task, metric=metric)


def arxiv_structure() -> Benchmark:
    """ogbn-arxiv without its features: a real large graph for measuring speed and memory."""
    name = "ogbn-arxiv-structure"
    layouts = [
        _layout(folder, "node", "multiclass", "time", (), one_way=False)
        for folder in (name, "ogbn-arxiv")
    ]
    return Benchmark(name, layouts, [f"{_URL}/nodeproppred/arxiv.zip"], metric="accuracy")


def _layout(
    name: str, level: Level, task: Task, split: str, features: Sequence[str], *, one_way: bool
) -> Layout:
    tables = ("edge", "num-node-list", "num-edge-list", f"{level}-label", *features)
    files = [f"raw/{table}.csv.gz" for table in tables]
    files += [f"split/{split}/{part}.csv.gz" for part in ("train", "valid", "test")]
    read = partial(_read, level=level, task=task, one_way=one_way)
    return Layout(name.replace("-", "_"), files, read)


def _read(paths: list[Path], level: Level, task: Task, one_way: bool) -> Contents:
    import pandas as pd

    files = {path.name.removesuffix(".csv.gz"): path for path in paths}

    def table(name: str, dtype: type = np.int64) -> Tensor:
        # In a file of one column, a blank line is a missing label.
        frame = pd.read_csv(files[name], header=None, dtype=dtype, skip_blank_lines=False)
        return torch.from_numpy(frame.to_numpy().copy())

    node_ptr, edge_ptr = cumsum(table("num-node-list")[:, 0]), cumsum(table("num-edge-list")[:, 0])
    kind = np.int64 if level == "graph" else np.float32  # atoms and bonds are categories
    x = table("node-feat", kind) if "node-feat" in files else torch.zeros(int(node_ptr[-1]), 0)
    edge_attr = table("edge-feat", kind) if "edge-feat" in files else None
    edges, y = table("edge"), table(f"{level}-label", np.float32)
    rows = len(x) if level == "node" else len(node_ptr) - 1
    edge_rows = len(edges if edge_attr is None else edge_attr)
    if not (len(x) == node_ptr[-1] and len(edges) == edge_rows == edge_ptr[-1] and len(y) == rows):
        raise ValueError("the files disagree on the numbers of nodes, edges or labels")
    if one_way:  # as in ogb, each edge is followed by its reverse
        edges, edge_ptr = torch.cat([edges, edges.flip(1)], dim=1).view(-1, 2), 2 * edge_ptr
        edge_attr = None if edge_attr is None else edge_attr.repeat_interleave(2, dim=0)
    if task in ("multiclass", "binary"):
        y = y[:, 0].nan_to_num(-1).long()
    graphs = PackedGraphs(
        x, edges.T.contiguous(), edge_attr, y, node_ptr, edge_ptr, node_labels=level == "node"
    )
    train, val, test = (table(part)[:, 0] for part in ("train", "valid", "test"))
    return Contents(graphs, [Split(train, val, test)])
