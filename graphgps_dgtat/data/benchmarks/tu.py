"""Collections of TUDataset (Morris et al., 2020)."""

from functools import partial
from pathlib import Path

import torch
from torch_geometric.io import read_tu_data

from graphgps_dgtat.data.benchmarks.benchmark import Benchmark, Form, Layout
from graphgps_dgtat.data.benchmarks.store import Contents
from graphgps_dgtat.data.dataset import Task
from graphgps_dgtat.data.packed import PackedGraphs

_URL = "https://www.chrsmrrs.com/graphkerneldatasets"


def tu(name: str, classes: int, node_labels: int = 0, edge_labels: int = 0) -> Benchmark:
    """A collection with so many different labels, and with the features that GraphGPS gives it.

    Node and edge labels become one-hot columns, and real-valued attributes are left out. Nodes
    without labels get a one. No split is published.
    """
    tables = ["A", "graph_indicator", "graph_labels"]
    tables += ["node_labels"] * bool(node_labels) + ["edge_labels"] * bool(edge_labels)
    files = [f"{name}_{table}.txt" for table in tables]
    homes = (
        "TUDataset",
        "TU_IMDB" if name == "IMDB-MULTI" else f"TU_{name}",
    )  # GraphGPS's, GraphGym's
    layouts = [Layout(f"{home}/{name}/raw", files, partial(_read, name=name)) for home in homes]
    task: Task = "binary" if classes == 2 else "multiclass"
    form = Form(node_labels or 1, 1 if classes == 2 else classes, edge_labels or None)
    return Benchmark(name, layouts, [f"{_URL}/{name}.zip"], "graph", task, "accuracy", form)


def _read(paths: list[Path], name: str) -> Contents:
    data, starts, widths = read_tu_data(str(paths[0].parent), name)
    indicator = torch.tensor(list(map(int, paths[1].read_text().split())))
    node_ptr = indicator.bincount().cumsum(0)  # graphs count from 1
    # PyG's list of starts ends with the last graph that has an edge.
    edge_ptr = starts["edge_index"][
        torch.arange(len(node_ptr)).clamp(max=len(starts["edge_index"]) - 1)
    ]
    x, edge_attr = torch.ones(len(indicator), 1), None
    if width := widths["num_node_labels"]:
        x = data.x[:, -width:].contiguous()
    if width := widths["num_edge_labels"]:
        edge_attr = data.edge_attr[:, -width:].contiguous()
    return Contents(PackedGraphs(x, data.edge_index, edge_attr, data.y, node_ptr, edge_ptr))
