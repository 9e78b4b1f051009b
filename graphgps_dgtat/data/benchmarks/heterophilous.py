"""The heterophilous graphs of Platonov et al. (2023), with their ten splits."""

from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected

from graphgps_dgtat.data.benchmarks.benchmark import Benchmark, Layout
from graphgps_dgtat.data.benchmarks.form import Form
from graphgps_dgtat.data.benchmarks.store import Contents
from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.data.splits import splits_from_masks

_COMMIT = "a431395582e929d88271309716bea4fe24ce6318"
_URL = f"https://github.com/yandex-research/heterophilous-graphs/raw/{_COMMIT}/data"


def heterophilous(name: str, features: int, classes: int) -> Benchmark:
    """Found in ``npz/``, or where PyG's ``HeterophilousGraphDataset`` puts it."""
    stem = name.lower().replace("-", "_")
    layouts = [Layout(folder, [f"{stem}.npz"], _read) for folder in ("npz", f"{stem}/raw")]
    urls = [f"{_URL}/{stem}.npz"]
    if classes == 2:
        return Benchmark(name, layouts, urls, task="binary", metric="auc", form=Form(features))
    return Benchmark(name, layouts, urls, metric="accuracy", form=Form(features, classes))


def _read(paths: list[Path]) -> Contents:
    with np.load(paths[0], allow_pickle=False) as file:
        arrays = {name: torch.from_numpy(array) for name, array in file.items()}
    x = arrays["node_features"].float()
    edge_index = to_undirected(arrays["edges"].long().T, num_nodes=len(x))
    graph = Data(x=x, edge_index=edge_index, y=arrays["node_labels"].long())
    splits = splits_from_masks(*(arrays[f"{part}_masks"].T for part in ("train", "val", "test")))
    return Contents(PackedGraphs.join([graph], node_labels=True), splits)
