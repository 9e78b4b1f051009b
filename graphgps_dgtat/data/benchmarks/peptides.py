"""Peptides-func and Peptides-struct, of the Long Range Graph Benchmark (Dwivedi et al., 2022)."""

import json
from pathlib import Path

import torch
from torch_geometric.data import Data

from graphgps_dgtat.data.benchmarks.benchmark import Benchmark, Layout
from graphgps_dgtat.data.benchmarks.form import ATOMS, BONDS, Form
from graphgps_dgtat.data.benchmarks.pickles import load_pickle, load_torch
from graphgps_dgtat.data.benchmarks.smiles import featurizer, pack_molecules
from graphgps_dgtat.data.benchmarks.store import Contents
from graphgps_dgtat.data.dataset import Split
from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.data.splits import consecutive_split

_PARTS = ("train", "val", "test")
_GRAPH_FILES = [f"{part}.pt" for part in _PARTS]
_SMILES_FILES = [
    "raw/peptide_multi_class_dataset.csv.gz",
    "splits_random_stratified_peptide.pickle",
]


def peptides_func() -> Benchmark:
    """From PyG's ready-made graphs, or else from the SMILES strings that GraphGPS keeps."""
    return Benchmark(
        "Peptides-func",
        [
            Layout("LRGBDataset/peptides-func/raw", _GRAPH_FILES, _read_graphs),
            Layout("peptides-functional", _SMILES_FILES, _read_smiles),
        ],
        ["https://www.dropbox.com/s/ycsq37q8sxs1ou8/peptidesfunc.zip?dl=1"],
        collection=True,
        level="graph",
        task="multilabel",
        metric="ap",
        form=Form(ATOMS, 10, BONDS),
    )


def peptides_struct() -> Benchmark:
    return Benchmark(
        "Peptides-struct",
        [Layout("LRGBDataset/peptides-struct/raw", _GRAPH_FILES, _read_graphs)],
        ["https://www.dropbox.com/s/zgv4z8fcpmknhs8/peptidesstruct.zip?dl=1"],
        collection=True,
        level="graph",
        task="regression",
        metric="mae",
        form=Form(ATOMS, 11, BONDS),
    )


def _read_graphs(paths: list[Path]) -> Contents:
    parts = [load_torch(path) for path in paths]
    graphs = [
        Data(x=x, edge_index=edge_index, edge_attr=edge_attr, y=y.float().view(1, -1))
        for part in parts
        for x, edge_attr, edge_index, y in part
    ]
    return Contents(PackedGraphs.join(graphs), [consecutive_split([len(part) for part in parts])])


def _read_smiles(paths: list[Path]) -> Contents:
    import pandas as pd

    featurize = featurizer()
    table, parts = pd.read_csv(paths[0]), load_pickle(paths[1])
    y = torch.tensor([json.loads(text) for text in table["labels"]], dtype=torch.float32)
    train, val, test = (torch.as_tensor(parts[part]).long() for part in _PARTS)
    return Contents(pack_molecules(list(table["smiles"]), y, featurize), [Split(train, val, test)])
