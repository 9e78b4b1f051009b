"""WebKB, Actor and the Wikipedia graphs, with the ten splits of Pei et al. (2020)."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Data

from graphgps_dgtat.data.benchmarks.benchmark import Benchmark, Layout
from graphgps_dgtat.data.benchmarks.form import Form
from graphgps_dgtat.data.benchmarks.store import Contents
from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.data.splits import splits_from_masks

_URL = "https://raw.githubusercontent.com/graphdml-uiuc-jlu/geom-gcn"
_WIKIPEDIA_COMMIT = "f1fc0d14b3b019c562737240d06ec83b07d16a8f"
#: By graph, if not WebKB's 1,703. All have five classes.
_FEATURES = {"film": 932, "chameleon": 2325, "squirrel": 2089}
#: By class sizes. The first release of Cornell carried Texas's features and labels.
_CORNELL_EDITIONS = {(33, 1, 18, 101, 30): "2021", (38, 16, 30, 82, 17): "corrected"}


def webkb(name: str) -> Benchmark:
    return _benchmark(name, name.lower(), f"WebKB/{name.lower()}/raw", "master")


def actor() -> Benchmark:
    return _benchmark("Actor", "film", "Actor/raw", "master")


def wikipedia(name: str) -> Benchmark:
    folder = f"WikipediaNetwork/{name.lower()}/geom_gcn/raw"
    return _benchmark(name, name.lower(), folder, _WIKIPEDIA_COMMIT)


def _benchmark(name: str, stem: str, folder: str, commit: str) -> Benchmark:
    tables = ["out1_node_feature_label.txt", "out1_graph_edges.txt"]
    masks = [f"{stem}_split_0.6_0.2_{index}.npz" for index in range(10)]
    urls = [f"{_URL}/{commit}/new_data/{stem}/{file}" for file in tables]
    urls += [f"{_URL}/{commit}/splits/{file}" for file in masks]
    layout = Layout(folder, tables + masks, partial(_read, stem=stem))
    return Benchmark(name, [layout], urls, form=Form(_FEATURES.get(stem, 1703), 5))


def _read(paths: list[Path], stem: str) -> Contents:
    node_file, edge_file, *mask_files = paths
    lines = [line.split("\t") for line in node_file.read_text().splitlines()[1:] if line]
    lines.sort(key=lambda line: int(line[0]))
    if [int(line[0]) for line in lines] != list(range(len(lines))):
        raise ValueError(f"{node_file.name} skips or repeats a node id")
    y = torch.tensor([int(label) for _, _, label in lines])
    rows = [torch.tensor([float(value) for value in row.split(",")]) for _, row, _ in lines]
    if stem == "film":  # Actor lists the positions of its ones
        x = torch.zeros(len(rows), int(torch.cat(rows).max()) + 1)
        for node, words in enumerate(rows):
            x[node, words.long()] = 1
    else:
        x = torch.stack(rows)
    edges = np.unique(np.loadtxt(edge_file, dtype=np.int64, skiprows=1, ndmin=2), axis=0)
    graph = Data(x=x, edge_index=torch.from_numpy(edges).T.contiguous(), y=y)

    masks = [dict(np.load(file, allow_pickle=False)) for file in mask_files]
    train, val, test = (
        torch.from_numpy(np.stack([mask[f"{part}_mask"] for mask in masks], axis=1))
        for part in ("train", "val", "test")
    )
    edition = _CORNELL_EDITIONS.get(tuple(y.bincount().tolist()), "") if stem == "cornell" else ""
    graphs = PackedGraphs.join([graph], node_labels=True)
    return Contents(graphs, splits_from_masks(train, val, test), edition)
