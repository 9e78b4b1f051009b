"""Single graphs whose nodes are classified, but for OGB's."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse
import torch
from torch_geometric.data import Data
from torch_geometric.io.planetoid import edge_index_from_dict
from torch_geometric.utils import remove_self_loops, to_undirected

from graphgps_dgtat.data.benchmarks.benchmark import PARTS, Benchmark, Form, Layout
from graphgps_dgtat.data.benchmarks.pickles import load_pickle
from graphgps_dgtat.data.benchmarks.store import Contents
from graphgps_dgtat.data.dataset import Split
from graphgps_dgtat.data.splits import few_label_split, random_split, splits_from_masks

_PLANETOID = (
    "https://github.com/kimiyoung/planetoid/raw/af6abf468a772cc055bec88c52e4d6f51b7c37e3/data"
)
_YANDEX = "https://github.com/yandex-research/heterophilous-graphs/raw/a431395582e929d88271309716bea4fe24ce6318/data"
_STRUC2VEC = (
    "https://github.com/leoribeiro/struc2vec/raw/77b4cc63e79a37b1496f340c7772d932038417ec/graph"
)
_PLANETOID_PARTS = ("allx", "ally", "tx", "ty", "y", "graph", "test.index")
_VALIDATION_NODES = 500
_GEOM_GCN = "https://raw.githubusercontent.com/graphdml-uiuc-jlu/geom-gcn"
_WIKIPEDIA_COMMIT = "f1fc0d14b3b019c562737240d06ec83b07d16a8f"
#: Geom-GCN's features, by graph, if not WebKB's 1,703. All have five classes.
_FEATURES = {"film": 932, "chameleon": 2325, "squirrel": 2089}
#: By class sizes. The first release of Cornell carried Texas's features and labels.
_CORNELL_EDITIONS = {(33, 1, 18, 101, 30): "2021", (38, 16, 30, 82, 17): "corrected"}


def planetoid(name: str, form: Form) -> Benchmark:
    """Cora, CiteSeer or PubMed, with the split of Yang et al. (2016).

    Found in GraphGPS's folder or in GraphGym's; both spell the name as their user did.
    """
    files = [f"ind.{name.lower()}.{part}" for part in _PLANETOID_PARTS]
    spellings = dict.fromkeys((name, name.capitalize(), name.lower()))
    folders = [*(f"Planetoid/{spelling}/raw" for spelling in spellings), f"{name}/{name}/raw"]
    layouts = [Layout(folder, files, _read_planetoid) for folder in folders]
    return Benchmark(name, layouts, [f"{_PLANETOID}/{file}" for file in files], form=form)


def _read_planetoid(paths: list[Path]) -> Contents:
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
    return Contents.of_graph(graph, [split])


def heterophilous(name: str, features: int, classes: int) -> Benchmark:
    """A graph of Platonov et al. (2023), with its ten splits: in ``npz/``, or where PyG puts it."""
    stem = name.lower().replace("-", "_")
    layouts = [Layout(folder, [f"{stem}.npz"], _read_npz) for folder in ("npz", f"{stem}/raw")]
    urls = [f"{_YANDEX}/{stem}.npz"]
    if classes == 2:
        return Benchmark(name, layouts, urls, task="binary", metric="auc", form=Form(features))
    return Benchmark(name, layouts, urls, metric="accuracy", form=Form(features, classes))


def _read_npz(paths: list[Path]) -> Contents:
    with np.load(paths[0], allow_pickle=False) as file:
        arrays = {name: torch.from_numpy(array) for name, array in file.items()}
    x = arrays["node_features"].float()
    edge_index = to_undirected(arrays["edges"].long().T, num_nodes=len(x))
    graph = Data(x=x, edge_index=edge_index, y=arrays["node_labels"].long())
    splits = splits_from_masks(*(arrays[f"{part}_masks"].T for part in PARTS))
    return Contents.of_graph(graph, splits)


def airports(region: str) -> Benchmark:
    """Air traffic (Ribeiro et al., 2017): no features, and ten splits drawn by fixed seeds."""
    stem = region.lower()
    files = [f"{stem}-airports.edgelist", f"labels-{stem}-airports.txt"]
    layout = Layout(f"Airports/{stem}/raw", files, _read_airports)
    urls = [f"{_STRUC2VEC}/{file}" for file in files]
    return Benchmark(f"Airports-{region}", [layout], urls, form=Form(0, 4))


def _read_airports(paths: list[Path]) -> Contents:
    ids, labels = np.loadtxt(paths[1], dtype=np.int64, skiprows=1, ndmin=2).T
    position = {airport: at for at, airport in enumerate(ids.tolist())}
    routes = np.loadtxt(paths[0], dtype=np.int64, ndmin=2).T.tolist()
    edges, _ = remove_self_loops(torch.tensor([[position[end] for end in row] for row in routes]))
    x, y, rows = torch.zeros(len(ids), 0), torch.tensor(labels), torch.arange(len(ids))
    graph = Data(x=x, edge_index=to_undirected(edges, num_nodes=len(ids)), y=y)
    splits = [
        replace(random_split(rows, (0.6, 0.2, 0.2), seed), origin=f"60/20/20, {seed + 1} of 10")
        for seed in range(10)
    ]
    return Contents.of_graph(graph, splits)


def geom_gcn(name: str, folder: str) -> Benchmark:
    """WebKB, Actor or a Wikipedia graph, with the ten splits of Pei et al. (2020)."""
    stem = "film" if name == "Actor" else name.lower()
    commit = _WIKIPEDIA_COMMIT if folder.startswith("Wikipedia") else "master"
    tables = ["out1_node_feature_label.txt", "out1_graph_edges.txt"]
    masks = [f"{stem}_split_0.6_0.2_{index}.npz" for index in range(10)]
    urls = [f"{_GEOM_GCN}/{commit}/new_data/{stem}/{file}" for file in tables]
    urls += [f"{_GEOM_GCN}/{commit}/splits/{file}" for file in masks]
    layout = Layout(folder.format(stem), tables + masks, partial(_read_geom_gcn, stem=stem))
    return Benchmark(name, [layout], urls, form=Form(_FEATURES.get(stem, 1703), 5))


def _read_geom_gcn(paths: list[Path], stem: str) -> Contents:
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
        for part in PARTS
    )
    edition = _CORNELL_EDITIONS.get(tuple(y.bincount().tolist()), "") if stem == "cornell" else ""
    return Contents.of_graph(graph, splits_from_masks(train, val, test), edition)


def aminer_cs() -> Benchmark:
    """Like Amazon2M, in the files and with the splits of GRAND+ (Feng et al., 2022)."""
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
    return _grand_plus(adjacency, StandardScaler().fit_transform(features), one_hot)


def _read_amazon(paths: list[Path]) -> Contents:
    features, one_hot = (np.load(path, mmap_mode="r", allow_pickle=False) for path in paths[1:])
    return _grand_plus(scipy.sparse.load_npz(paths[0]), features, one_hot)


def _grand_plus(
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
    return Contents.of_graph(graph)
