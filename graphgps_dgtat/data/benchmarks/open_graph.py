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
from torch_geometric.utils import cumsum, to_undirected

from graphgps_dgtat.data.benchmarks.benchmark import Benchmark, Layout
from graphgps_dgtat.data.benchmarks.form import ATOMS, BONDS, Form
from graphgps_dgtat.data.benchmarks.store import Contents
from graphgps_dgtat.data.dataset import Level, Split, Task
from graphgps_dgtat.data.packed import PackedGraphs

URL = "https://snap.stanford.edu/ogb/data"
#: Targets of the molecule data sets that have more than one.
_TARGETS = {
    **{"chembl": 1310, "clintox": 2, "muv": 17, "pcba": 128},
    **{"sider": 27, "tox21": 12, "toxcast": 617},
}
_NODE_FORMS = {"arxiv": Form(128, 40), "products": Form(100, 47), "proteins": Form(0, 112, 8)}


def molecules(stem: str, task: Task, metric: str, archive: str | None = None) -> Benchmark:
    """``ogbg-mol<stem>``, with its scaffold split."""
    name = f"ogbg-mol{stem}"
    layout = _layout(name, "graph", task, "scaffold", ("node-feat", "edge-feat"), one_way=True)
    urls = [f"{URL}/graphproppred/csv_mol_download/{archive or stem}.zip"]
    form = Form(ATOMS, _TARGETS.get(stem, 1), BONDS)
    return Benchmark(
        name, [layout], urls, collection=True, level="graph", task=task, metric=metric, form=form
    )


def ppa() -> Benchmark:
    """Neighbourhoods of proteins. Their nodes have no features, and so are all of category 0."""
    files = ogb_files("graph", "species", ["edge-feat"])
    read = partial(_read, level="graph", task="multiclass", one_way=True, kind=np.float32)
    return Benchmark(
        "ogbg-ppa",
        [Layout("ogbg_ppa", files, read)],
        [f"{URL}/graphproppred/ogbg_ppi_medium.zip"],
        collection=True,
        level="graph",
        metric="accuracy",
        form=Form((1,), 37, 7),
    )


def nodes(stem: str, task: Task, split: str, features: str, *, one_way: bool) -> Benchmark:
    """``ogbn-<stem>``. With ``one_way``, its files list each undirected edge once.

    Otherwise they list directed edges, which are made undirected as GraphGym's loader does.
    """
    name = f"ogbn-{stem}"
    layout = _layout(name, "node", task, split, [features], one_way=one_way)
    metric = "auc" if task == "multilabel" else "accuracy"
    urls = [f"{URL}/nodeproppred/{stem}.zip"]
    return Benchmark(name, [layout], urls, task=task, metric=metric, form=_NODE_FORMS[stem])


def arxiv_structure() -> Benchmark:
    """ogbn-arxiv without its features: a real large graph for measuring speed and memory."""
    name = "ogbn-arxiv-structure"
    layouts = [
        _layout(folder, "node", "multiclass", "time", (), one_way=False)
        for folder in (name, "ogbn-arxiv")
    ]
    urls = [f"{URL}/nodeproppred/arxiv.zip"]
    return Benchmark(name, layouts, urls, metric="accuracy", form=Form(0, 40))


def ogb_files(level: Level, split: str, features: Sequence[str]) -> list[str]:
    """The files of a data set's edges, labels and split, and those of ``features``."""
    tables = ("edge", "num-node-list", "num-edge-list", f"{level}-label", *features)
    files = [f"raw/{table}.csv.gz" for table in tables]
    return files + [f"split/{split}/{part}.csv.gz" for part in ("train", "valid", "test")]


class Tables:
    """Such files, by their names without the ending."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.files = {path.name.removesuffix(".csv.gz"): path for path in paths}

    def read(self, name: str, dtype: type = np.int64) -> Tensor:
        import pandas as pd

        # In a file of one column, a blank line is a missing label.
        frame = pd.read_csv(self.files[name], header=None, dtype=dtype, skip_blank_lines=False)
        return torch.from_numpy(frame.to_numpy().copy())

    def split(self) -> Split:
        train, val, test = (self.read(part)[:, 0] for part in ("train", "valid", "test"))
        return Split(train, val, test)


def _layout(
    name: str, level: Level, task: Task, split: str, features: Sequence[str], *, one_way: bool
) -> Layout:
    kind = np.int64 if level == "graph" else np.float32  # atoms and bonds are categories
    read = partial(_read, level=level, task=task, one_way=one_way, kind=kind)
    return Layout(name.replace("-", "_"), ogb_files(level, split, features), read)


def _read(paths: list[Path], level: Level, task: Task, one_way: bool, kind: type) -> Contents:
    tables = Tables(paths)
    table, files = tables.read, tables.files
    node_ptr, edge_ptr = cumsum(table("num-node-list")[:, 0]), cumsum(table("num-edge-list")[:, 0])
    if "node-feat" in files:
        x = table("node-feat", kind)
    elif level == "graph":
        x = torch.zeros(int(node_ptr[-1]), 1, dtype=torch.int64)
    else:
        x = torch.zeros(int(node_ptr[-1]), 0)
    edge_attr = table("edge-feat", kind) if "edge-feat" in files else None
    edges, y = table("edge"), table(f"{level}-label", np.float32)
    rows = len(x) if level == "node" else len(node_ptr) - 1
    edge_rows = len(edges if edge_attr is None else edge_attr)
    if not (len(x) == node_ptr[-1] and len(edges) == edge_rows == edge_ptr[-1] and len(y) == rows):
        raise ValueError("the files disagree on the numbers of nodes, edges or labels")
    if one_way:  # as in ogb, each edge is followed by its reverse
        edges, edge_ptr = torch.cat([edges, edges.flip(1)], dim=1).view(-1, 2), 2 * edge_ptr
        edge_attr = None if edge_attr is None else edge_attr.repeat_interleave(2, dim=0)
    else:  # one graph; two papers that cite each other get one edge in each direction
        edges = to_undirected(edges.T, num_nodes=len(x)).T
        edge_ptr = torch.tensor([0, len(edges)])
    if task in ("multiclass", "binary"):
        y = y[:, 0].nan_to_num(-1).long()
    graphs = PackedGraphs(
        x, edges.T.contiguous(), edge_attr, y, node_ptr, edge_ptr, node_labels=level == "node"
    )
    return Contents(graphs, [tables.split()])
