"""ZINC, CSL and the other collections of "Benchmarking Graph Neural Networks" (Dwivedi et al.)."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.data.benchmarks.benchmark import PARTS, Benchmark, Form, Layout
from graphgps_dgtat.data.benchmarks.pickles import load_pickle, load_torch
from graphgps_dgtat.data.benchmarks.store import Contents
from graphgps_dgtat.data.dataset import Level, Task
from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.data.splits import fold_splits
from graphgps_dgtat.errors import InputError

_ZINC_URL = "https://www.dropbox.com/s/feo9qle74kg48gy/molecules.zip?dl=1"
_INDEX_URL = (
    "https://raw.githubusercontent.com/graphdeeplearning/benchmarking-gnns/master/data/molecules"
)
_CSL_URL = "https://www.dropbox.com/s/rnbkp5ubgk82ocu/CSL.zip?dl=1"
_PYG_URL = "https://data.pyg.org/datasets/benchmarking-gnns"


def zinc(subset: bool) -> Benchmark:
    """The 12,000 molecules of the usual subset, or all of them."""
    indices = [f"{part}.index" for part in PARTS]
    files = [f"{part}.pickle" for part in PARTS] + indices
    layout = Layout("ZINC/raw", files, partial(_read_zinc, subset=subset))
    urls = [_ZINC_URL, *(f"{_INDEX_URL}/{file}" for file in indices)]
    name, atoms = ("ZINC", 21) if subset else ("ZINC-full", 28)
    return Benchmark(name, [layout], urls, "graph", "regression", "mae", Form((atoms,), 1, (4,)))


def csl() -> Benchmark:
    """Circular skip link graphs (Murphy et al., 2019): no features, five stratified folds."""
    files = ["graphs_Kary_Deterministic_Graphs.pkl", "y_Kary_Deterministic_Graphs.pt"]
    layouts = _layouts("CSL", files, _read_csl)
    return Benchmark("CSL", layouts, [_CSL_URL], level="graph", form=Form(0, 10))


def presplit(name: str, level: Level, form: Form, task: Task = "multiclass") -> Benchmark:
    """MNIST, CIFAR10, PATTERN or CLUSTER."""
    layouts = _layouts(name, [f"{name}_v2.pt"], partial(_read_presplit, level=level))
    urls = [f"{_PYG_URL}/{name}_v2.zip"]
    return Benchmark(name, layouts, urls, level, task, form=form, inductive=True)


def _layouts(name: str, files: list[str], read: Callable[[list[Path]], Contents]) -> list[Layout]:
    """GraphGPS's folder, and GRIT's."""
    return [Layout(f"{above}{name}/raw", files, read) for above in ("GNNBenchmarkDataset/", "")]


def _read_zinc(paths: list[Path], subset: bool) -> Contents:
    parts = []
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
        parts.append([_molecule(molecule) for molecule in molecules])
    return Contents.of_parts(parts)


def _molecule(stored: dict[str, Tensor]) -> Data:
    bonds, y = stored["bond_type"], stored["logP_SA_cycle_normalized"].float().view(1, 1)
    atoms = stored["atom_type"].long().view(-1, 1)
    return Data(atoms, bonds.nonzero().T, bonds[bonds != 0].long(), y)


def _read_csl(paths: list[Path]) -> Contents:
    y = load_torch(paths[1]).long()
    graphs = []
    for matrix, label in zip(load_pickle(paths[0]), y, strict=True):
        edges = torch.from_numpy(np.stack([matrix.row, matrix.col])).long()
        x = torch.zeros(matrix.shape[0], 0)
        graphs.append(Data(x=x, edge_index=edges[:, edges[0] != edges[1]], y=label.view(1)))
    return Contents(PackedGraphs.join(graphs), fold_splits(torch.arange(len(y)), 5, classes=y))


def _read_presplit(paths: list[Path], level: Level) -> Contents:
    def graph(stored: dict[str, Tensor]) -> Data:
        x = torch.cat([stored[key].float() for key in ("x", "pos") if key in stored], dim=1)
        y = torch.as_tensor(stored["y"]).long().view(-1)
        return Data(x, stored["edge_index"].long(), stored.get("edge_attr"), y)

    parts = [list(map(graph, part)) for part in load_torch(paths[0])]
    return Contents.of_parts(parts, node_labels=level == "node")
