"""Cora, CiteSeer and PubMed, with the split of Yang et al. (2016)."""

from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.io.planetoid import edge_index_from_dict

from graphgps_dgtat.data.benchmarks.benchmark import Benchmark, Layout
from graphgps_dgtat.data.benchmarks.form import Form
from graphgps_dgtat.data.benchmarks.pickles import load_pickle
from graphgps_dgtat.data.benchmarks.store import Contents
from graphgps_dgtat.data.dataset import Split
from graphgps_dgtat.data.packed import PackedGraphs

_COMMIT = "af6abf468a772cc055bec88c52e4d6f51b7c37e3"
_URL = f"https://github.com/kimiyoung/planetoid/raw/{_COMMIT}/data"
_FORMS = {"cora": Form(1433, 7), "citeseer": Form(3703, 6), "pubmed": Form(500, 3)}
_PARTS = ("allx", "ally", "tx", "ty", "y", "graph", "test.index")
_VALIDATION_NODES = 500


def planetoid(name: str) -> Benchmark:
    """Found in GraphGPS's folder or in GraphGym's; both spell the name as their user did."""
    files = [f"ind.{name.lower()}.{part}" for part in _PARTS]
    spellings = dict.fromkeys((name, name.capitalize(), name.lower()))
    folders = [*(f"Planetoid/{spelling}/raw" for spelling in spellings), f"{name}/{name}/raw"]
    layouts = [Layout(folder, files, _read) for folder in folders]
    return Benchmark(name, layouts, [f"{_URL}/{file}" for file in files], form=_FORMS[name.lower()])


def _read(paths: list[Path]) -> Contents:
    other_x, other_y, test_x, test_y, train_y, neighbours = map(load_pickle, paths[:-1])
    test = np.loadtxt(paths[-1], dtype=np.int64, ndmin=1)
    # CiteSeer's test ids have gaps: nodes with neither features nor a label.
    nodes, listed = int(test.max()) + 1, np.concatenate([np.arange(len(other_y)), test])
    x = np.zeros((nodes, other_x.shape[1]), dtype=np.float32)
    x[listed] = np.concatenate([other_x.toarray(), test_x.toarray()])
    y = np.full(nodes, -1, dtype=np.int64)
    y[listed] = np.concatenate([other_y, test_y]).argmax(axis=1)
    edge_index = edge_index_from_dict(neighbours)
    graph = Data(x=torch.from_numpy(x), edge_index=edge_index, y=torch.from_numpy(y))
    train, val = torch.arange(len(train_y)), torch.arange(_VALIDATION_NODES) + len(train_y)
    split = Split(train, val, torch.from_numpy(np.sort(test)))
    return Contents(PackedGraphs.join([graph], node_labels=True), [split])
