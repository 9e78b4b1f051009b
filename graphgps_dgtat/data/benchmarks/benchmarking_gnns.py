"""ZINC, CSL and the other collections of "Benchmarking Graph Neural Networks" (Dwivedi et al.)."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Data

from graphgps_dgtat.data.benchmarks.benchmark import Benchmark, Layout
from graphgps_dgtat.data.benchmarks.form import Form
from graphgps_dgtat.data.benchmarks.pickles import load_pickle, load_torch
from graphgps_dgtat.data.benchmarks.store import Contents
from graphgps_dgtat.data.dataset import Level, Task
from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.data.splits import consecutive_split, fold_splits
from graphgps_dgtat.errors import InputError

_PARTS = ("train", "val", "test")
_ZINC_URL = "https://www.dropbox.com/s/feo9qle74kg48gy/molecules.zip?dl=1"
_INDEX_URL = (
    "https://raw.githubusercontent.com/graphdeeplearning/benchmarking-gnns/master/data/molecules"
)
_CSL_URL = "https://www.dropbox.com/s/rnbkp5ubgk82ocu/CSL.zip?dl=1"
_PYG_URL = "https://data.pyg.org/datasets/benchmarking-gnns"
_FORMS = {
    "MNIST": Form(3, 10, 1),
    "CIFAR10": Form(5, 10, 1),
    "PATTERN": Form(3),
    "CLUSTER": Form(7, 6),
}


def zinc(subset: bool) -> Benchmark:
    """The 12,000 molecules of the usual subset, or all of them."""
    indices = [f"{part}.index" for part in _PARTS]
    files = [f"{part}.pickle" for part in _PARTS] + indices
    return Benchmark(
        "ZINC" if subset else "ZINC-full",
        [Layout("ZINC/raw", files, partial(_read_zinc, subset=subset))],
        [_ZINC_URL, *(f"{_INDEX_URL}/{file}" for file in indices)],
        collection=True,
        level="graph",
        task="regression",
        metric="mae",
        form=Form((21 if subset else 28,), 1, (4,)),
    )


def csl() -> Benchmark:
    """Circular skip link graphs (Murphy et al., 2019): no features, five stratified folds."""
    files = ["graphs_Kary_Deterministic_Graphs.pkl", "y_Kary_Deterministic_Graphs.pt"]
    layouts = _layouts("CSL", files, _read_csl)
    return Benchmark("CSL", layouts, [_CSL_URL], collection=True, level="graph", form=Form(0, 10))


def presplit(name: str, level: Level, task: Task = "multiclass") -> Benchmark:
    """MNIST, CIFAR10, PATTERN or CLUSTER."""
    layouts = _layouts(name, [f"{name}_v2.pt"], partial(_read_presplit, level=level))
    urls = [f"{_PYG_URL}/{name}_v2.zip"]
    return Benchmark(
        name, layouts, urls, collection=True, level=level, task=task, form=_FORMS[name]
    )


def _layouts(name: str, files: list[str], read: Callable[[list[Path]], Contents]) -> list[Layout]:
    """GraphGPS's folder, and GRIT's."""
    return [Layout(f"{above}{name}/raw", files, read) for above in ("GNNBenchmarkDataset/", "")]


def _read_zinc(paths: list[Path], subset: bool) -> Contents:
    graphs, counts = [], []
    for molecule_file, index_file in zip(paths[:3], paths[3:], strict=True):
        molecules = load_pickle(molecule_file)
        if subset:
            chosen = index_file.read_text().replace(",", " ").split()
            molecules = [molecules[int(index)] for index in chosen]
        elif not isinstance(molecules, list) or not all(molecules):
            raise InputError(
                f"{molecule_file} holds only a part of ZINC. Set dataset.name to subset, "
                "or point dataset.dir at a full copy."
            )
        for molecule in molecules:
            bonds = molecule["bond_type"]
            graph = Data(
                x=molecule["atom_type"].long().view(-1, 1),
                edge_index=bonds.nonzero().T,
                edge_attr=bonds[bonds != 0].long(),
                y=molecule["logP_SA_cycle_normalized"].float().view(1, 1),
            )
            graphs.append(graph)
        counts.append(len(molecules))
    return Contents(PackedGraphs.join(graphs), [consecutive_split(counts)])


def _read_csl(paths: list[Path]) -> Contents:
    y = load_torch(paths[1]).long()
    graphs = []
    for matrix, label in zip(load_pickle(paths[0]), y, strict=True):
        edges = torch.from_numpy(np.stack([matrix.row, matrix.col])).long()
        x = torch.zeros(matrix.shape[0], 0)
        graphs.append(Data(x=x, edge_index=edges[:, edges[0] != edges[1]], y=label.view(1)))
    return Contents(PackedGraphs.join(graphs), fold_splits(torch.arange(len(y)), 5, classes=y))


def _read_presplit(paths: list[Path], level: Level) -> Contents:
    parts = load_torch(paths[0])
    graphs = [
        Data(
            x=torch.cat([stored[key].float() for key in ("x", "pos") if key in stored], dim=1),
            edge_index=stored["edge_index"].long(),
            edge_attr=stored.get("edge_attr"),
            y=torch.as_tensor(stored["y"]).long().view(-1),
        )
        for part in parts
        for stored in part
    ]
    split = consecutive_split([len(part) for part in parts])
    return Contents(PackedGraphs.join(graphs, node_labels=level == "node"), [split])
