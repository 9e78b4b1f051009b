"""AMiner-CS and Amazon2M, in the files and with the splits of GRAND+ (Feng et al., 2022)."""

from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse
import torch
from torch_geometric.data import Data

from graphgps_dgtat.data.benchmarks.benchmark import Benchmark, Layout
from graphgps_dgtat.data.benchmarks.form import Form
from graphgps_dgtat.data.benchmarks.pickles import load_pickle
from graphgps_dgtat.data.benchmarks.store import Contents
from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.data.splits import few_label_split


def aminer_cs() -> Benchmark:
    files = ["aminer.adj.sp.pkl", "aminer.features.pkl", "aminer.labels.pkl"]
    draw = partial(few_label_split, train=20, val=30, per_class=True)
    layout = Layout("aminer", files, _read_aminer)
    return Benchmark("AMiner-CS", [layout], draw_split=draw, form=Form(100, 18))


def amazon2m() -> Benchmark:
    files = ["Amazon2M_adj.npz", "Amazon2M_feat.npy", "Amazon2M_labels.npy"]
    draw = partial(few_label_split, train=940, val=1410, per_class=False)
    layout = Layout("Amazon2M", files, _read_amazon)
    return Benchmark("Amazon2M", [layout], draw_split=draw, form=Form(100, 47))


def _read_aminer(paths: list[Path]) -> Contents:
    from sklearn.preprocessing import StandardScaler

    adjacency, features, one_hot = map(load_pickle, paths)
    return _contents(adjacency, StandardScaler().fit_transform(features), one_hot)


def _read_amazon(paths: list[Path]) -> Contents:
    features, one_hot = (np.load(path, mmap_mode="r", allow_pickle=False) for path in paths[1:])
    return _contents(scipy.sparse.load_npz(paths[0]), features, one_hot)


def _contents(
    adjacency: scipy.sparse.spmatrix, features: np.ndarray, one_hot: np.ndarray
) -> Contents:
    nodes = len(features)
    if adjacency.shape != (nodes, nodes) or len(one_hot) != nodes:
        raise ValueError(
            f"{nodes} rows of features, {len(one_hot)} of labels and a {adjacency.shape} adjacency"
        )
    y = np.where(one_hot.any(axis=1), one_hot.argmax(axis=1), -1)
    graph = Data(
        x=torch.from_numpy(np.array(features, dtype=np.float32, order="C")),
        edge_index=torch.from_numpy(np.stack(adjacency.nonzero(), dtype=np.int64)),
        y=torch.from_numpy(y),
    )
    return Contents(PackedGraphs.join([graph], node_labels=True))
